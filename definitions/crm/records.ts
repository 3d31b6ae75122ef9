// What the CRM's tools take and give. Parsing a row also drops the columns that a model has no use for.
import { z } from 'belay-harness';

export const memberId = z.string().describe("A member's id, such as M-1001.");

export const member = z.object({
  memberId,
  tier: z.enum(['silver', 'gold', 'platinum']),
  consented: z.coerce.boolean(),
  lifetimeSpend: z.int(),
  daysInactive: z.int(),
  frozen: z.coerce.boolean(),
});
export type Member = z.infer<typeof member>;

export const winbackTask = member
  .pick({ memberId: true, tier: true, daysInactive: true })
  .extend({ taskId: z.string() });

export const coupon = z.object({ couponId: z.string(), memberId, value: z.int(), issuedAt: z.string() });

export const churnSignal = z.object({
  memberId,
  risk: z.enum(['low', 'medium', 'high']),
  reason: z.string(),
});

export const activity = z.object({
  kind: z.enum(['sign_in', 'password_reset', 'points_transfer']),
  newDevice: z.coerce.boolean(),
  points: z.int(),
});

export const segment = z
  .enum(['silver', 'gold', 'platinum', 'lapsed', 'dormant', 'everyone'])
  .describe('A tier; lapsed, with no purchase for 60 days; dormant, with none for a year; or everyone.');
export type Segment = z.infer<typeof segment>;

export const audience = z.object({ segment, reach: z.int() });

export const copy = z.object({ subject: z.string().min(1), body: z.string().min(1) });

export const campaign = audience.extend({ campaignId: z.string(), ...copy.shape });

export const ticket = z.object({ ticketId: z.string(), memberId });

export const orderId = z.string().describe("An order's id, such as O-1001.");

export const order = z.object({ orderId, memberId, country: z.string(), total: z.int(), refunded: z.int() });
export type Order = z.infer<typeof order>;

export const refund = z.object({ refundId: z.string(), orderId, amount: z.int() });

export const label = z.object({ labelId: z.string(), orderId });
