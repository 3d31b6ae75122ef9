// Every request that the ledger answers, by name.
import { z } from 'zod';
import { role, withinDefinitions } from './access.ts';
import { approval, approvalDecision, approvalDetails, approvalPage, approvalQuery } from './approval.ts';
import { budgetPage, budgetPageQuery } from './budget.ts';
import {
  claimCall,
  claimModel,
  giveUp,
  recordAnswer,
  recordCheckedAnswer,
  recordCompaction,
  recordOutcome,
  recordRead,
  recordVerdicts,
  retake,
} from './commands.ts';
import { actor, halt, haltSpec, keyDetails, keyGrant, keyInfo } from './control.ts';
import { bundle, definitionVersion } from './definition.ts';
import { erasureRequests } from './erasure.ts';
import { refusal } from './errors.ts';
import { runEvent } from './events/run.ts';
import { sealEvent } from './events/seal.ts';
import { forkRequest } from './fork.ts';
import { jsonObject } from './json.ts';
import { mcpAnswer, mcpCall } from './mcp-call.ts';
import { keptNote, notePage, noteQuery } from './memory.ts';
import { attachedOutcome, outcomeReport } from './outcome.ts';
import {
  entryPage,
  entryQuery,
  projectionEntry,
  projectionStatus,
  rebuild,
  rebuildRequest,
} from './projection.ts';
import { definitionInfo, published, refusedEdit, retired } from './published.ts';
import { replay } from './replay.ts';
import { identifier, intent, runPage, runQuery, runStatus, summary } from './run.ts';
import { trafficShare } from './rollout.ts';
import { rolloutRequests } from './rollout-requests.ts';
import { signalRequests } from './signal.ts';
import { channelStatus } from './outbox.ts';
import { listing, listOrder, triggerStatus } from './trigger.ts';
import { undoRequest } from './undo.ts';
import { usageQuery, versionUsage } from './usage.ts';
import { threadRequests } from './thread.ts';
import { commandRun } from './tool.ts';

const ofRun = { runId: z.string() };
/** Set for a caller that is confined to some definitions: the runs of any other do not exist for it. */
const scoped = { within: withinDefinitions };
/** Who asks for an approval. Absent, Belay itself, which sees them all. `admin` says where they hold that scope. */
const viewer = z.object({ actor, admin: z.object(scoped).optional() });
export type Viewer = z.infer<typeof viewer>;
const viewed = { viewer: viewer.optional() };
/** Set for a caller without `approvals:decide`, who can only answer what they are asked to confirm. */
const asCustomer = { onlyConfirm: z.boolean().optional() };
const nothing = z.object({});
const progress = z.object({ status: runStatus });

const claim = z.object({
  tool: z.string(),
  args: jsonObject,
  /** What a code tool is to parse, if not `args`. With `parsed`, it has done so before and `args` are the result. */
  given: jsonObject.optional(),
  parsed: z.boolean().optional(),
  idempotencyKey: z.string(),
  /** Until the deadline. A span, since the executor's clock may differ from the ledger's. */
  remainingMs: z.number(),
  /** An earlier try of this request was granted already. */
  repeated: z.boolean().optional(),
  earlierCommands: z.array(commandRun).optional(),
});
export type Claim = z.infer<typeof claim>;

const workerRequests = {
  claim_model: { request: claimModel.extend(ofRun), reply: progress },
  record_answer: { request: recordAnswer.extend(ofRun), reply: progress },
  record_compaction: { request: recordCompaction.extend(ofRun), reply: progress },
  retake: { request: retake.extend(ofRun), reply: progress },
  record_verdicts: { request: recordVerdicts.extend(ofRun), reply: progress },
  record_checked_answer: { request: recordCheckedAnswer.extend(ofRun), reply: progress },
  claim_call: { request: claimCall.extend(ofRun), reply: claim },
  record_outcome: { request: recordOutcome.extend(ofRun), reply: progress },
  give_up: { request: giveUp.extend(ofRun), reply: progress },
  record_read: { request: recordRead.extend(ofRun), reply: progress },
} as const;

/** With `unlessEnded`, a run that has ended keeps its pending calls. */
const cancelling = { actor, reason: z.string().optional(), unlessEnded: z.boolean().optional() };

