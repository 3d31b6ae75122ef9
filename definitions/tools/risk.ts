import { defineTool, z } from 'belay-harness';
import { withCrm } from '../crm/database.ts';
import { requireMember } from '../crm/members.ts';
import { activity, memberId } from '../crm/records.ts';

const LATEST_ACTIVITY = 'SELECT * FROM activity WHERE memberId = ? ORDER BY rowid DESC LIMIT 50';

export const listActivity = defineTool({
  name: 'list_activity',
  description: "List a member's latest sign-ins, password resets and transfers of points, newest first.",
  scope: 'risk:read',
  effect: 'read',
  input: z.object({ memberId }),
  execute: (args) =>
    withCrm((crm) => {
      requireMember(crm, args.memberId);
      return activity.array().parse(crm.prepare(LATEST_ACTIVITY).all(args.memberId));
    }),
});

const FREEZE =
  'UPDATE members SET frozen = 1, frozenReason = :reason WHERE memberId = :memberId AND NOT frozen';

export const freezeAccount = defineTool({
  name: 'freeze_account',
  description: "Freeze a member's account, so that it gets no coupon or campaign.",
  scope: 'risk:write',
  effect: 'idempotent',
  input: z.object({
    memberId,
    reason: z.string().min(1).describe('The evidence, for the person who decides.'),
  }),
  execute: (args) =>
    withCrm((crm) => {
      crm.prepare(FREEZE).run(args);
      return requireMember(crm, args.memberId);
    }),
});
