import { LIMITS, shorten, type Refusal } from '@belay/contracts';
import { recordOutcome } from './attempts.ts';
import type { CommandOf } from './commands.ts';
import type { Draft } from './draft.ts';
import { end } from './ending.ts';
import { isOver } from './state.ts';
import { awaitedTask } from './tasks.ts';

const UNRECORDED = {
  status: 'ok',
  result: 'The call succeeded, but its result could not be recorded.',
} as const;

/** Ends a run that waits for work which cannot be recorded. Otherwise the work would be paid for again and again. */
export function giveUp(draft: Draft, { taskId, reason, performed }: CommandOf<'give_up'>): Refusal | void {
  if (performed === undefined && awaitedTask(draft.state, taskId) === undefined) return;
  if (performed?.succeeded) {
    // The effect is known, even if what the tool said of it is lost. Any other attempt ends as unknown.
    const refusal = recordOutcome(draft, { ...performed, type: 'record_outcome', outcome: UNRECORDED });
    if (refusal) return refusal;
  }
  if (isOver(draft.state)) return;
  const outcome = shorten(reason, LIMITS.errorLength);
  end(draft, { status: 'failed', outcome, unmet: ['the run was not finished'], fault: 'runtime' });
}
