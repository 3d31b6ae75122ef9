import { refuse, RefusedError, type Actor, type Within } from '@belay/contracts';
import { identityOf, ownerOf, type RunState } from '@belay/core';
import type { Control } from '../control/control.ts';
import { noSuchRun, type Runs } from './runs.ts';

/** The run, for its owner or an admin. To a caller who may not even read it, it does not exist. */
export async function loadOwned(
  runs: Runs,
  control: Control,
  { runId, within, actor }: { readonly runId: string; readonly within?: Within; readonly actor: Actor },
  doing: string,
): Promise<RunState> {
  const { state } = await runs.load(runId, within);
  const { definition, requester } = state.summary;
  if (ownerOf(state) === identityOf(actor) || (await control.holds(actor, 'admin', definition))) return state;
  if (!(await control.holds(actor, 'runs:read', definition))) throw noSuchRun(runId);
  throw new RefusedError(
    refuse('forbidden', `Run ${runId} belongs to ${requester}, and ${doing} it needs the scope admin.`),
  );
}
