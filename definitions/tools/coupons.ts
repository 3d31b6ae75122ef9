import { defineTool, z } from 'belay-harness';
import { withCrm } from '../crm/database.ts';
import { requireMember } from '../crm/members.ts';
import { coupon, memberId } from '../crm/records.ts';

const INSERT_COUPON = `
  INSERT INTO coupons (couponId, memberId, value, issuedAt, runId, idempotencyKey)
  SELECT 'C-' || (coalesce(max(rowid), 0) + 1), :memberId, :value, :issuedAt, :runId, :idempotencyKey FROM coupons
  RETURNING *`;

const CLOSE_TASKS = `
  UPDATE winbackTasks SET couponId = :couponId WHERE memberId = :memberId AND couponId IS NULL`;

export const issueCoupon = defineTool({
  name: 'issue_coupon',
  description: "Issue a coupon to one member. This also closes the member's win-back task.",
  scope: 'coupons:write',
  // Belay may repeat the call after a crash or a time-out. The key stays the same, so there is still one coupon.
  effect: 'idempotent',
  // When the coupon is redeemed, the shop reports its id, and Belay adds that outcome to the run that issued it.
  ref: 'result.couponId',
  input: z.object({ memberId, value: z.int().positive().describe('In whole dollars.') }),
  execute: (args, { runId, idempotencyKey }) =>
    withCrm((crm) => {
      const earlier = crm.prepare('SELECT * FROM coupons WHERE idempotencyKey = ?').get(idempotencyKey);
      if (earlier !== undefined) return coupon.parse(earlier);

      requireMember(crm, args.memberId);
      const issuedAt = new Date().toISOString();
      const issued = coupon.parse(
        crm.prepare(INSERT_COUPON).get({ ...args, issuedAt, runId, idempotencyKey }),
      );
      crm.prepare(CLOSE_TASKS).run(issued);
      return issued;
    }),
});

const LATEST_COUPONS = 'SELECT * FROM coupons WHERE memberId = ? ORDER BY rowid DESC LIMIT 20';

export const listCoupons = defineTool({
  name: 'list_coupons',
  description: "List one member's last twenty coupons, newest first.",
  scope: 'coupons:read',
  effect: 'read',
  input: z.object({ memberId }),
  execute: (args) =>
    withCrm((crm) => {
      requireMember(crm, args.memberId);
      return coupon.array().parse(crm.prepare(LATEST_COUPONS).all(args.memberId));
    }),
});
