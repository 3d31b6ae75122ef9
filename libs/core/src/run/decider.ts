import { refuse, runEvent, shorten, type DefinitionVersion, type Refusal } from '@belay/contracts';
import type { Decider } from '../decider.ts';
import type { RunCommand } from './commands.ts';
import { decide } from './decide.ts';
import { isDormant } from './due.ts';
import { evolveRun, type ResolvedRunEvent } from './fold.ts';
import { initialRun, type RunState } from './state.ts';

export interface AddressedCommand {
  readonly runId: string;
  /** For a run that may be new. */
  readonly pinned?: DefinitionVersion | undefined;
  readonly command: RunCommand;
}

/** A run has no state until its first event says which version it is pinned to. */
export const runDecider: Decider<RunState | undefined, AddressedCommand, ResolvedRunEvent> = {
  schema: runEvent,
  initialState: undefined,
  evolve: evolveRun,
  decide(stored, { runId, pinned, command }, now) {
    const run = stored ?? (pinned && initialRun(runId, pinned));
    if (run === undefined) return unknownRun(runId);
    const decision = decide(run, command, now);
    if ('code' in decision) return decision;
    const stamp = { runId, definitionVersion: run.pinned.version };
    return { events: decision.events, state: decision.state, stamp };
  },
  isDormant: (state) => state === undefined || isDormant(state),
};

export function unknownRun(runId: string): Refusal {
  return refuse('not_found', `There is no run ${JSON.stringify(shorten(runId, 64))}.`);
}
