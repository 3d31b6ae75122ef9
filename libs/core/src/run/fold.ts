import type { DefinitionVersion, RunEvent } from '@belay/contracts';
import { restore } from '../log/spill.ts';
import { evolve } from './evolve.ts';
import { initialRun, type RunState } from './state.ts';

/** Where to find what a run's events only refer to. */
export interface RunSources {
  definition(name: string, version: number): Promise<DefinitionVersion>;
  content(hash: string, runId: string): Promise<string>;
}

export function runStream(runId: string): string {
  return `run-${runId}`;
}

/** Folds stored events onto `state`, or from the start of the stream if there is none. */
export async function foldRun(
  state: RunState | undefined,
  events: readonly RunEvent[],
  sources: RunSources,
): Promise<RunState | undefined> {
  let run = state;
  for (const event of events) {
    if (run === undefined) {
      if (event.type !== 'run_started')
        throw new Error(`Run ${event.runId} does not begin with run_started.`);
      run = initialRun(event.runId, await sources.definition(event.definition, event.definitionVersion));
    }
    run = evolve(
      run,
      event.refs ? await restore(event, (hash) => sources.content(hash, event.runId)) : event,
    );
  }
  return run;
}
