// The events of a call that is put before people.
import { z } from 'zod';
import { approvalKind, decision, quorum, vote } from '../approval.ts';
import { actor } from '../control.ts';
import { valueSources } from '../grounding.ts';
import { jsonObject } from '../json.ts';
import { eventBody, timestamp } from './envelope.ts';

const ofApproval = { callId: z.string(), approvalId: z.string() };
const cast = vote.omit({ at: true }).extend({ requestId: z.string().optional() });

export const approving = [
  eventBody('approval_requested', {
    ...ofApproval,
    tool: z.string(),
    kind: approvalKind,
    definition: z.string(),
    args: jsonObject,
    reason: z.string(),
    sources: valueSources,
    expiresAt: timestamp.nullable(),
    /** Until when the request of an uncertain call may still land. */
    settlesAt: timestamp.optional(),
    quorums: z.array(quorum).optional(),
    /** Those that the same arguments got in an earlier approval. */
    votes: z.array(vote).optional(),
    /** Who alone may confirm, or who may not vote toward the `quorums`. */
    requester: actor.pick({ name: true, keyId: true, person: true }).optional(),
    /** The customer is asked in a chat session, which acts with the requester's key. */
    inChat: z.literal(true).optional(),
    editable: z.array(z.string()).optional(),
  }),
  eventBody('approval_voted', { ...ofApproval, ...cast.shape }),
  eventBody('approval_decided', {
    ...ofApproval,
    decision,
    ...cast.shape,
    by: z.string().nullable(),
    /** Set where the decision is also a vote. */
    roles: cast.shape.roles.optional(),
    args: jsonObject.optional(),
    /** An edit under `separate`, which approves nothing. */
    needsAnother: z.literal(true).optional(),
    /** An edit that needs more people than its editor, as far as could be told. */
    needsMore: z.literal(true).optional(),
    force: z.literal(true).optional(),
    /** Set on a `retry` given while the request could still land. It waits until then, and for `tool_settled`. */
    notBefore: timestamp.optional(),
  }),
  eventBody('approval_withdrawn', { ...ofApproval, reason: z.string() }),
  eventBody('message_arrived', { ...ofApproval, messageId: z.string() }),
] as const;
