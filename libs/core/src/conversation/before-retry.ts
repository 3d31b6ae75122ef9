// The writes that a retry and its children must not make again.
import { allCalls, type RunState } from '../run/state.ts';
import { contributionOf, type Contribution, type ThreadCall } from './contribution.ts';
import { stretchOf } from './conversation.ts';

/** The calls of the runs that the family's retry goes on from, of their children, and of every turn since. */
export function callsBeforeRetry(state: RunState): ThreadCall[] {
  const { relatives, summary } = state;
  const above = relatives?.parts.get(relatives.root);
  if (!(above ? above.isRetry : summary.retryOf !== undefined)) return [];
  const own = contributionOf(state, allCalls(state));
  const partOf = (runId: string): Contribution | undefined =>
    runId === own.runId ? own : relatives?.parts.get(runId);
  const root = above ?? own;
  const inherited = root.calls.filter((call) => call.inherited);
  const turns = relatives?.turns.slice(0, relatives.turns.indexOf(root.runId)) ?? [];
  const earlier = [...(relatives?.settled.parts ?? []), ...stretchOf(turns, partOf).parts];
  return [
    ...since(root.resumes, earlier),
    ...inherited,
    ...stretchOf(
      inherited.flatMap(({ children }) => children),
      partOf,
    ).calls,
  ];
}

/** `turn` may itself be a retry, and then the calls go back to the turn that it resumed. */
function since(turn: string | undefined, earlier: readonly Contribution[]): ThreadCall[] {
  const parts: Contribution[] = [];
  let wanted = turn;
  for (const part of earlier.toReversed()) {
    if (wanted === undefined) break;
    parts.push(part);
    if (part.runId === wanted) wanted = part.resumes;
  }
  const undone = new Set(parts.flatMap((part) => part.undone));
  return parts.flatMap(({ calls }) => calls).filter(({ callId }) => !undone.has(callId));
}
