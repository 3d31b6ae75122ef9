import { defineTool, z } from 'belay-harness';
import { withCrm } from '../crm/database.ts';
import { requireMember } from '../crm/members.ts';
import { memberId, winbackTask } from '../crm/records.ts';

export const getMember = defineTool({
  name: 'get_member',
  description:
    "Read one member's tier, consent to offers, lifetime spend in dollars and days since a purchase.",
  scope: 'members:read',
  effect: 'read',
  input: z.object({ memberId }),
  execute: (args) => withCrm((crm) => requireMember(crm, args.memberId)),
});

const OPEN_TASKS = `
  SELECT * FROM winbackTasks JOIN members USING (memberId)
  WHERE couponId IS NULL ORDER BY taskId LIMIT 10`;

export const listWorklist = defineTool({
  name: 'list_worklist',
  description: 'List the next ten open win-back tasks: members who have stopped buying.',
  scope: 'members:read',
  effect: 'read',
  input: z.object({}),
  execute: () => withCrm((crm) => winbackTask.array().parse(crm.prepare(OPEN_TASKS).all())),
});
