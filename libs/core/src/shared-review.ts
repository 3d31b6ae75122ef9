// Which run holds the review for all MCP calls of one signature.
import { reviewEvent, type ReviewEvent } from '@belay/contracts';
import { z } from 'zod';
import type { Decider } from './decider.ts';

/** Takes the review from `stale`, unless another run was quicker. */
export interface TakeReview {
  readonly runId: string;
  readonly stale: string | undefined;
}

export const sharedReviewDecider: Decider<string | undefined, TakeReview, ReviewEvent> = {
  schema: reviewEvent,
  initialState: undefined,
  evolve: (_holder, { runId }) => runId,
  decide: (holder, { runId, stale }) => (holder === stale ? [{ type: 'review_held', runId }] : []),
  isDormant: () => true,
  checkpoint: { fold: 'review.1', schema: z.string(), weigh: () => 0 },
};