const runRequests = {
  /** `call` is for an `mcp_external` definition, which takes nothing else. */
  submit: {
    request: z.object({
      intent: intent.extend({ id: identifier }),
      actor,
      call: mcpCall.optional(),
      traceparent: z.string().optional(),
    }),
    reply: summary,
  },
  read_call: { request: z.object({ ...ofRun, ...scoped, keyId: z.string() }), reply: mcpAnswer },
  cancel: { request: z.object({ ...ofRun, ...scoped, ...cancelling }), reply: summary },
  retry_run: { request: z.object({ ...ofRun, ...scoped, actor }), reply: summary },
  undo_run: { request: undoRequest.extend({ ...ofRun, ...scoped, actor }), reply: summary },
  read_summary: { request: z.object({ ...ofRun, ...scoped }), reply: summary },
  /** A page of events from `from` on. Only the ledger named in `cachedBy` may answer from its cache. */
  read_events: {
    request: z.object({
      ...ofRun,
      ...scoped,
      from: z.int().nonnegative(),
      cachedBy: z.string().optional(),
      /** A page may pass this only to hold one event. */
      mostBytes: z.int().positive().optional(),
    }),
    reply: z.object({
      events: z.array(runEvent),
      lastSeq: z.int(),
      streamBytes: z.int().positive(),
      summary,
    }),
  },
  /** Events that `read_events` has shown to exist and to be the caller's to see. The run is not loaded again. */
  read_more_events: {
    request: z.object({
      ...ofRun,
      from: z.int().nonnegative(),
      limit: z.int().positive(),
      mostBytes: z.int().positive(),
    }),
    reply: z.array(runEvent),
  },
  /** `read_content` in pieces, from 0 on. Access and the hash are checked when the first is read. */
  read_content_chunk: {
    request: z.object({ ...ofRun, ...scoped, hash: z.string(), index: z.int().nonnegative() }),
    reply: z.object({ text: z.string(), last: z.boolean() }),
  },
  /** The JSON text that one of the run's events refers to. */
  read_content: { request: z.object({ ...ofRun, ...scoped, hash: z.string() }), reply: z.string() },
  record_business_outcome: {
    request: z.object({ report: outcomeReport, ...scoped, actor }),
    reply: attachedOutcome,
  },
  read_outbox: { request: nothing, reply: z.array(channelStatus) },
  read_usage: { request: usageQuery.extend(scoped), reply: z.array(versionUsage) },
  seal_run: { request: z.object({ ...ofRun, ...scoped }), reply: sealEvent },
  list_runs: { request: runQuery.extend(scoped), reply: runPage },
  list_approvals: { request: approvalQuery.extend({ ...scoped, ...viewed }), reply: approvalPage },
  read_approval: {
    request: z.object({ approvalId: z.string(), ...scoped, ...viewed, ...asCustomer }),
    reply: approval,
  },
  read_approval_details: {
    request: z.object({ approvalId: z.string(), ...scoped, withLeadUp: z.boolean() }),
    reply: approvalDetails,
  },
  decide_approval: {
    /** `requestId` tells a resend, which succeeds, from a second decision, which is refused. */
    request: z.object({
      approvalId: z.string(),
      ...scoped,
      actor,
      ...asCustomer,
      decision: approvalDecision,
      requestId: z.string().optional(),
    }),
    reply: approval,
  },
} as const;

