// What one run adds to its conversation.
import { named, type Json, type JsonObject, type Precedent } from '@belay/contracts';
import { isFromUser, type Provenance } from '../grounding/provenance.ts';
import { childrenOf } from '../run/children.ts';
import { hadEffect } from '../run/holds.ts';
import { precedentOf } from '../run/precedents.ts';
import { owedSequel } from '../run/sequels.ts';
import {
  allCalls,
  isOpen,
  isOver,
  pendingApprovalOf,
  type Call,
  type CallStatus,
  type RunState,
} from '../run/state.ts';
import { undoneIn } from '../undo/state.ts';

/** One entry of `thread.calls`. */
export interface ThreadCall {
  readonly callId: string;
  readonly tool: string;
  readonly args: JsonObject;
  readonly status: CallStatus | 'undone';
  readonly result: Json;
  /** The runs that it has started. Their calls follow it. */
  readonly children: readonly string[];
  /** A write that has no result yet, and needs nobody's approval to take effect. */
  readonly underWay: boolean;
  /** It has no result yet, and its thread goes on without one. */
  readonly inBackground?: true;
  /** Another run made it, which this one is a fork or a retry of. */
  readonly inherited: boolean;
  /** It failed, and its fallback succeeded. */
  readonly madeByFallback?: boolean;
}

export interface Contribution {
  readonly runId: string;
  readonly definition: string;
  /** The `seq` and the time of the last event that was folded. */
  readonly lastSeq: number;
  readonly changedAt: number;
  /** The turn before it. */
  readonly after: string | null;
  readonly parent: { readonly runId: string; readonly callId: string } | undefined;
  readonly isRetry: boolean;
  /** The earlier turn that it takes up. */
  readonly resumes: string | undefined;
  /** No later event can change what it contributes, so it may be cached, and a verdict need not say how much it saw. */
  readonly isFinal: boolean;
  /** Whether a turn before it may have left a write in doubt. */
  readonly earlierDoubt: boolean;
  /** Its intent, if a user wrote that. */
  readonly message: string | undefined;
  readonly calls: readonly ThreadCall[];
  /** The ids of other runs' calls that it has undone. */
  readonly undone: readonly string[];
  /** The undo runs that are its children. Their calls follow all of its own. */
  readonly undoRuns: readonly string[];
  readonly provenance: Provenance;
  /** Its writes that may have acted though nobody saw them succeed. */
  readonly doubts: readonly Precedent[];
}

/** An erased run adds nothing but the way to the turn before it. */
export function erasedContribution(runId: string, after: string | null = null): Contribution {
  const nowhere = { definition: '', lastSeq: -1, changedAt: 0, after, parent: undefined };
  const nothing = { message: undefined, calls: [], provenance: { entries: [], tainted: false }, doubts: [] };
  const noSequel = { isRetry: false, resumes: undefined, undone: [], undoRuns: [] };
  return { runId, ...nowhere, isFinal: true, earlierDoubt: false, ...nothing, ...noSequel };
}

/** `calls` are those to show. Another run sees a call once the guard has judged it. */
export function contributionOf(state: RunState, calls = allCalls(state).filter(wasJudged)): Contribution {
  const { summary, origin, resumed } = state;
  // The message and the calls that a retry took up are found in the turn that they came from.
  const own = state.undo
    ? calls.filter(({ settles }) => !settles)
    : resumed
      ? calls.slice(resumed.calls)
      : calls;
  const writes = own.filter((call) => isWrite(state, call));
  return {
    runId: summary.runId,
    definition: summary.definition,
    lastSeq: state.lastSeq,
    changedAt: state.changedAt,
    after: state.after,
    parent: origin.parent && { runId: origin.parent.runId, callId: origin.parent.callId },
    isRetry: summary.retryOf !== undefined,
    resumes: resumed?.turn,
    isFinal: isOver(state) && !awaitsUndoNews(state) && writes.every((call) => isSettled(state, call)),
    earlierDoubt: state.earlierDoubt === true,
    message: isFromUser(state) && !resumed ? state.intent : undefined,
    calls: own.flatMap((call) => withReplaced(call, threadCall(state, call))),
    undone: undoneIn(state).map(({ callId }) => callId),
    undoRuns: undoRunsOf(state),
    provenance: state.provenance,
    doubts: writes.filter(isInDoubt).map((call) => precedentOf(call, { fate: 'unknown' })),
  };
}

