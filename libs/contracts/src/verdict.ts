import { z } from 'zod';
import { spend } from './budget.ts';
import { jsonObject } from './json.ts';

export const verdictResult = z.enum(['allowed', 'review', 'denied']);
export type VerdictResult = z.infer<typeof verdictResult>;

/** The guard's judgement of one call. Only the ledger can say whether `spend` is still to be had. */
export const verdict = z.object({
  callId: z.string(),
  /** Which of the call's trips through the guard this answers. */
  round: z.int().positive(),
  result: verdictResult,
  reason: z.string(),
  rule: z.string().optional(),
  saw: jsonObject.optional(),
  /** The arguments as judged, where binding changed them. */
  args: jsonObject.optional(),
  judgedAt: z.number(),
  /** The `seq` of the last event that the guard had seen. */
  judgedOn: z.int().nonnegative().optional(),
  spend: z.array(spend),
});
export type Verdict = z.infer<typeof verdict>;
