import { controllerFor } from '@belay/service';
import { ErasureApi } from './erasure-api.ts';

export const ErasuresController = controllerFor(ErasureApi, {
  erase: (erasures, request) => erasures.erase(request),
  read_erasure: (erasures, request) => erasures.read(request),
  read_receipt: (erasures, request) => erasures.receipt(request),
});
