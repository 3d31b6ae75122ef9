// What the CRM's tools take and give. Parsing a row also drops the columns that a model has no use for.
import { z } from 'belay-harness';

export const memberId = z.string().describe("A member's id, such as M-1001.");

export const member = z.object({
  memberId,
  tier: z.enum(['silver', 'gold', 'platinum']),
  consented: z.coerce.boolean(),
  lifetimeSpend: z.int(),
  daysInactive: z.int(),
});
export type Member = z.infer<typeof member>;

export const winbackTask = member
  .pick({ memberId: true, tier: true, daysInactive: true })
  .extend({ taskId: z.string() });

export const coupon = z.object({ couponId: z.string(), memberId, value: z.int(), issuedAt: z.string() });
