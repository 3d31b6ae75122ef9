import { z } from 'zod';
import { account, attribution } from './access.ts';
import { attachmentRef } from './attachment.ts';
import { valueSources } from './grounding.ts';
import { jsonObject } from './json.ts';
import { LIMITS } from './limits.ts';
import { boundedObject, identifier, pageSize } from './run.ts';

export const approvalKind = z.enum(['review', 'confirm', 'uncertain']);
export type ApprovalKind = z.infer<typeof approvalKind>;

export const decision = z.enum(['approve', 'reject', 'happened', 'retry', 'abandon']);
export type Decision = z.infer<typeof decision>;

export const DECISIONS: Record<ApprovalKind, readonly Decision[]> = {
  review: ['approve', 'reject'],
  confirm: ['approve', 'reject'],
  uncertain: ['happened', 'retry', 'abandon'],
};

export const approvalDecision = z.strictObject({
  decision,
  /** With `approve`: the arguments to use instead, whole. */
  args: boundedObject(LIMITS.intentBytes).optional(),
  /** With `retry`: do not wait until the earlier request can no longer land. */
  force: z.boolean().optional(),
  note: z.string().max(LIMITS.errorLength).optional(),
  /** The person deciding, where a shared key speaks for them. */
  onBehalfOf: identifier.optional(),
  /** With `approve`: the id of the newest of the approval's `laterMessages`. */
  seen: identifier.optional(),
});
export type ApprovalDecision = z.infer<typeof approvalDecision>;

export const approvalStatus = z.enum(['pending', 'decided', 'expired', 'withdrawn']);

/** What one rule asks for: `quorum` different people, who hold the role `by` if it names one. */
export const quorum = z.object({ by: z.string().optional(), quorum: z.int().positive() });
export type Quorum = z.infer<typeof quorum>;

/** Whom a `review` asks, where that is not just any approver. */
export const reviewers = z.object({
  /** The customer, who comes before any staff. */
  confirm: z.literal(true).optional(),
  /** With `confirm`: staff are to review the call afterwards. */
  staffNext: z.literal(true).optional(),
  quorums: z.array(quorum).optional(),
});
export type Reviewers = z.infer<typeof reviewers>;

export function describeQuorum({ by, quorum: count }: Quorum): string {
  return by === undefined ? `${count} approvers` : `${count} from ${by}`;
}

const listedVote = z.object({
  by: z.string(),
  /** The roles that the voter held at the time. */
  roles: z.array(z.string()),
  at: z.string(),
  note: z.string().optional(),
  /** The newest later message that the voter had seen. */
  seen: z.string().optional(),
});

/** A vote as the log keeps it, with all that tells one person from another. */
export const vote = listedVote.extend({ ...attribution.shape, issuedTo: account.optional() });
export type Vote = z.infer<typeof vote>;

/** `id` is that of the run which the message began. */
export const laterMessage = z.object({ id: z.string(), at: z.string(), text: z.string() });
export type LaterMessage = z.infer<typeof laterMessage>;

/** What became of a call that a person let go on. */
export const approvedCall = z.object({
  status: z.enum(['pending', 'held', 'sent', 'made', 'refused', 'failed', 'unknown', 'asked_again']),
  reason: z.string().optional(),
  /** The approval that the call went on to. */
  approvalId: z.string().optional(),
});
export type ApprovedCall = z.infer<typeof approvedCall>;

