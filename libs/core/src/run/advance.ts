// What follows from a run's state and the time alone. It runs after every command.
import type { WaitingFor } from '@belay/contracts';
import { expireApproval } from './approvals.ts';
import { missDeadline } from './attempts.ts';
import { about, type Draft } from './draft.ts';
import { deadlineOf } from './due.ts';
import { bill, end } from './ending.ts';
import { limitBeforeStep, timeLimit } from './limits.ts';
import { isOpen, isOver, timeoutAt, type RunState } from './state.ts';

export function advance(draft: Draft): void {
  if (isOver(draft.state) || draft.state.stage === 'queued') return;
  if (draft.state.stage === 'loading') draft.emit({ type: 'context_loaded', sources: [] });
  if (timeoutAt(draft.state) <= draft.now) return end(draft, timeLimit(draft.state));
  passDeadlines(draft);
  if (!draft.state.calls.some(isOpen)) closeStep(draft);
  if (!isOver(draft.state)) showWaiting(draft);
}

function passDeadlines(draft: Draft): void {
  for (const call of draft.state.calls) {
    if (deadlineOf(call) > draft.now) continue;
    if (call.phase.is === 'granted') draft.emit({ type: 'grant_lapsed', ...about(call) });
    if (call.phase.is === 'running') missDeadline(draft, call);
    if (call.phase.is === 'reviewing') expireApproval(draft, call, call.phase.approvalId);
  }
}

function closeStep(draft: Draft): void {
  bill(draft);
  const reached = limitBeforeStep(draft.state);
  if (reached) return end(draft, reached);
  const { repeats, step, warnedAtStep } = draft.state;
  if (repeats >= 2 && repeats === draft.definition.loop.maxRepeats - 1 && warnedAtStep < step) {
    draft.emit({
      type: 'repeat_warned',
      text:
        `[Warning: you have repeated the same calls, with the same results, ${repeats} times in a row. ` +
        'Do something else or give your final answer. One more repeat stops the run.]',
    });
  }
}

function showWaiting(draft: Draft): void {
  const waitingFor = personNeeded(draft.state);
  if (waitingFor === draft.state.summary.waitingFor) return;
  if (waitingFor === null) return draft.emit({ type: 'run_resumed' });
  // The wait may last days, and the totals should be right meanwhile.
  bill(draft);
  draft.emit({ type: 'run_waiting', waitingFor });
}

/** A run is `waiting` only once nothing in it can move by itself. */
function personNeeded({ calls, haltId }: RunState): WaitingFor | null {
  const phases = calls.filter(isOpen).map(({ phase }) => phase.is);
  if (haltId !== undefined) return phases.includes('running') ? null : 'halt';
  return phases.length > 0 && phases.every((is) => is === 'reviewing' || is === 'uncertain')
    ? 'approval'
    : null;
}
