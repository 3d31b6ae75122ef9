// The events of streams that runs share.
import { z } from 'zod';
import { account, role } from '../access.ts';
import { alertSpec } from '../alert.ts';
import { halt, keyGrant } from '../control.ts';
import { budgetSpec, decimal, definition } from '../definition.ts';
import { tainted } from '../grounding.ts';
import { assignment, measure, trafficShare } from '../rollout.ts';
import { envelope, eventBody, storedEvent, timestamp } from './envelope.ts';

const streamEnvelope = envelope.extend({ stream: z.string() });
const by = z.string();
const ofVersion = { name: z.string(), version: z.int().positive(), by };

const rolledBack = eventBody('version_rolled_back', {
  ...ofVersion,
  /** The live version from now on. */
  to: z.int().positive(),
  reason: z.string().optional(),
  /** Set where Belay rolled it back by itself. */
  evidence: z.array(measure).optional(),
});
export const rollbackEvent = storedEvent(rolledBack, streamEnvelope);

export const definitionEventBody = z.discriminatedUnion('type', [
  eventBody('definition_published', {
    name: z.string(),
    version: z.int().positive(),
    definitionHash: z.string(),
    by,
    /** It does not become the live version. `rollout_started` follows in the same append. */
    candidate: z.literal(true).optional(),
    /** A `Definition`, or empty where it is kept by reference. */
    content: z.union([definition, z.strictObject({})]),
  }),
  /** It takes no new runs, and its triggers stop, until another version is published. */
  eventBody('definition_retired', { name: z.string(), by }),
  eventBody('rollout_started', { ...ofVersion, baseline: z.int().positive(), traffic: trafficShare }),
  eventBody('rollout_adjusted', { ...ofVersion, traffic: trafficShare }),
  eventBody('rollout_promoted', ofVersion),
  rolledBack,
]);
export type DefinitionEventBody = z.infer<typeof definitionEventBody>;
export const definitionEvent = storedEvent(definitionEventBody, streamEnvelope);
export type DefinitionEvent = z.infer<typeof definitionEvent>;
export type RollbackEvent = z.infer<typeof rollbackEvent>;

/** An `entry` is a run's id, with its ticket where a run may queue more than once. */
export const queueEventBody = z.discriminatedUnion('type', [
  eventBody('queue_joined', { entry: z.string() }),
  eventBody('queue_left', { entry: z.string(), hadTurn: z.boolean() }),
  /** The hash of what `thread.key` came to for the first run. */
  eventBody('thread_bound', { keyHash: z.string() }),
  /** `owner` is a key's id, or the name of a part of Belay. */
  eventBody('thread_claimed', { owner: z.string() }),
  /** `definition` is the thread's own agent, or one that its runs start as children. */
  eventBody('thread_assigned', { definition: z.string(), rollout: assignment }),
]);
export type QueueEventBody = z.infer<typeof queueEventBody>;
export const queueEvent = storedEvent(queueEventBody, streamEnvelope);
export type QueueEvent = z.infer<typeof queueEvent>;

/** The last one names the run that holds the review for all MCP calls of one signature. */
export const reviewEvent = storedEvent(eventBody('review_held', { runId: z.string() }), streamEnvelope);
export type ReviewEvent = z.infer<typeof reviewEvent>;

export const budgetEventBody = z.discriminatedUnion('type', [
  eventBody('budget_held', {
    holdId: z.int().nonnegative(),
    budget: z.string(),
    key: z.string(),
    window: z.string(),
    amount: decimal,
    runId: z.string(),
    /** What in the run it is for. Asking again for the same gives the same hold. */
    purpose: z.string(),
  }),
  /** The hold of `held` is over, and `spent` stays used in its place. */
  eventBody('budget_settled', {
    holdId: z.int().nonnegative(),
    held: decimal,
    spent: decimal,
    /** What an undone call had spent. */
    returned: decimal.optional(),
  }),
]);
export type BudgetEventBody = z.infer<typeof budgetEventBody>;
export const budgetEvent = storedEvent(budgetEventBody, streamEnvelope);
export type BudgetEvent = z.infer<typeof budgetEvent>;

const secret = { keyId: z.string(), keyHash: z.string(), issuedTo: account.optional() };

