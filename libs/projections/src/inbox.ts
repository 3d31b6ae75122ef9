// An approval as one caller sees it, and whether it belongs in their list.
import {
  approval,
  actor,
  isWithin,
  quorum,
  vote,
  type Approval,
  type ApprovalQuery,
  type Viewer,
} from '@belay/contracts';
import { barOf, hasVoted, missingVotes } from '@belay/core';
import { z } from 'zod';

/** A row also holds what tells people apart, which no answer shows. */
export const storedApproval = approval.extend({
  quorums: z.array(quorum).optional(),
  votes: z.array(vote).optional(),
  requester: actor.optional(),
  inChat: z.literal(true).optional(),
});
export type StoredApproval = z.infer<typeof storedApproval>;

function barFor(
  { definition, requester, kind, quorums }: StoredApproval,
  viewer: Viewer,
): string | undefined {
  return requester && barOf({ definition, requester, confirm: kind === 'confirm', quorums }, viewer.actor);
}

export function asSeenBy(row: StoredApproval, viewer: Viewer | undefined): Approval {
  const { quorums, votes = [], status } = row;
  const asking = status === 'pending' ? viewer : undefined;
  const barred = asking && barFor(row, asking);
  return approval.parse({
    ...row,
    ...(quorums && { quorums: quorums.map((it) => ({ ...it, missing: missingVotes(it, votes) })), votes }),
    ...(asking && hasVoted(votes, asking.actor) && { voted: true }),
    ...(barred && { barred }),
  });
}

/** An admin also sees the reviews that wait for others. What customers are asked is listed for them only on request. */
export function isListedFor(row: StoredApproval, viewer: Viewer, { kind, runId }: ApprovalQuery): boolean {
  const mayDecide = barFor(row, viewer) === undefined;
  if (row.kind === 'confirm' && (kind ?? runId) === undefined) return mayDecide && !row.inChat;
  return mayDecide || (viewer.admin !== undefined && isWithin(viewer.admin.within, row.definition));
}
