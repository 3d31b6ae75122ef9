import type { Hold, OpenWait, Task } from '@belay/contracts';
import { childRunIdOf } from './children.ts';
import { announcedTasks, isTask, type InternalTask } from './due.ts';
import { awaitsCustomer } from './later-messages.ts';
import { findCall, isOpen, pendingApprovalOf, turnIsOver, type Call, type RunState } from './state.ts';

/** What a change to one run means for another stream, or for the workers. */
export type FollowUp =
  /** Charge or free whichever of these the run no longer needs. */
  | { readonly kind: 'settle_holds'; readonly holds: readonly Hold[] }
  /** Give up the place in the definition's `concurrency` that the run held or wanted before the change. */
  | { readonly kind: 'release_slot' }
  /** The run no longer wants its place in the line for this budget, or the room that it was given. */
  | { readonly kind: 'move_budget_line'; readonly budget: string }
  | { readonly kind: 'report_to_parent' }
  /** An undo may be waiting for what has just changed. */
  | { readonly kind: 'tell_undos' }
  /** Stop the model and tool calls that workers still have under way. */
  | { readonly kind: 'abort_work' }
  /** The customer is asked to confirm a call, and may have written again already. */
  | { readonly kind: 'check_messages' }
  /** The call has lost interest in its signal, and need not take up a place among those that wait. */
  | { readonly kind: 'leave_wait'; readonly wait: OpenWait }
  /** Start the next run of the thread. */
  | { readonly kind: 'pass_turn' }
  /** The child may not have been started yet. If it has, it finds its parent ended and is cancelled. */
  | { readonly kind: 'check_child'; readonly runId: string };

/**
 * What follows a commit that took a run from `before` to `after`. These only save time: if a crash loses one, the
 * stream that waits for it finds out at its own next wake-up.
 */
export function followUps(before: RunState, after: RunState): FollowUp[] {
  const { status, waitingFor, thread } = after.summary;
  const ended = turnIsOver(after) && !turnIsOver(before);
  const holds = [...holdsInUse(before), ...(after.undo?.steps.at(-1)?.returns ?? [])];
  const found: FollowUp[] = [];
  if (holds.length > 0) found.push({ kind: 'settle_holds', holds });
  if (after.pinned.definition.concurrency && (ended || after.slot.ticket > before.slot.ticket))
    found.push({ kind: 'release_slot' });
  const { budget } = after.pinned.definition.model;
  if (budget !== undefined && before.billing.wait && (ended || after.haltId !== undefined))
    found.push({ kind: 'move_budget_line', budget });
  if (after.counts.approvals > before.counts.approvals && after.calls.some(awaitsCustomer))
    found.push({ kind: 'check_messages' });
  if (after.origin.parent && (status !== before.summary.status || waitingFor !== before.summary.waitingFor))
    found.push({ kind: 'report_to_parent' });
  for (const wait of before.summary.waits ?? [])
    if (isGivenUp(before, after, wait)) found.push({ kind: 'leave_wait', wait });
  if (concernsUndo(before, after)) found.push({ kind: 'tell_undos' });
  if (!turnIsOver(after)) return found;

  const cut = before.calls.filter((call) => isOpen(call) && isCutShort(findCall(after, call.callId)));
  const isStopped = ended ? status !== 'completed' : cut.length > 0;
  if (isStopped && !after.calls.some(isOpen)) found.push({ kind: 'abort_work' });
  if (ended && thread !== null) found.push({ kind: 'pass_turn' });
  for (const call of before.calls) {
    const isLeft = call.phase.is === 'delegated' && ((ended && !call.background) || cut.includes(call));
    const runId = isLeft ? childRunIdOf(before, call) : undefined;
    if (runId !== undefined) found.push({ kind: 'check_child', runId });
  }
  const delegated = ended ? after.undo?.delegated.at(-1) : undefined;
  if (delegated) found.push({ kind: 'check_child', runId: delegated.undoRunId });
  return found;
}

function isGivenUp(before: RunState, after: RunState, { callId }: OpenWait): boolean {
  const [was, is] = [before, after].map((state) => findCall(state, callId)?.phase);
  return was?.is === 'delegated' && is?.is === 'answered' && is.status !== 'ok';
}

function concernsUndo(before: RunState, after: RunState): boolean {
  if (after.undo) return turnIsOver(after) || after.summary.waitingFor !== before.summary.waitingFor;
  return after.summary.undoneBy !== undefined;
}

/** Answered while its last attempt still runs. */
function isCutShort(call: Call | undefined): boolean {
  return (
    call?.phase.is === 'answered' &&
    call.phase.status === 'unknown' &&
    call.attempts.at(-1)?.fate === 'running'
  );
}

/** Of the work that is due after a commit, the part that an earlier commit has not already started. */
export function newlyDue(
  work: readonly (Task | InternalTask)[],
  before: RunState | undefined,
  after: RunState,
): readonly (Task | InternalTask)[] {
  if (before === undefined) return work;
  const announced = new Set(work.some(isTask) ? announcedTasks(before).map(({ id }) => id) : []);
  return work.filter((it) => {
    if (isTask(it)) return !announced.has(it.id);
    // Following a call again at each event of the calls beside it could keep a note twice.
    return it.kind !== 'follow_own' || phaseOf(before, it.callId) !== phaseOf(after, it.callId);
  });
}

function phaseOf({ calls }: RunState, callId: string): unknown {
  return calls.find((call) => call.callId === callId)?.phase;
}

function holdsInUse({ calls, billing }: RunState): Hold[] {
  const unsettled = billing.claims.filter(({ usd }) => usd === undefined);
  const undecided = calls.filter((call) => isOpen(call) || pendingApprovalOf(call) !== undefined);
  return [...undecided.flatMap(({ holds }) => holds), ...unsettled.map(({ hold }) => hold)];
}
