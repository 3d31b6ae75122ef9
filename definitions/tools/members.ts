import { defineTool, z } from 'belay-harness';
import { withCrm } from '../crm/database.ts';
import { requireMember } from '../crm/members.ts';
import { memberId } from '../crm/records.ts';

export const getMember = defineTool({
  name: 'get_member',
  description:
    "Read a member's tier, consent to offers, lifetime spend in dollars, days since a purchase and whether the account is frozen.",
  scope: 'members:read',
  effect: 'read',
  input: z.object({ memberId }),
  execute: (args) => withCrm((crm) => requireMember(crm, args.memberId)),
});

export const setConsent = defineTool({
  name: 'set_consent',
  description: 'Record whether a member agrees to receive offers.',
  scope: 'members:write',
  effect: 'idempotent',
  input: z.object({ memberId, consented: z.boolean() }),
  execute: (args) =>
    withCrm((crm) => {
      crm
        .prepare('UPDATE members SET consented = ? WHERE memberId = ?')
        .run(Number(args.consented), args.memberId);
      return requireMember(crm, args.memberId);
    }),
});
