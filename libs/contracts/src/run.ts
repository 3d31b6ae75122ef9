import { z } from 'zod';
import { attachmentList } from './attachment.ts';
import { definitionName, loopLimits } from './definition.ts';
import { tainted } from './grounding.ts';
import { sha256 } from './hash.ts';
import { holdsInfinity, json, jsonObject, nestsDeeperThan, type Json, type JsonObject } from './json.ts';
import { LIMITS } from './limits.ts';

export const identifier = z.string().min(1).max(LIMITS.idLength);

function representable<Value extends Json>(schema: z.ZodType<Value>): z.ZodType<Value> {
  return schema
    .refine((value) => !nestsDeeperThan(value, LIMITS.nesting), {
      error: `nests deeper than the limit of ${LIMITS.nesting} levels`,
      abort: true,
    })
    .refine((value) => !holdsInfinity(value), 'holds a number that is too large to represent');
}

/** Any value that the log can hold as it is. */
export const boundedJson = representable(json);

/** An object that a user sends, within the limits on size and depth. */
export function boundedObject(bytes: number): z.ZodType<JsonObject> {
  return representable(jsonObject).refine(
    (value) => Buffer.byteLength(JSON.stringify(value)) <= bytes,
    `is larger than the limit of ${bytes} bytes`,
  );
}

export const intent = z.strictObject({
  definition: definitionName,
  intent: z.string().min(1, 'must not be empty').max(LIMITS.intentBytes),
  input: boundedObject(LIMITS.intentBytes).nullish(),
  attachments: attachmentList.nullish(),
  id: identifier.nullish(),
  thread: identifier.nullish(),
  onBehalfOf: identifier.nullish(),
  metadata: boundedObject(LIMITS.metadataBytes).nullish(),
});
export type Intent = z.infer<typeof intent>;

/** A call that was rejected, left to expire or left in doubt, and so is not simply made or asked about again. */
export const precedent = z.object({
  tool: z.string(),
  /** The hash of its arguments as they were judged. */
  judged: z.string(),
  /** The hash of those proposed, where a code tool's schema changed them. */
  proposed: z.string().optional(),
  fate: z.enum(['rejected', 'expired', 'unknown']),
  note: z.string().optional(),
});
export type Precedent = z.infer<typeof precedent>;

/** The call that a child run answers. A child of a run without a parent has `depth` 1. */
export const parent = z.object({
  runId: z.string(),
  callId: z.string(),
  depth: z.int().positive(),
  /** The call's own, from which the child's are derived. */
  idempotencyKey: z.string().optional(),
  precedents: z.array(precedent).optional(),
  tainted,
  /** Set where the first ancestor is an outside agent's call, or a message in a chat session. */
  via: z.enum(['mcp', 'chat']).optional(),
});
export type Parent = z.infer<typeof parent>;

/** The run that a fork goes on from, and the event that was asked for. */
export const forkedFrom = z.object({ runId: z.string(), seq: z.int().nonnegative() });

export const allowance = loopLimits.pick({ maxTokens: true, maxUsd: true, timeoutMs: true });
export type Allowance = z.infer<typeof allowance>;

export const RUN_ID = /^[0-9a-f]{24}$/;

/** Derived, so that every resend of an intent meets the same stream. */
export function runIdOf(definition: string, intentId: string): string {
  return sha256(`${definition}\n${intentId.toWellFormed()}`).slice(0, 24);
}

export const endStatus = z.enum(['completed', 'stopped', 'handed_off', 'failed', 'cancelled']);
export type EndStatus = z.infer<typeof endStatus>;

export const runStatus = z.enum(['running', 'waiting', ...endStatus.options]);
export type RunStatus = z.infer<typeof runStatus>;

export function hasEnded(status: RunStatus): status is EndStatus {
  return status !== 'running' && status !== 'waiting';
}

export const fault = z.enum(['agent', 'model', 'tool', 'policy', 'runtime']);
export type Fault = z.infer<typeof fault>;

export const waitingFor = z.enum(['approval', 'halt', 'event', 'time']);
export type WaitingFor = z.infer<typeof waitingFor>;

export const pendingCall = z.object({ callId: z.string(), tool: z.string() });

/** A call of a `wait` tool that has no result yet. One that waits only for time has no `event` and `key`. */
export const openWait = pendingCall.extend({
  event: z.string().optional(),
  key: z.string().optional(),
  until: z.string(),
});
export type OpenWait = z.infer<typeof openWait>;

/** The pending call whose result started a turn. `depth` counts such turns since the user's message. */
export const resultOf = pendingCall.extend({
  runId: z.string(),
  depth: z.int().positive(),
  tainted,
  via: parent.shape.via,
});
export type ResultOf = z.infer<typeof resultOf>;

