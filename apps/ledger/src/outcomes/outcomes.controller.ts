import { controllerFor } from '@belay/service';
import { Outcomes } from './outcomes.ts';

export const OutcomesController = controllerFor(Outcomes, {
  record_business_outcome: (outcomes, request) => outcomes.attach(request),
});
