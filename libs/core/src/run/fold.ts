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

/** An event with what it refers to: its large fields whole, and for the first one, the pinned version. */
export type ResolvedRunEvent = RunEvent & { readonly pinned?: DefinitionVersion };

export async function resolveRunEvents(
  events: readonly RunEvent[],
  sources: RunSources,
): Promise<ResolvedRunEvent[]> {
  const resolved: ResolvedRunEvent[] = [];
  for (const stored of events) {
    const event = stored.refs ? await restore(stored, (hash) => sources.content(hash, stored.runId)) : stored;
    resolved.push(
      event.type === 'run_started'
        ? { ...event, pinned: await sources.definition(event.definition, event.definitionVersion) }
        : event,
    );
  }
  return resolved;
}

export function evolveRun(state: RunState | undefined, event: ResolvedRunEvent): RunState {
  const run = state ?? (event.pinned && initialRun(event.runId, event.pinned));
  if (run === undefined) throw new Error(`Run ${event.runId} does not begin with run_started.`);
  return evolve(run, event);
}

/** Folds stored events onto `state`, or from the start of the stream if there is none. */
export async function foldRun(
  state: RunState | undefined,
  events: readonly RunEvent[],
  sources: RunSources,
): Promise<RunState | undefined> {
  return (await resolveRunEvents(events, sources)).reduce(evolveRun, state);
}