/** A call that an earlier turn left pending, as a later turn found it at its start. */
export const earlierCall = pendingCall.extend({
  runId: z.string(),
  /** The start of its arguments, as JSON. */
  args: z.string(),
  /** Of its arguments as they were proposed, and as they were judged. */
  hashes: z.array(z.string()),
  /** How it has come out, if it is no longer pending. */
  ended: z.enum(['ok', 'failed', 'denied', 'unknown', 'withdrawn']).optional(),
});
export type EarlierCall = z.infer<typeof earlierCall>;

export const blocker = z.object({
  kind: z.enum(['thread', 'concurrency', 'budget', 'worker', 'model', 'tool']),
  detail: z.string(),
});
export type Blocker = z.infer<typeof blocker>;

export const summary = z.object({
  runId: z.string(),
  intentId: z.string(),
  definition: z.string(),
  definitionVersion: z.int(),
  /** The start of the intent's text. */
  title: z.string(),
  requester: z.string(),
  parentRunId: z.string().nullable(),
  forkedFrom: forkedFrom.nullable().default(null),
  thread: z.string().nullable(),
  metadata: jsonObject,
  status: runStatus,
  waitingFor: waitingFor.nullable(),
  /** Of a run that has ended: the calls that go on in the background. Absent if there are none. */
  pending: z.array(pendingCall).optional(),
  /** Absent if there are none. */
  waits: z.array(openWait).optional(),
  resultOf: resultOf.optional(),
  /** The run whose writes this one undoes. */
  undoOf: z.string().optional(),
  /** The latest run that was started to undo this one. Its status says how far it got. */
  undoneBy: z.string().optional(),
  /** The run that this one goes on from. */
  retryOf: z.string().optional(),
  retriedBy: z.string().optional(),
  /** Why a run that is `running` does not move. It is worked out when someone asks, and is not in the log. */
  blockedBy: blocker.nullable().default(null),
  outcome: z.string().nullable(),
  output: json,
  unmet: z.array(z.string()),
  fault: fault.nullable(),
  tokens: z.int(),
  /** Null once any model call had no known price. */
  usd: z.number().nullable(),
  /** Present once `tokens` and `usd` include a child run's: what this run's own model calls came to. */
  own: z.object({ tokens: z.int(), usd: z.number().nullable() }).optional(),
  startedAt: z.string(),
  endedAt: z.string().nullable(),
});
export type Summary = z.infer<typeof summary>;

export const pageSize = z.coerce.number().int().min(1).max(LIMITS.pageItems);

const dateOrTime = z.union([z.iso.datetime({ offset: true }), z.iso.date()], {
  error: 'expected an ISO 8601 date or time',
});

/** The figures of usage, each of which counts something of a run on some days. */
export const usageFigure = z.enum(['runs', 'cost', 'denials', 'approvals', 'outcomes']);
export type UsageFigure = z.infer<typeof usageFigure>;

export const runQuery = z.strictObject({
  q: z
    .string()
    .max(LIMITS.searchLength)
    .optional()
    .describe('Words that a run must all hold. No character has a special meaning.'),
  definition: z.string().optional(),
  version: z.coerce.number().int().positive().optional(),
  status: runStatus.optional(),
  fault: fault.optional(),
  thread: z.string().optional(),
  intentId: z.string().optional(),
  requester: z.string().optional(),
  tool: identifier.optional().describe('A tool that the run called, or tried to call.'),
  denied: z
    .union([z.boolean(), z.stringbool()], { error: 'expected true or false' })
    .optional()
    .describe('Whether the guard denied one of its calls.'),
  outcome: identifier.optional().describe('The name of a business outcome that it has.'),
  counted: usageFigure
    .optional()
    .describe('The runs that this figure of usage counts on the days from `since` to `until`.'),
  since: dateOrTime.optional(),
  until: dateOrTime.optional().describe('A date includes the whole of that day, in UTC.'),
  endedSince: dateOrTime.optional(),
  limit: pageSize.default(50),
  cursor: z.string().optional(),
});
export type RunQuery = z.infer<typeof runQuery>;

/** What one run adds to a figure: tokens and dollars, denials, approvals and their milliseconds, or outcomes and their value. */
export const runShare = z.object({ count: z.number(), sum: z.number() });
export type RunShare = z.infer<typeof runShare>;

export const runPage = z.object({
  runs: z.array(summary),
  nextCursor: z.string().nullable(),
  /** How many runs match, on all pages together. */
  total: z.int(),
  /** Only with `counted`. By run id. */
  shares: z.record(z.string(), runShare).optional(),
});
export type RunPage = z.infer<typeof runPage>;