const adminRequests = {
  publish: {
    request: z.object({ bundle, actor, traffic: trafficShare.optional(), force: z.boolean().optional() }),
    reply: published,
  },
  retire_definition: { request: z.object({ name: z.string(), actor }), reply: retired },
  read_definition: {
    request: z.object({ name: z.string(), version: z.int().optional() }),
    reply: definitionVersion,
  },
  list_definitions: { request: nothing, reply: z.array(definitionInfo) },
  read_refused_edit: { request: nothing, reply: refusedEdit.nullable() },
  list_budgets: { request: budgetPageQuery, reply: budgetPage },
  authenticate: {
    request: z.object({ keyHash: z.string() }),
    reply: keyInfo.extend({ heldRoles: z.array(role).optional() }).nullable(),
  },
  /** The published roles among `roles`. Null if the sign-in has been ended. */
  authenticate_person: {
    request: z.object({ roles: z.array(z.string()), signInId: z.string().optional() }),
    reply: z.array(role).nullable(),
  },
  sign_out: {
    request: z.object({ signInId: z.string(), expiresAt: z.iso.datetime(), actor }),
    reply: nothing,
  },
  list_roles: { request: nothing, reply: z.array(role) },
  /** With `numbered`, a name that is taken gets a number instead of a refusal. */
  create_key: {
    request: z.object({ grant: keyGrant, keyHash: z.string(), actor, numbered: z.boolean().optional() }),
    reply: keyInfo,
  },
  read_key: { request: z.object({ keyId: z.string() }), reply: keyDetails },
  rotate_key: { request: z.object({ keyId: z.string(), keyHash: z.string(), actor }), reply: keyInfo },
  revoke_key: { request: z.object({ keyId: z.string(), actor }), reply: keyDetails },
  /** Of the secrets that work now. */
  list_key_hashes: { request: nothing, reply: z.array(z.string()) },
  list_notes: { request: noteQuery.extend({ definition: z.string() }), reply: notePage },
  delete_note: {
    request: z.object({ definition: z.string(), key: z.string().optional(), id: z.string(), actor }),
    reply: keptNote,
  },
  list_keys: { request: nothing, reply: z.array(keyInfo) },
  place_halt: { request: z.object({ halt: haltSpec, actor }), reply: halt },
  lift_halt: { request: z.object({ haltId: z.string(), actor }), reply: halt },
  list_halts: { request: nothing, reply: z.array(halt) },
  /** What keeps the ledger from working. Empty if it is ready. */
  read_problems: { request: nothing, reply: z.array(z.string()) },
} as const;

const projectionRequests = {
  list_projections: { request: nothing, reply: z.array(projectionStatus) },
  list_entries: { request: entryQuery.extend({ name: z.string() }), reply: entryPage },
  read_entry: { request: z.object({ name: z.string(), key: z.string() }), reply: projectionEntry },
  /** Answers at once. A resend starts the same work over. */
  start_rebuild: { request: rebuildRequest, reply: rebuild },
  read_rebuild: { request: z.object({ rebuildId: z.string() }), reply: rebuild },
} as const;

/** What a ledger without the role `projector` asks one that has it. */
const lookupRequests = {
  find_approval: { request: z.object({ approvalId: z.string(), ...viewed }), reply: approval.nullable() },
  find_runs_with_ref: { request: z.object({ ref: z.string() }), reply: z.array(z.string()) },
  find_memory_keys: {
    request: z.object({ definition: z.string(), after: z.string(), limit: z.int().positive().max(1000) }),
    reply: z.array(z.string()),
  },
  find_seals: { request: z.object({ stream: z.string() }), reply: z.array(z.int()) },
} as const;

const triggerRequests = {
  list_triggers: { request: z.object({ name: z.string() }), reply: z.array(triggerStatus) },
  take_list: { request: z.object({ firingId: z.string(), takeId: z.string() }), reply: listOrder },
  record_list: { request: z.object({ firingId: z.string(), listing }), reply: nothing },
} as const;

const evidenceRequests = {
  replay_run: { request: z.object({ ...ofRun, ...scoped }), reply: replay },
  read_prompt: {
    request: z.object({
      ...ofRun,
      ...scoped,
      step: z.int().positive(),
      attempt: z.int().positive().optional(),
    }),
    reply: jsonObject,
  },
  /** Without `anyVersion`, only the definition's latest will do. */
  fork_run: {
    request: z.object({
      ...ofRun,
      ...scoped,
      actor,
      anyVersion: z.boolean(),
      fork: forkRequest.extend({ id: identifier }),
    }),
    reply: summary,
  },
} as const;

export const LEDGER_API = {
  ...workerRequests,
  ...runRequests,
  ...adminRequests,
  ...projectionRequests,
  ...lookupRequests,
  ...evidenceRequests,
  ...triggerRequests,
  ...threadRequests,
  ...erasureRequests,
  ...signalRequests,
  ...rolloutRequests,
} as const;
export type RequestName = keyof typeof LEDGER_API;
export type RequestOf<Name extends RequestName> = z.infer<(typeof LEDGER_API)[Name]['request']>;
export type ReplyOf<Name extends RequestName> = z.infer<(typeof LEDGER_API)[Name]['reply']>;

export const ledgerReply = z.discriminatedUnion('ok', [
  // JSON leaves out a value that is undefined.
  z.object({ ok: z.literal(true), value: z.unknown().optional() }),
  z.object({ ok: z.literal(false), refusal }),
]);
export type LedgerReply = z.infer<typeof ledgerReply>;