export function undoRunsOf({ sequels, undo, summary }: RunState): string[] {
  const own = sequels.filter(({ parent }) => parent?.runId === summary.runId).map(({ sequelId }) => sequelId);
  return [...own, ...(undo?.delegated ?? []).map(({ undoRunId }) => undoRunId)];
}

/** An undo of its own may yet be refused, and a question that an undo left open may yet show a write to be undone. */
function awaitsUndoNews(state: RunState): boolean {
  const isAsking = state.calls.some((call) => call.settles && pendingApprovalOf(call));
  return isAsking || owedSequel(state)?.parent?.runId === state.summary.runId;
}

/** A tool that the version lacks was never called, unless a fork inherited the call. */
export function isWrite({ pinned }: RunState, { tool }: Call): boolean {
  return named(pinned.definition.tools, tool)?.effect !== 'read';
}

function wasJudged({ phase, approval, attempts }: Call): boolean {
  return phase.is !== 'checking' || approval !== undefined || attempts.length > 0;
}

function threadCall(state: RunState, call: Call): ThreadCall {
  const { callId, tool, judgedArgs: args, phase } = call;
  const writes = isWrite(state, call);
  const underWay = writes && isOpen(call) && phase.is !== 'reviewing';
  return {
    callId,
    tool,
    args,
    ...standingOf(call, writes),
    children: childrenOf(state, call),
    inherited: call.inherited !== undefined,
    underWay,
    ...(call.background && isOpen(call) && { inBackground: true }),
  };
}

/** A fallback may do what the tool that failed was asked to, so a rule that names only that tool must count it. */
function withReplaced({ replaced = [] }: Call, last: ThreadCall): ThreadCall[] {
  const status = last.status === 'failed' || last.status === 'denied' ? 'failed' : 'unknown';
  const rest = {
    status,
    result: null,
    children: [],
    underWay: false,
    madeByFallback: last.status === 'ok',
  } as const;
  return [...replaced.map((first) => ({ ...last, ...first, ...rest })), last];
}

/** The model keeps the answer that it got. Rules are told what has been learnt of a write since. */
export function standingOf(call: Call, writes: boolean): { status: CallStatus; result: Json } {
  const { phase, lateResult, inherited } = call;
  if (phase.is !== 'answered') return { status: 'pending', result: null };
  if (writes && phase.status !== 'ok' && lateResult) return { status: 'ok', result: lateResult.result };
  // Else a slip in the arguments, or a cancelled turn, would use up an "only once" for the whole conversation.
  if (phase.status === 'failed' && !inherited && call.attempts.length === 0)
    return { status: 'denied', result: null };
  const isRuledOut = writes && phase.status === 'unknown' && !inherited && !hadEffect(call);
  return { status: isRuledOut ? 'failed' : phase.status, result: phase.result };
}

export function isInDoubt(call: Call): boolean {
  const { phase } = call;
  if (phase.is === 'answered')
    return phase.status === 'unknown' && (call.inherited !== undefined || hadEffect(call));
  return phase.is === 'reconciling' || phase.is === 'uncertain' || phase.is === 'settling';
}

/** Whether neither a late result nor a person's answer can change how the write stands. */
function isSettled(state: RunState, call: Call): boolean {
  const { phase, attempts, lateResult } = call;
  if (phase.is !== 'answered') return false;
  const children = childrenOf(state, call);
  if (children.length > 0 && !call.inherited) return children.every((it) => state.answerIds.includes(it));
  if (phase.status === 'ok' || lateResult) return true;
  return (
    phase.approvalId === undefined &&
    attempts.every(({ fate, finished, unanswered }) => fate === 'failed' || finished || unanswered)
  );
}
