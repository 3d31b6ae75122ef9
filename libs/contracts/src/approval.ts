import { z } from 'zod';
import { jsonObject } from './json.ts';
import { LIMITS } from './limits.ts';
import { boundedObject, identifier, pageSize } from './run.ts';

export const approvalKind = z.enum(['review', 'uncertain']);
export type ApprovalKind = z.infer<typeof approvalKind>;

export const decision = z.enum(['approve', 'reject', 'happened', 'retry', 'abandon']);
export type Decision = z.infer<typeof decision>;

export const DECISIONS: Record<ApprovalKind, readonly Decision[]> = {
  review: ['approve', 'reject'],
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
});
export type ApprovalDecision = z.infer<typeof approvalDecision>;

export const approvalStatus = z.enum(['pending', 'decided', 'expired', 'withdrawn']);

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
  requestedAt: z.string(),
  expiresAt: z.string().nullable(),
  /** Until when the request of an uncertain call may still land. */
  settlesAt: z.string().optional(),
  /** The question has outlived its run, so no decision makes a call. */
  runEnded: z.literal(true).optional(),
  decision: decision.nullable(),
  decidedBy: z.string().nullable(),
  note: z.string().nullable(),
  /** It was edited under `separate`, so the edited call gets an approval of its own, for another person. */
  needsAnother: z.literal(true).optional(),
});
export type Approval = z.infer<typeof approval>;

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
