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
