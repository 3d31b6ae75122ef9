// The loyalty manager's context. Each tool tells of one member or, with none named, of the top of the worklist.
import { defineTool, z } from 'belay-harness';
import { withCrm, type Crm } from '../crm/database.ts';
import { requireMember } from '../crm/members.ts';
import { churnSignal, memberId, winbackTask, type Member } from '../crm/records.ts';

const whom = z.object({ memberId: memberId.nullish() });
const taskQuery = whom.extend({
  openForHours: z.int().nonnegative().default(0).describe('Leaves out tasks that are newer.'),
  limit: z.int().min(1).max(100).default(10),
});

const OPEN_TASKS = `
  SELECT * FROM winbackTasks JOIN members USING (memberId)
  WHERE couponId IS NULL AND memberId = coalesce(:memberId, memberId)
    AND (:openForHours = 0 OR unixepoch(openedAt) <= unixepoch() - :openForHours * 3600)
  ORDER BY winbackTasks.rowid LIMIT :limit`;

function openTasks(crm: Crm, query: z.input<typeof taskQuery>): z.infer<typeof winbackTask>[] {
  return winbackTask
    .array()
    .parse(crm.prepare(OPEN_TASKS).all({ memberId: null, ...taskQuery.parse(query) }));
}

function membersOf(crm: Crm, args: z.infer<typeof whom>): Member[] {
  const ids = args.memberId == null ? openTasks(crm, {}).map((task) => task.memberId) : [args.memberId];
  return [...new Set(ids)].map((id) => requireMember(crm, id));
}

export const listWorklist = defineTool({
  name: 'list_worklist',
  description: 'List open win-back tasks, oldest first: members who have stopped buying.',
  scope: 'members:read',
  effect: 'read',
  input: taskQuery,
  execute: (args) => withCrm((crm) => openTasks(crm, args)),
});

export const listMemberRollups = defineTool({
  name: 'list_member_rollups',
  description: 'Read the record of one member, or of those with the next ten win-back tasks.',
  scope: 'members:read',
  effect: 'read',
  input: whom,
  execute: (args) => withCrm((crm) => membersOf(crm, args)),
});

export const listChurnSignals = defineTool({
  name: 'list_churn_signals',
  description:
    'Read what is known of the risk that one member leaves, or those with the next ten win-back tasks.',
  scope: 'members:read',
  effect: 'read',
  input: whom,
  execute: (args) =>
    withCrm((crm) => {
      const signals = crm.prepare('SELECT * FROM churnSignals WHERE memberId = ?');
      return churnSignal.array().parse(membersOf(crm, args).flatMap((it) => signals.all(it.memberId)));
    }),
});
