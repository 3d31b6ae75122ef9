import { controllerFor } from '@belay/service';
import { Rollouts } from './rollouts.ts';

export const RolloutsController = controllerFor(Rollouts, {
  list_rollouts: (rollouts, request) => rollouts.list(request),
});
