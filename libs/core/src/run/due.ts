import type { Task } from '@belay/contracts';
import { awaitsUndoStep } from '../undo/steps.ts';
import { callsInTurn } from './judging-order.ts';
import { nextMove } from './next-move.ts';
import { owedSequel } from './sequels.ts';
import { settleTime } from './settling.ts';
import {
  allCalls,
  awaitsBudget,
  awaitsWorld,
  holdsStep,
  isLedgerTool,
  isOver,
  isQueued,
  needsSlot,
  owesResult,
  runningRepeat,
  timeoutAt,
  toolOf,
  type Call,
  type RunState,
} from './state.ts';
import { awaitsMove, isFreeToMove, plannedTasks } from './tasks.ts';
import { nextLook } from './timing.ts';

/** What the ledger does itself, because it needs another stream, an expression or only the time. */
export type InternalTask =
  | { readonly kind: 'tick' }
  | { readonly kind: 'take_turn' }
  | { readonly kind: 'take_slot' }
  | { readonly kind: 'await_budget' }
  | { readonly kind: 'check_halt'; readonly haltId: string }
  | { readonly kind: 'load_memory' }
  | { readonly kind: 'start_sequel' }
  | { readonly kind: 'step_undo' }
  | { readonly kind: 'start_result_turn'; readonly callId: string }
  | { readonly kind: 'end_wait'; readonly callId: string }
  | { readonly kind: 'settle_call'; readonly callId: string; readonly attempt: number }
  | { readonly kind: 'choose_stage'; readonly stage: string; readonly when: string }
  /** Claim a call of a tool that the ledger performs, then see it through. */
  | { readonly kind: 'claim_own' | 'follow_own'; readonly callId: string; readonly tool: string };

export type Work = Task | InternalTask | { readonly kind: 'wake'; readonly at: number };

/** The longest that work lost by the bus, or by a ledger that crashed, stays lost. */
const LONGEST_SILENCE_MS = 30_000;
/** The same for a lost notice that a turn has come, a halt is lifted or a child has moved. */
const LONGEST_DORMANT_MS = 120_000;

export function due(state: RunState, now: number): Work[] {
  if (owedSequel(state))
    return [
      { kind: 'start_sequel' },
      { kind: 'wake', at: nextLook(now, state.changedAt, LONGEST_SILENCE_MS) },
    ];
  if (state.stage === 'new' || isOver(state)) return [];
  const deadline = firstDeadline(state);
  if (deadline <= now) return [{ kind: 'tick' }];

  const work: Work[] = [];
  let at = Math.min(deadline, lookAgainAt(state, now));
  for (const { task, readyAt } of plannedTasks(state)) {
    if (readyAt <= now) work.push(task);
    else at = Math.min(at, readyAt);
  }
  for (const call of state.review.answer ? allCalls(state) : state.calls) {
    const settlesAt = settleTime(state, call);
    if (settlesAt <= now)
      work.push({ kind: 'settle_call', callId: call.callId, attempt: call.attempts.length });
    else at = Math.min(at, settlesAt);
  }
  for (const { phase } of state.calls) {
    const wait = phase.is === 'delegated' ? phase.wait : undefined;
    if (wait === undefined) continue;
    const until = Date.parse(wait.until);
    if (until <= now) work.push({ kind: 'end_wait', callId: wait.callId });
    // Nothing else would look at an idle run again if that task were lost.
    at = Math.min(at, until <= now ? nextLook(now, until, LONGEST_SILENCE_MS) : until);
  }
  work.push(...internalTasks(state));
  if (at !== Infinity) work.push({ kind: 'wake', at });
  return work;
}

function firstDeadline(state: RunState): number {
  return state.calls.reduce(
    (first, call) => Math.min(first, runningRepeat(state, call)?.deadline ?? deadlineOf(call)),
    timeoutAt(state),
  );
}

function internalTasks(state: RunState): InternalTask[] {
  const found: InternalTask[] = [];
  if (state.stage === 'queued') found.push({ kind: 'take_turn' });
  if (needsSlot(state)) found.push({ kind: 'take_slot' });
  if (awaitsBudget(state)) found.push({ kind: 'await_budget' });
  if (state.haltId !== undefined) found.push({ kind: 'check_halt', haltId: state.haltId });
  for (const call of state.calls)
    if (owesResult(state, call)) found.push({ kind: 'start_result_turn', callId: call.callId });
  const free = isFreeToMove(state);
  for (const { callId, tool, phase } of state.calls) {
    if (phase.is === 'delegated' && !phase.wait) found.push({ kind: 'follow_own', callId, tool });
    if (free && phase.is === 'granted' && isLedgerTool(toolOf(state.pinned.definition, tool))) {
      found.push({ kind: 'claim_own', callId, tool });
    }
  }
  const move = free && awaitsMove(state) && !state.calls.some(holdsStep) ? nextMove(state) : undefined;
  if (move?.is === 'read' && move.memory) found.push({ kind: 'load_memory' });
  if (awaitsUndoStep(state)) found.push({ kind: 'step_undo' });
  if (move?.is === 'choose_stage')
    found.push({ kind: 'choose_stage', stage: move.stage.name, when: move.stage.when ?? 'true' });
  return found;
}

/**
 * Whether only a person's decision, a signal or an expiry can move the run on. A parent and its child must watch each
 * other, unless the child waits for a signal or for time: the index of wake-ups then does that for them.
 */
export function isIdle({ summary, background, calls, origin, undo }: RunState): boolean {
  const waitingFor = summary.waitingFor ?? background.waitingFor;
  if (waitingFor === null || waitingFor === 'halt' || undo?.awaits) return false;
  return calls.filter(isDelegated).every(awaitsWorld) && (waitingFor !== 'approval' || !origin.parent);
}

/** Whether the run can be dropped from memory for now, because it waits for a person, a place or its children. */
export function isDormant(state: RunState): boolean {
  const { summary, calls } = state;
  if (summary.pending) return state.background.waitingFor !== null;
  if (summary.status !== 'running' || isQueued(state)) return true;
  return calls.some((call) => isDelegated(call) && holdsStep(call)) && callsInTurn(state).every(isDelegated);
}

function isDelegated({ phase }: Call): boolean {
  return phase.is === 'delegated';
}

function lookAgainAt(state: RunState, now: number): number {
  if (isIdle(state)) return Infinity;
  return nextLook(now, state.changedAt, isDormant(state) ? LONGEST_DORMANT_MS : LONGEST_SILENCE_MS);
}

/** When the call moves on by itself if nobody else moves it. */
export function deadlineOf({ phase }: Call): number {
  if (phase.is === 'granted') return phase.lapsesAt;
  if (phase.is === 'running') return phase.deadline;
  return phase.is === 'reviewing' ? phase.expiresAt : Infinity;
}

/** The tasks that were due with the last event, and so were announced with it. */
export function announcedTasks(state: RunState): Task[] {
  const { changedAt } = state;
  if (firstDeadline(state) <= changedAt) return [];
  return plannedTasks(state)
    .filter(({ readyAt }) => readyAt <= changedAt)
    .map(({ task }) => task);
}

export function isTask(work: Work): work is Task {
  return 'id' in work;
}
