import { controllerFor } from '@belay/service';
import { LegalHoldApi } from './legal-hold-api.ts';

export const LegalHoldsController = controllerFor(LegalHoldApi, {
  place_legal_hold: (legalHolds, request) => legalHolds.place(request),
  release_legal_hold: (legalHolds, request) => legalHolds.release(request),
  list_legal_holds: (legalHolds) => legalHolds.list(),
});
