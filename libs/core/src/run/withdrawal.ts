// Taking back a pending call. It is decided in the stream that holds the approval, so only one of the two can win.
import type { ToolOutcome } from '@belay/contracts';
import { endingOf, ENDINGS } from '../prompt/pending.ts';
import { closePending } from './background.ts';
import type { CommandOf } from './commands.ts';
import type { Draft } from './draft.ts';
import { end, fail, withdrawApproval } from './ending.ts';
import { callsInTurn } from './judging-order.ts';
import { awaitsStaff, awaitsWorld, isPending, mayHaveActed, type Call, type RunState } from './state.ts';
import { waitOf } from './waits.ts';

export function withdrawCall(draft: Draft, { callId, by }: CommandOf<'withdraw_call'>): void {
  const call = draft.state.calls.find((it) => it.callId === callId);
  if (call === undefined || !isPending(call)) return;
  if (call.phase.is !== 'reviewing' && waitOf(draft.state, callId) === undefined) return;
  withdrawApproval(draft, call, reasonOf(by));
  fail(draft, call, 'withdrawn', 'This call was withdrawn.');
  closePending(draft, call);
}

/** For the child run of a pending call, which holds the approval or the wait in its place. */
export function withdrawChild(draft: Draft, { by }: CommandOf<'withdraw_child'>): void {
  const open = callsInTurn(draft.state);
  const isUndecided = (call: Call): boolean =>
    awaitsWorld(call) || (awaitsStaff(call) && call.phase.is !== 'uncertain');
  if (open.length > 0 && open.every(isUndecided))
    end(draft, {
      status: 'cancelled',
      outcome: reasonOf(by),
      unmet: ['the run was not finished'],
      fault: null,
    });
}

function reasonOf(runId: string): string {
  return `Withdrawn by the agent, in run ${runId}.`;
}

/** What `withdraw` answers, from how the call and its child stand once the run `by` has tried. */
export function withdrawalOutcome(
  call: Call | undefined,
  child: RunState | undefined,
  by: string,
): ToolOutcome {
  if (call?.background === undefined)
    return refused('No call of this conversation is pending under that callId.');
  const { callId, tool } = call;
  if (call.withdrawn)
    return { status: 'ok', result: { withdrawn: callId, note: `${tool} will not be made.` } };
  if (child?.summary.status === 'cancelled' && child.summary.outcome === reasonOf(by)) {
    const doubt = child.endedInDoubt ? ' It is unknown whether its last call took effect.' : '';
    return {
      status: 'ok',
      result: { withdrawn: callId, note: `${tool} was stopped. What it did before stands.${doubt}` },
    };
  }
  return refused(`Not withdrawn: ${tool} ${standingOf(call)}.`);
}

function refused(error: string): ToolOutcome {
  return { status: 'failed', error, transient: false };
}

function standingOf(call: Call): string {
  const ending = endingOf(call);
  if (ending) return ENDINGS[ending];
  const isInDoubt = mayHaveActed(call) && call.phase.is !== 'running';
  const standing = isInDoubt ? ENDINGS.unknown : 'has been approved, and is going ahead';
  return `${standing}. Its result will come in a later message`;
}