export const approval = z.object({
  approvalId: z.string(),
  kind: approvalKind,
  status: approvalStatus,
  runId: z.string(),
  definition: z.string(),
  callId: z.string(),
  tool: z.string(),
  args: jsonObject,
  reason: z.string(),
  sources: valueSources,
  requestedAt: z.string(),
  expiresAt: z.string().nullable(),
  /** Until when the request of an uncertain call may still land. */
  settlesAt: z.string().optional(),
  /** The question has outlived its run, so no decision makes a call. */
  runEnded: z.literal(true).optional(),
  decision: decision.nullable(),
  decidedBy: z.string().nullable(),
  note: z.string().nullable(),
  /** It was edited, and the edited call gets an approval of its own, since it needs other people too. */
  needsAnother: z.literal(true).optional(),
  /** Set after an edit: what `args` were before it. */
  proposedArgs: jsonObject.optional(),
  /** The only arguments that an approver may change. Absent, any that is not bound. */
  editable: z.array(z.string()).optional(),
  /** Each must be met, and lacks `missing` votes. Absent where any one approver may decide. */
  quorums: z.array(quorum.extend({ missing: z.int().nonnegative() })).optional(),
  /** With `quorums`: who has approved these arguments, oldest first. */
  votes: z.array(listedVote).optional(),
  /** Whoever asks has voted already, and can now only reject or edit. */
  voted: z.literal(true).optional(),
  /** Why whoever asks may not approve it. */
  barred: z.string().optional(),
  /** While a review is pending: what the customer has written since the call's turn began, oldest first. */
  laterMessages: z.array(laterMessage).optional(),
  /** Of a pending review that is read by itself: why a budget would deny the call if it were approved now. */
  overBudget: z.string().optional(),
  /** After `approve` or `retry`. */
  call: approvedCall.optional(),
});
export type Approval = z.infer<typeof approval>;

const spoken = z.object({
  runId: z.string(),
  /** A `parent` is the agent that started this one. */
  role: z.enum(['user', 'parent', 'assistant']),
  at: z.string(),
  text: z.string(),
  attachments: z.array(attachmentRef).optional(),
});

/** What led to a call. */
export const leadUp = z.object({
  requester: z.string(),
  /** Absent if the run is in none. */
  thread: z.string().optional(),
  /** Oldest first, up to the message that the call answers. */
  conversation: z.array(spoken),
  /** The conversation began before these messages. */
  partial: z.literal(true).optional(),
  /** The tools that the run had asked for before. */
  earlierCalls: z.array(z.string()),
  /** The model's reasoning and words as it proposed the call. Either may be empty. */
  reasoning: z.string(),
  said: z.string(),
});
export type LeadUp = z.infer<typeof leadUp>;

/** What a person needs in order to understand an approval. It never changes. */
export const approvalDetails = z.object({
  /** The tool's description and input schema, in the run's version. */
  description: z.string(),
  input: jsonObject,
  /** The arguments that the definition fills in. */
  bound: z.array(z.string()),
  /** The call spends from a budget, so the approval may have `overBudget`. */
  spends: z.literal(true).optional(),
  /** The approval's `reason`, as plain sentences. */
  reasons: z.array(z.string()),
  /** The edit, on an earlier approval of the call, that gave it these arguments. */
  earlierEdit: z.object({ by: z.string(), proposedArgs: jsonObject }).optional(),
  /** Only for a caller with `runs:read`. */
  leadUp: leadUp.optional(),
});
export type ApprovalDetails = z.infer<typeof approvalDetails>;

export const approvalQuery = z.strictObject({
  status: z.enum([...approvalStatus.options, 'all']).default('pending'),
  kind: approvalKind.optional(),
  definition: z.string().optional(),
  runId: z.string().optional(),
  limit: pageSize.default(1000),
  cursor: z.string().optional(),
});
export type ApprovalQuery = z.infer<typeof approvalQuery>;

export const approvalPage = z.object({ approvals: z.array(approval), nextCursor: z.string().nullable() });
export type ApprovalPage = z.infer<typeof approvalPage>;

/** An approval's id starts with its run's, so deciding one needs no index. */
export function approvalIdOf(runId: string, ordinal: number): string {
  return `${runId}-${ordinal}`;
}

export function runIdOfApproval(approvalId: string): string {
  return approvalId.split('-', 1)[0] ?? '';
}
