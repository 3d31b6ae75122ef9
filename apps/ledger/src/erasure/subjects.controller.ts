import { controllerFor } from '@belay/service';
import { Targets } from './targets.ts';

export const SubjectsController = controllerFor(Targets, {
  find_runs_of_subject: (targets, { subject }) => targets.ownRunsOf(subject),
});
