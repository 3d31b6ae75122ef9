// A conversation is the turns of a thread, each with its family of child runs. Without a thread it is one family.
import { hashOf, type JsonObject, type Precedent, type RunsSeen } from '@belay/contracts';
import { hasChildren } from '../run/children.ts';
import { hadEffect } from '../run/holds.ts';
import { allCalls, callsBeside, type Call, type RunState } from '../run/state.ts';
import { contributionOf, isWrite, undoRunsOf, type Contribution, type ThreadCall } from './contribution.ts';

/** Turns that follow one another, merged. A child's calls follow the call that started it. */
export interface Stretch {
  readonly parts: readonly Contribution[];
  readonly calls: readonly ThreadCall[];
  readonly messages: readonly string[];
  readonly doubts: readonly Precedent[];
  /** The ids of the calls that its runs have undone. It stays the same object until one is added. */
  readonly undone: readonly string[];
}

/** What was read of the other runs of a conversation. */
export interface Relatives {
  /** The first turns, as far as nothing in them can change. It is the same object for as long as it is cached. */
  readonly settled: Stretch;
  /** The turns after those. One is the run's own, or its ancestor's. */
  readonly turns: readonly string[];
  /** The runs of those turns, but for the run itself. */
  readonly parts: ReadonlyMap<string, Contribution>;
  /** The run that began the run's own family. */
  readonly root: string;
  readonly seen: RunsSeen;
}

/** In two pieces, so that nothing is done again for the turns that are settled. */
export interface Conversation {
  readonly settled: Stretch;
  readonly recent: Stretch;
}

export const NO_TURNS: Stretch = { parts: [], calls: [], messages: [], doubts: [], undone: [] };

export function stretchOf(
  turns: readonly string[],
  partOf: (runId: string) => Contribution | undefined,
): Stretch {
  const parts: Contribution[] = [];
  const calls: ThreadCall[] = [];
  // Children nest only a few deep.
  const add = (runId: string): void => {
    const part = partOf(runId);
    if (part === undefined) return;
    parts.push(part);
    for (const call of part.calls) {
      calls.push(call);
      call.children.forEach(add);
    }
    part.undoRuns.forEach(add);
  };
  turns.forEach(add);
  const undone = parts.flatMap((part) => part.undone);
  return {
    parts,
    calls: markUndone(calls, undone),
    undone,
    messages: parts.flatMap(({ message }) => message ?? []),
    doubts: parts.flatMap(({ doubts }) => doubts),
  };
}

/** What a run has contributed is cached and never changes, so a later undo amends it here. */
function markUndone(calls: readonly ThreadCall[], undone: readonly string[]): readonly ThreadCall[] {
  if (undone.length === 0) return calls;
  const ids = new Set(undone);
  return calls.map((call) => (ids.has(call.callId) ? { ...call, status: 'undone' } : call));
}

function amended(earlier: Stretch, { undone }: Stretch): Stretch {
  if (undone.length === 0) return earlier;
  return { ...earlier, calls: markUndone(earlier.calls, undone), undone: earlier.undone.concat(undone) };
}

export function joined(earlier: Stretch, next: Stretch): Stretch {
  const first = amended(earlier, next);
  return {
    undone: first.undone,
    parts: first.parts.concat(next.parts),
    calls: first.calls.concat(next.calls),
    messages: first.messages.concat(next.messages),
    doubts: first.doubts.concat(next.doubts),
  };
}

/** Whether any other run belongs to its conversation. */
export function hasRelatives(state: RunState): boolean {
  return (
    state.after !== null ||
    state.origin.parent !== undefined ||
    hasChildren(state) ||
    undoRunsOf(state).length > 0
  );
}

/** The conversation as `call` sees it, or a check if there is none. Throws if other runs were needed and not read. */
export function conversationOf(state: RunState, call?: Call): Conversation {
  const { relatives, summary } = state;
  if (relatives === undefined && hasRelatives(state)) throw new Error('the conversation has not been read');
  const own = contributionOf(state, callsBeside(state, call));
  const recent = stretchOf(relatives?.turns ?? [summary.runId], (runId) =>
    runId === summary.runId ? own : relatives?.parts.get(runId),
  );
  return { settled: amended(relatives?.settled ?? NO_TURNS, recent), recent };
}

/** The writes that other runs of the conversation have left in doubt, less those that this undo has ruled out. */
export function doubtsAround(state: RunState): Precedent[] {
  const { relatives, undo } = state;
  if (relatives === undefined) return [];
  const ruledOut = undo ? allCalls(state).filter((call) => call.settles && !hadEffect(call)) : [];
  return [relatives.settled, ...relatives.parts.values()]
    .flatMap(({ doubts }) => doubts)
    .filter(({ tool, judged }) => !ruledOut.some((it) => it.tool === tool && hashOf(it.args) === judged));
}

/**
 * The call in the background that is this very write, or waits for it in a child run. No model sees all of those: a child
 * is told of no pending call, and a parent not of its children's.
 */
export function pendingElsewhere(state: RunState, call: Call, args: JsonObject): ThreadCall | undefined {
  const { relatives } = state;
  const isNew = !call.background && !call.approval && call.attempts.length === 0;
  if (relatives === undefined || !isNew || !isWrite(state, call)) return undefined;
  const above = callsAbove(state);
  const isSame = (other: ThreadCall): boolean =>
    other.status === 'pending' && other.tool === call.tool && hashOf(other.args) === hashOf(args);
  return [contributionOf(state), ...relatives.parts.values()]
    .flatMap(({ calls }) => calls)
    .filter(({ callId, inBackground }) => inBackground && !above.has(callId))
    .find((it) => [it, ...stretchOf(it.children, (runId) => relatives.parts.get(runId)).calls].some(isSame));
}

/** The ids of the calls that started the run and its ancestors. */
function callsAbove({ origin, relatives }: RunState): Set<string> {
  const above = new Set<string>();
  for (let up: Contribution['parent'] = origin.parent; up; up = relatives?.parts.get(up.runId)?.parent)
    above.add(up.callId);
  return above;
}

/**
 * The run as it would stand if the writes that other runs have under way all succeeded, or undefined if there are
 * none. The calls that started it cannot end before it does.
 */
export function ifWritesSucceed(state: RunState): RunState | undefined {
  const { relatives } = state;
  if (relatives === undefined) return undefined;
  const above = callsAbove(state);
  const mayLand = ({ callId, underWay }: ThreadCall): boolean => underWay && !above.has(callId);
  const busy = [...relatives.parts.values()].filter(({ calls }) => calls.some(mayLand));
  if (busy.length === 0) return undefined;
  const parts = new Map(relatives.parts);
  for (const part of busy) {
    const calls = part.calls.map((call): ThreadCall => (mayLand(call) ? { ...call, status: 'ok' } : call));
    parts.set(part.runId, { ...part, calls });
  }
  return { ...state, relatives: { ...relatives, parts } };
}
