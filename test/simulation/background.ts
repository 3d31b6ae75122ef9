// Calls that go on in the background: what must hold of their results and withdrawals.
import type { EventOf } from '@belay/contracts';
import type { History } from './history.ts';
import type { Stage } from './workload.ts';

export const WITHDRAW_TOOL = { effect: 'read', connection: { kind: 'withdraw' } } as const;

export function isResult(text: string): boolean {
  return text.startsWith('[The pending call');
}

export function wasPending(history: History, runId: string, callId: string): boolean {
  return history.all(runId, 'call_pending').some((it) => it.callId === callId);
}

/** The calls that have outlived the run, and are still pending. */
export function stillPending(history: History, runId: string): string[] {
  const closed = history.all(runId, 'pending_closed').map(({ callId }) => callId);
  return (history.endOf(runId)?.pending ?? [])
    .map(({ callId }) => callId)
    .filter((it) => !closed.includes(it));
}

function answerTo(history: History, runId: string, callId: string): EventOf<'tool_result'> | undefined {
  return history.all(runId, 'tool_result').find((it) => it.callId === callId && !it.late);
}

export function* resultsStartOneTurn({ history }: Stage): Iterable<string> {
  const starts = [...history.runs.keys()].map((runId) => history.startOf(runId));
  // An erasure cancels what is still to come of its runs. Retention does not.
  const erased = new Set(
    [...history.erasures.values()]
      .filter(([asked]) => asked?.type === 'erasure_requested' && !asked.expired)
      .flatMap((events) => events.flatMap((it) => ('runIds' in it ? it.runIds : []))),
  );
  for (const { runId, keyId = '', requester, thread } of starts) {
    const isExcused = erased.has(runId) || history.cancelled.has(runId) || history.stops.has(keyId);
    for (const { callId } of history.all(runId, 'call_pending')) {
      const answer = answerTo(history, runId, callId);
      const turns = starts.filter(({ resultOf }) => resultOf?.callId === callId);
      // A message withdraws a confirmation too, and the model then has a turn to say so.
      const isTakenBack = answer?.cause === 'withdrawn' && !answer.error?.includes('instead of confirming');
      const mayHaveTurn = !isTakenBack && (answer !== undefined || isExcused);
      const needsTurn = answer !== undefined && mayHaveTurn && answer.cause !== 'ended' && !isExcused;
      if (turns.length > Number(mayHaveTurn) || turns.length < Number(needsTurn))
        yield `The pending call ${callId} started ${turns.length} turns.`;
      if (turns.some((it) => it.requester !== requester || it.thread !== thread))
        yield `The result of ${callId} went to another requester or thread.`;
    }
  }
}

export function* withdrawalsAreTrue({ history }: Stage): Iterable<string> {
  const runIds = [...history.runs.keys()];
  for (const runId of runIds) {
    for (const { callId, args } of history
      .all(runId, 'tool_called')
      .filter(({ tool }) => tool === 'withdraw')) {
      const target = String(args['callId']);
      const holder = runIds.find((it) => wasPending(history, it, target))!;
      const told = answerTo(history, runId, callId);
      const isWithdrawn = answerTo(history, holder, target)?.cause === 'withdrawn';
      const isChild = history
        .all(holder, 'call_pending')
        .some((it) => it.callId === target && it.tool === 'delegate');
      if (told?.attempt === undefined || isChild) continue;
      if (told.ok !== isWithdrawn) yield `The model was told wrongly whether ${target} was withdrawn.`;
      const last = history
        .eventsOf(holder)
        .findLast((it) => /^(approval|wait)_/.test(it.type) && 'callId' in it && it.callId === target);
      if (told.ok && last?.type !== 'approval_withdrawn' && last?.type !== 'wait_started')
        yield `${target} was both decided and withdrawn.`;
      if (told.ok && history.attemptsAt(target).some(({ landed, misjudged }) => landed && !misjudged))
        yield `${target} took effect, though the model was told that it was withdrawn.`;
    }
  }
}
