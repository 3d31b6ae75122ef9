import { defineTool, z } from 'belay-harness';
import { withCrm } from '../crm/database.ts';
import { requireMember } from '../crm/members.ts';
import { memberId, ticket } from '../crm/records.ts';

const INSERT_TICKET = `
  INSERT INTO tickets (ticketId, memberId, summary, idempotencyKey)
  VALUES ('H-' || (SELECT count(*) + 1 FROM tickets), :memberId, :summary, :idempotencyKey)
  ON CONFLICT (idempotencyKey) DO NOTHING`;

export const transferToPerson = defineTool({
  name: 'transfer_to_person',
  description: 'Open a ticket for the support team, who take over the conversation.',
  scope: 'tickets:write',
  effect: 'idempotent',
  input: z.object({ memberId, summary: z.string().min(1).describe('What the member has asked so far.') }),
  execute: (args, { idempotencyKey }) =>
    withCrm((crm) => {
      requireMember(crm, args.memberId);
      crm.prepare(INSERT_TICKET).run({ ...args, idempotencyKey });
      return ticket.parse(crm.prepare('SELECT * FROM tickets WHERE idempotencyKey = ?').get(idempotencyKey));
    }),
});
