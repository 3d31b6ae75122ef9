import { controllerFor } from '@belay/service';
import { EvidenceApi } from './evidence-api.ts';

export const ReplayController = controllerFor(EvidenceApi, {
  replay_run: (evidence, request) => evidence.replay(request),
  read_prompt: (evidence, request) => evidence.prompt(request),
});

export const ForkController = controllerFor(EvidenceApi, {
  fork_run: (evidence, request) => evidence.fork(request),
});