export const controlEventBody = z.discriminatedUnion('type', [
  eventBody('key_created', { ...keyGrant.shape, ...secret, by }),
  eventBody('key_rotated', { ...secret, by }),
  eventBody('key_revoked', { keyId: z.string(), by }),
  /** The cookie of this sign-in opens nothing, though it would last until `expiresAt`. */
  eventBody('signed_out', { signInId: z.string(), expiresAt: timestamp, by }),
  eventBody('halt_placed', halt.omit({ at: true }).shape),
  eventBody('halt_lifted', { haltId: z.string(), by }),
  eventBody('settings_published', {
    settingsHash: z.string(),
    budgets: z.array(budgetSpec),
    alerts: z.array(alertSpec),
    roles: z.array(role).optional(),
    by,
  }),
]);
export type ControlEventBody = z.infer<typeof controlEventBody>;
export const controlEvent = storedEvent(controlEventBody, streamEnvelope);
export type ControlEvent = z.infer<typeof controlEvent>;

export const contentEventBody = eventBody('content_chunk', { text: z.string(), last: z.boolean() });
export type ContentEventBody = z.infer<typeof contentEventBody>;
export const contentEvent = storedEvent(contentEventBody, streamEnvelope);

/** The stream `store`. A copy of a store keeps it, and so stays the same store. */
export const storeEventBody = z.discriminatedUnion('type', [
  eventBody('store_created', { storeId: z.string() }),
  /** `hasPlainNames` if the store was in use before it had a naming key. */
  eventBody('naming_key_set', { namingKeyId: z.string(), hasPlainNames: z.boolean() }),
]);
export type StoreEventBody = z.infer<typeof storeEventBody>;
export const storeEvent = storedEvent(storeEventBody, streamEnvelope);
export type StoreEvent = z.infer<typeof storeEvent>;

/** The stream `copy`, in a store that was filled from another or copied to one. It says whether a ledger may start. */
export const copyEventBody = z.discriminatedUnion('type', [
  eventBody('copy_started', {}),
  eventBody('copy_finished', { records: z.int().nonnegative() }),
  eventBody('store_moved', {}),
  eventBody('store_reopened', {}),
]);
export const copyEvent = storedEvent(copyEventBody, streamEnvelope);
export type CopyEvent = z.infer<typeof copyEvent>;

/** How far one channel of the outbox has got, and which ledger may go on until `leaseUntil`. */
export const outboxEventBody = eventBody('outbox_moved', {
  holder: z.string(),
  leaseUntil: timestamp,
  position: z.string().nullable(),
  /** The hash of the last event delivered. It finds the place again in a copy, whose positions differ. */
  lastHash: z.string().nullable(),
  /** Names the receiver's memory. Another name means that it has forgotten what it was sent. */
  epoch: z.string().nullable(),
});
export type OutboxEventBody = z.infer<typeof outboxEventBody>;
export const outboxEvent = storedEvent(outboxEventBody, streamEnvelope);
export type OutboxEvent = z.infer<typeof outboxEvent>;

export const memoryEventBody = z.discriminatedUnion('type', [
  /** The oldest notes beyond `maxItems` go with it. */
  eventBody('note_kept', {
    id: z.string(),
    text: z.string(),
    runId: z.string(),
    expiresAt: timestamp.nullable(),
    maxItems: z.int().positive(),
    /** When it was first kept, where it is kept again after an erasure. */
    keptAt: timestamp.optional(),
    tainted,
  }),
  eventBody('note_forgotten', { id: z.string(), runId: z.string() }),
  eventBody('note_deleted', { id: z.string(), by }),
]);
export type MemoryEventBody = z.infer<typeof memoryEventBody>;
export const memoryEvent = storedEvent(memoryEventBody, streamEnvelope);
export type MemoryEvent = z.infer<typeof memoryEvent>;

/** The only event of an `outcome-<hash of id>` stream. */
export const outcomeClaimBody = eventBody('outcome_claimed', {
  id: z.string(),
  runId: z.string(),
  reportHash: z.string(),
});
export type OutcomeClaimBody = z.infer<typeof outcomeClaimBody>;
export const outcomeClaim = storedEvent(outcomeClaimBody, streamEnvelope);
export type OutcomeClaim = z.infer<typeof outcomeClaim>;

/** The stream `key-use`. It is apart from `control`, each of whose events wakes every ledger and event stream. */
export const keyUseEvent = storedEvent(eventBody('key_used', { keyId: z.string() }), streamEnvelope);
export type KeyUseEvent = z.infer<typeof keyUseEvent>;
