// Puts in order the grants of runs that share a conversation and move at the same time.
import { fenceEvent, hasEnded, named, type FenceEvent, type RunsSeen } from '@belay/contracts';
import type { Decider } from '../decider.ts';
import type { RunState } from '../run/state.ts';

/** Nothing is ever released: a fence is passed once its run has any event after `afterSeq`. */
export interface Fence {
  readonly runId: string;
  readonly afterSeq: number;
}

/** Takes the fence, unless another run has since the event `seen`. */
export interface TakeFence extends Fence {
  readonly seen: number;
}

export type FenceState = (Fence & { readonly seq: number }) | undefined;

export const fenceDecider: Decider<FenceState, TakeFence, FenceEvent> = {
  schema: fenceEvent,
  initialState: undefined,
  evolve: (_last, { runId, afterSeq, seq }) => ({ runId, afterSeq, seq }),
  decide: (last, { runId, afterSeq, seen }) =>
    (last?.seq ?? -1) === seen ? [{ type: 'fence_taken', runId, afterSeq }] : [],
  isDormant: () => true,
};

/** Named for the conversation's first run. The run must have its whole conversation read. */
export function fenceStream({ relatives, summary }: RunState): string {
  return `fence-${relatives?.settled.parts[0]?.runId ?? relatives?.turns[0] ?? summary.runId}`;
}

/** Whether another run of the conversation could get a grant while this one's verdicts are on their way. */
export function hasRivals({ origin, summary, calls, pinned }: RunState, seen: RunsSeen | undefined): boolean {
  return (
    origin.parent !== undefined ||
    hasEnded(summary.status) ||
    Object.keys(seen?.open ?? {}).length > 0 ||
    calls.some(({ tool }) => named(pinned.definition.tools, tool)?.connection.kind === 'agent')
  );
}
