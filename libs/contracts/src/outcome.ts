import { z } from 'zod';
import { identifier } from './run.ts';

/** Something that happened in the world because of a run, such as a coupon being redeemed. */
export const businessOutcome = z.object({
  id: identifier,
  name: identifier,
  ref: identifier.optional(),
  value: z.number().optional(),
  occurredAt: z.iso.datetime({ offset: true }).optional(),
});
export type BusinessOutcome = z.infer<typeof businessOutcome>;

/** Keeps every sum of values finite. */
const LARGEST_VALUE = 1e15;

/** A business outcome as it is sent. Given both, `runId` decides and `ref` is only recorded. */
export const outcomeReport = z
  .strictObject({
    ...businessOutcome.shape,
    runId: identifier.optional(),
    value: z.number().min(-LARGEST_VALUE).max(LARGEST_VALUE).optional(),
  })
  .refine(({ runId, ref }) => (runId ?? ref) !== undefined, 'it needs a runId or a ref');
export type OutcomeReport = z.infer<typeof outcomeReport>;

export const attachedOutcome = businessOutcome.extend({ runId: z.string() });
export type AttachedOutcome = z.infer<typeof attachedOutcome>;
