import { controllerFor } from '@belay/service';
import { BusinessOutcomes } from './outcomes.ts';

export const BusinessOutcomesController = controllerFor(BusinessOutcomes, {
  record_business_outcome: (outcomes, request) => outcomes.attach(request),
});
