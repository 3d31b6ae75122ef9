// A conversation as its customer sees it, and the sessions that open one to a browser.
import { z } from 'zod';
import { attachmentRef } from './attachment.ts';
import { actor } from './control.ts';
import { definitionName } from './definition.ts';
import { jsonObject } from './json.ts';
import { LIMITS } from './limits.ts';
import { boundedObject, endStatus, identifier, pageSize } from './run.ts';

const step = z.int().nonnegative();

/** `pending`, `made`, `failed` and `unknown` are what became of a call that the customer confirmed. */
const confirmationState = z.enum(['asked', 'declined', 'withdrawn', 'pending', 'made', 'failed', 'unknown']);

const confirmation = z.object({
  type: z.literal('confirmation'),
  step,
  approvalId: z.string(),
  tool: z.string(),
  /** Without the bound ones. */
  args: jsonObject,
  state: confirmationState,
});
export type Confirmation = z.infer<typeof confirmation>;

const replyPart = z.discriminatedUnion('type', [
  z.object({ type: z.literal('text'), step, text: z.string() }),
  confirmation,
]);
export type ReplyPart = z.infer<typeof replyPart>;

/** `confirming` waits for the customer, and `waiting` for anyone or anything else. */
export const turnStatus = z.enum(['queued', 'running', 'confirming', 'waiting', ...endStatus.options]);
export type TurnStatus = z.infer<typeof turnStatus>;

/** One run of a thread. */
export const turn = z.object({
  runId: z.string(),
  status: turnStatus,
  startedAt: z.string(),
  endedAt: z.string().nullable(),
  /** Null for a turn that the customer did not start. */
  message: z
    .object({ id: z.string(), text: z.string(), attachments: z.array(attachmentRef).readonly() })
    .nullable(),
  reply: z.array(replyPart).readonly(),
});
export type Turn = z.infer<typeof turn>;

export const threadCursor = z.string().regex(/^\d{1,15}$/, 'expected a cursor that an earlier page gave');

export const threadQuery = z.strictObject({
  limit: pageSize.default(100),
  cursor: threadCursor.optional(),
  order: z
    .enum(['oldest', 'newest'])
    .default('oldest')
    .describe('The end of the thread at which paging starts. Each page lists its turns oldest first.'),
});
export type ThreadQuery = z.infer<typeof threadQuery>;

export const threadPage = z.object({ turns: z.array(turn), nextCursor: z.string().nullable() });
export type ThreadPage = z.infer<typeof threadPage>;

export const sessionRequest = z.strictObject({
  definition: definitionName,
  input: boundedObject(LIMITS.sessionInputBytes).nullish(),
  thread: identifier.nullish().describe('By default, a new one.'),
  expiresIn: z.string().nullish().describe('Such as 30m. By default 1h.'),
});
export type SessionRequest = z.infer<typeof sessionRequest>;

export const session = z.object({ token: z.string(), thread: z.string(), expiresAt: z.string() });
export type Session = z.infer<typeof session>;

const ofThread = { definition: z.string(), thread: z.string() };
/** A session sees a thread only if it could send a message to it. */
const guest = z.object({ actor, input: jsonObject });

export const threadRequests = {
  /** Refuses as a message to the thread would be refused, and stores nothing. */
  check_session: { request: z.object({ ...ofThread, guest }), reply: z.object({}) },
  read_thread: { request: threadQuery.extend({ ...ofThread, guest: guest.optional() }), reply: threadPage },
  /** The run that a message from a chat page has started, or would start. */
  find_turn: {
    request: z.object({ definition: z.string(), intentId: z.string() }),
    reply: z.object({ runId: z.string() }),
  },
  read_turn: {
    request: z.object({ ...ofThread, runId: z.string(), guest: guest.optional() }),
    reply: z.object({
      turn,
      /** The step whose text may be shown while the model writes it. */
      liveStep: z.int().nullable(),
      /** Whether more is to come without anyone having to act. */
      isMoving: z.boolean(),
    }),
  },
} as const;
