import { controllerFor } from '@belay/service';
import { ForkApi } from './fork-api.ts';
import { ReplayApi } from './replay-api.ts';

export const ReplayController = controllerFor(ReplayApi, {
  replay_run: (evidence, request) => evidence.replay(request),
  read_prompt: (evidence, request) => evidence.prompt(request),
});

export const ForkController = controllerFor(ForkApi, {
  fork_run: (evidence, request) => evidence.fork(request),
});
