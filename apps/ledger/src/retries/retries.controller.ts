import { controllerFor } from '@belay/service';
import { Retries } from './retries.ts';

export const RetriesController = controllerFor(Retries, {
  retry_run: (retries, request) => retries.retry(request),
});
