// What is left where events were deleted, and the events of the erasure that deleted them.
import { z } from 'zod';
import { decimal } from '../definition.ts';
import { assignment } from '../rollout.ts';
import { endStatus } from '../run.ts';
import { verdictResult } from '../verdict.ts';
import { envelope, eventBody, storedEvent, timestamp } from './envelope.ts';

const streamEnvelope = envelope.extend({ stream: z.string() });

/** What a run has added to one figure of usage, on one day. `name` is a status, or a business outcome's. */
export const usageShare = z.tuple([
  z.string().describe('day'),
  z.enum(['runs', 'tokens', 'usd', 'unpriced', 'denials', 'requested', 'closed', 'outcome']),
  z.string().describe('name'),
  z.number().describe('count'),
  z.string().describe('sum'),
]);
export type UsageShare = z.infer<typeof usageShare>;

const receiptCall = z.object({
  tool: z.string(),
  /** The last one. */
  verdict: verdictResult,
  /** Staff only: a customer who confirmed the call is not named. */
  approvers: z.array(z.string()).optional(),
  amounts: z.array(z.object({ budget: z.string(), amount: decimal })).optional(),
  ok: z.boolean().optional(),
});
export type ReceiptCall = z.infer<typeof receiptCall>;

/** The last event of an erased run, and then its only one. Its `prev` is the hash of the run's last event. */
const receiptBody = eventBody('run_erased', {
  erasureId: z.string(),
  definition: z.string(),
  version: z.int().positive(),
  startedAt: timestamp,
  endedAt: timestamp,
  status: endStatus,
  tokens: z.number(),
  usd: z.number().nullable(),
  calls: z.array(receiptCall),
  usage: z.array(usageShare),
  /** Lets the run go on counting in its rollout. `at` is in milliseconds. */
  rollout: assignment
    .extend({ outcomes: z.array(z.object({ name: z.string(), at: z.number() })) })
    .optional(),
  /** The turn before it in its conversation, whose calls later rules must still see. */
  after: z.string().optional(),
});
export type ReceiptBody = z.infer<typeof receiptBody>;
export const runReceipt = storedEvent(receiptBody, streamEnvelope.extend({ runId: z.string() }));
export type RunReceipt = z.infer<typeof runReceipt>;

/** In any other stream: the events before this one are deleted, and the fold starts anew. */
export const streamErased = storedEvent(
  eventBody('stream_erased', { erasureId: z.string() }),
  streamEnvelope,
);
export type StreamErased = z.infer<typeof streamErased>;

/** Every stored event begins with its type, so these two need no parsing. */
export function isReceipt(json: string): boolean {
  return json.startsWith('{"type":"run_erased"');
}

export function isStreamErased(json: string): boolean {
  return json.startsWith('{"type":"stream_erased"');
}

/** A run that an erasure must leave until a person has acted. */
export const heldBack = z.object({ runId: z.string(), reason: z.string() });
export type HeldBack = z.infer<typeof heldBack>;

const runIds = z.array(z.string());

/** Of an `erasure-<erasureId>` stream. None names the person. */
export const erasureEventBody = z.discriminatedUnion('type', [
  eventBody('erasure_requested', {
    by: z.string(),
    reason: z.string().optional(),
    runIds,
    /** The runs are only too old, so the later turns of their threads stay. */
    expired: z.literal(true).optional(),
  }),
  eventBody('erasure_widened', { runIds }),
  eventBody('erasure_waiting', { waiting: z.array(heldBack) }),
  /** These runs have their receipts. The other fields list what they lead to, which must be known once they are gone. */
  eventBody('erasure_marked', {
    runIds,
    streams: z.array(z.string()),
    contents: z.array(z.string()),
    /** The runs that these came from, and which the erasure does not cover. */
    origins: runIds,
    /** One of them was stored before names were keyed. */
    plainNames: z.literal(true).optional(),
  }),
  /** The events of the marked runs are deleted. */
  eventBody('erasure_removed', {}),
  /** So are their large values, and the copies in projections and on the bus. */
  eventBody('erasure_purged', { unfreed: z.array(z.string()) }),
  eventBody('erasure_ended', { remaining: z.array(z.string()) }),
]);
export type ErasureEventBody = z.infer<typeof erasureEventBody>;
export const erasureEvent = storedEvent(erasureEventBody, streamEnvelope);
export type ErasureEvent = z.infer<typeof erasureEvent>;
