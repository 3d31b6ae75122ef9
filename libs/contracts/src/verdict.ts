import { z } from 'zod';
import { reviewers } from './approval.ts';
import { spend } from './budget.ts';
import { envelope, eventBody, storedEvent } from './events/envelope.ts';
import { valueSources } from './grounding.ts';
import { jsonObject } from './json.ts';

export const verdictResult = z.enum(['allowed', 'review', 'denied']);
export type VerdictResult = z.infer<typeof verdictResult>;

/** How the guard judges today. A verdict names it, so that a replay judges in the same way; 1 was never named. */
export const GUARD_VERSION = 2;

/** The later version of the run's definition that denied a call or asked for more approvers, or its retirement. */
export const overruledBy = z.union([z.int().positive(), z.literal('retirement')]);

/** How much of the conversation's other runs a guard saw. Of one that is not listed, it saw all that can matter. */
export const runsSeen = z.object({
  /** The last `seq` of each run that could still change, or -1 for a child that had not started. */
  open: z.record(z.string(), z.int().min(-1)),
  /** For a call that outlived its turn: the thread's latest turn. */
  lastTurn: z.string().optional(),
});
export type RunsSeen = z.infer<typeof runsSeen>;

/** The last one names the run of a conversation that may record a grant, as its event after `afterSeq`. */
export const fenceEvent = storedEvent(
  eventBody('fence_taken', { runId: z.string(), afterSeq: z.int().nonnegative() }),
  envelope.extend({ stream: z.string() }),
);
export type FenceEvent = z.infer<typeof fenceEvent>;

/** The guard's judgement of one call. Only the ledger can say whether `spend` is still to be had. */
export const verdict = z.object({
  callId: z.string(),
  /** Which of the call's trips through the guard this answers. */
  round: z.int().positive(),
  result: verdictResult,
  ...reviewers.shape,
  reason: z.string(),
  rule: z.string().optional(),
  /** The policy that holds what decided, if the agent's own file does not. */
  policy: z.string().optional(),
  /** The lookup without which the call cannot be judged. The denial is then not recorded, and the lookup is made. */
  needs: z.string().optional(),
  saw: jsonObject.optional(),
  sources: valueSources,
  /** The arguments as judged, where they are not those proposed. */
  args: jsonObject.optional(),
  judgedAt: z.number(),
  /** The `seq` of the last event that the guard had seen. */
  judgedOn: z.int().nonnegative().optional(),
  runsSeen: runsSeen.optional(),
  guardVersion: z.int().positive().optional(),
  overruledBy: overruledBy.optional(),
  spend: z.array(spend),
});
export type Verdict = z.infer<typeof verdict>;
