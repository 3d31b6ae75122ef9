import { controllerFor } from '@belay/service';
import { SealApi } from './seal-api.ts';

export const SealsController = controllerFor(SealApi, {
  seal_run: (seals, request) => seals.sealRun(request),
});
