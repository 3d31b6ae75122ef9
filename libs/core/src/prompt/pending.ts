// What a model is told of calls that went on in the background.
import { hashOf, shorten, WITHDRAW, type EarlierCall, type JsonObject, type Message } from '@belay/contracts';
import { allCalls, type Call, type RunState } from '../run/state.ts';

const ARGS_LENGTH = 500;

export const ENDINGS = {
  ok: 'has been made',
  failed: 'has ended without success',
  denied: 'was refused, and will not be made',
  unknown: 'may have taken effect',
  withdrawn: 'was withdrawn, and will not be made',
} as const;

/** Undefined while the call is open. */
export function endingOf({ phase, withdrawn }: Call): EarlierCall['ended'] {
  if (phase.is !== 'answered' || phase.status === 'pending') return undefined;
  return withdrawn ? 'withdrawn' : phase.status;
}

function asEarlier({ summary: { runId } }: RunState, call: Call): EarlierCall {
  const { callId, tool, args, judgedArgs } = call;
  const ended = endingOf(call);
  const hashes = [...new Set([hashOf(args), hashOf(judgedArgs)])];
  return {
    runId,
    callId,
    tool,
    args: shorten(JSON.stringify(args), ARGS_LENGTH),
    hashes,
    ...(ended && { ended }),
  };
}

/**
 * The calls of the thread that this run's model takes for pending. A result never enters a turn that is under way, so
 * this changes only with the model's own calls, and a prompt can be rebuilt whenever a result came.
 */
export function takenForPending(state: RunState): EarlierCall[] {
  // An undo may be of another definition than its thread, and must hand on what it was told.
  if (!state.pinned.definition.background && !state.undo) return [];
  const calls = allCalls(state);
  const own = calls.filter(({ background }) => background).map((call) => asEarlier(state, call));
  const withdrawn = calls
    .filter(({ tool, phase }) => tool === WITHDRAW && phase.is === 'answered' && phase.status === 'ok')
    .map(({ judgedArgs }) => judgedArgs['callId']);
  const earlier = state.background.earlier.filter(({ ended }) => ended === undefined);
  return [...earlier, ...own].filter(({ callId }) => !withdrawn.includes(callId));
}

/** The call of `holder` as a turn that starts now finds it. Undefined if that turn's intent tells of it. */
export function foundByTurn(turn: RunState, holder: RunState, callId: string): EarlierCall | undefined {
  const call = allCalls(holder).find((it) => it.callId === callId);
  return call && callId !== turn.origin.resultOf?.callId ? asEarlier(holder, call) : undefined;
}

/** The pending call that `call` would repeat, if any. */
export function pendingTwin(state: RunState, call: Call, args: JsonObject): EarlierCall | undefined {
  const others = call.background ? [] : takenForPending(state).filter(({ tool }) => tool === call.tool);
  return others.find(({ hashes }) => hashes.includes(hashOf(args)) || hashes.includes(hashOf(call.args)));
}

/** Told once, since a result's own turn may be further back in line, or may never come. */
export function newsOf(earlier: readonly EarlierCall[]): Message[] {
  const news = earlier.flatMap(({ callId, tool, ended }) =>
    ended ? `[The call ${callId} of ${tool} is no longer pending: it ${ENDINGS[ended]}.]` : [],
  );
  return news.length > 0 ? [{ role: 'user', text: news.join('\n') }] : [];
}
