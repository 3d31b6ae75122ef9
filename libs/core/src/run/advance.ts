// What follows from a run's state and the time alone. It runs after every command.
import type { WaitingFor } from '@belay/contracts';
import { expireApproval } from './approvals.ts';
import { missDeadline } from './attempts.ts';
import { awaitedBy, leavePending, showPending } from './background.ts';
import { about, type Draft } from './draft.ts';
import { deadlineOf } from './due.ts';
import { bill, end, fail } from './ending.ts';
import { callsInTurn } from './judging-order.ts';
import { timeLimit } from './limits.ts';
import { makeMoves } from './moves.ts';
import {
  holdsStep,
  isBetweenSteps,
  isOver,
  owesResult,
  runningRepeat,
  timeoutAt,
  turnIsOver,
  type Call,
  type RunState,
} from './state.ts';

/** What a person can do something about comes first. */
const MOST_PRESSING: readonly WaitingFor[] = ['approval', 'halt', 'event', 'time'];

export function advance(draft: Draft): void {
  if (draft.state.stage === 'queued') return;
  // Moves come first, so that an answer which finishes the run is not lost to a time-out that nobody has seen yet.
  for (const step of [dropSettled, moveOn, passTimeout, passDeadlines, leavePending, moveOn, showWaiting]) {
    if (!isOver(draft.state)) step(draft);
  }
}

/** A call that an undo only asks about goes no further once it is known to have had no effect. */
function dropSettled(draft: Draft): void {
  const [call] = draft.state.calls;
  if (call?.settles !== undefined && call.phase.is === 'checking')
    fail(draft, call, 'ended', 'It had no effect.');
}

function moveOn(draft: Draft): void {
  if (isBetweenSteps(draft.state)) makeMoves(draft);
}

function passTimeout(draft: Draft): void {
  if (timeoutAt(draft.state) <= draft.now) end(draft, timeLimit(draft.state));
}

function passDeadlines(draft: Draft): void {
  for (const call of draft.state.calls) {
    const repeat = runningRepeat(draft.state, call);
    if ((repeat?.deadline ?? deadlineOf(call)) > draft.now || isOver(draft.state)) continue;
    if (call.phase.is === 'granted') draft.emit({ type: 'grant_lapsed', ...about(call) });
    if (call.phase.is === 'running' || repeat) missDeadline(draft, call);
    if (call.phase.is === 'reviewing') expireApproval(draft, call, call.phase.approvalId);
  }
}

function showWaiting(draft: Draft): void {
  const waitingFor = awaitedByRun(draft.state);
  if (turnIsOver(draft.state)) return showPending(draft, waitingFor);
  if (waitingFor === draft.state.summary.waitingFor) return;
  if (waitingFor === null) return draft.emit({ type: 'run_resumed' });
  // The wait may last days, and the totals should be right meanwhile.
  bill(draft);
  // Neither run is looked at during such a wait, so the index of wake-ups has to know that they belong together.
  const parent = waitingFor === 'event' || waitingFor === 'time' ? draft.state.origin.parent : undefined;
  draft.emit({ type: 'run_waiting', waitingFor, ...(parent && { parentRunId: parent.runId }) });
}

/** A run is `waiting` only once nothing in it can move by itself. */
function awaitedByRun(state: RunState): WaitingFor | null {
  const open = callsInTurn(state);
  if (state.haltId !== undefined) return open.some(isUnderWay) ? null : 'halt';
  if (state.undo?.awaits) return state.undo.awaits.waitingFor;
  const awaited = open.map(awaitedBy);
  const isHeld = turnIsOver(state) ? open.length > 0 : open.some(holdsStep);
  if (!isHeld || awaited.includes(null) || state.calls.some((call) => owesResult(state, call))) return null;
  return MOST_PRESSING.find((it) => awaited.includes(it)) ?? 'halt';
}

function isUnderWay({ phase }: Call): boolean {
  return phase.is === 'running' || (phase.is === 'delegated' && phase.waitingFor === null);
}
