// The events of a `run-<runId>` stream. meanings.ts says what each one means.
import { z } from 'zod';
import { attribution } from '../access.ts';
import { reviewers } from '../approval.ts';
import { attached } from '../attachment.ts';
import { hold } from '../budget.ts';
import { inheritance } from '../fork.ts';
import { describeIssues } from '../errors.ts';
import { tainted, valueSources } from '../grounding.ts';
import { isJsonObject, json, jsonObject } from '../json.ts';
import { compaction } from '../model.ts';
import { note } from '../memory.ts';
import { businessOutcome } from '../outcome.ts';
import {
  allowance,
  earlierCall,
  endStatus,
  fault,
  forkedFrom,
  parent,
  pendingCall,
  precedent,
  resultOf,
  waitingFor,
} from '../run.ts';
import { assignment } from '../rollout.ts';
import { undoTerms } from '../undo.ts';
import { overruledBy, runsSeen, verdictResult } from '../verdict.ts';
import { approving } from './approving.ts';
import { envelope, eventBody, storedEvent, timestamp } from './envelope.ts';
import { pending } from './pending.ts';
import { planning } from './planning.ts';
import { sequels } from './sequel.ts';
import { undoing } from './undoing.ts';
import { waiting } from './waits.ts';

const attempt = z.int().positive();
const call = { callId: z.string(), tool: z.string() };

const read = { args: jsonObject, ok: z.boolean(), result: json.optional(), error: z.string().optional() };

const lifecycle = [
  eventBody('run_started', {
    definition: z.string(),
    definitionHash: z.string(),
    requester: z.string(),
    ...attribution.shape,
    intentId: z.string(),
    /** Tells a resend of the intent from another intent with the same id. */
    intentHash: z.string(),
    thread: z.string().nullable(),
    metadata: jsonObject,
    parent: parent.optional(),
    /** Tighter limits than the definition's, from what the parent has left. */
    allowance: allowance.optional(),
    /** What `memory.key` came to. */
    memoryKey: z.string().optional(),
    /** What `privacy.subject` came to. */
    subject: z.string().optional(),
    /** The trace that the run belongs to, where tracing is on. */
    traceparent: z.string().optional(),
    forkedFrom: forkedFrom.optional(),
    undoOf: z.string().optional(),
    undo: undoTerms.optional(),
    retryOf: z.string().optional(),
    /** Set where the run counts in a rollout. */
    rollout: assignment.optional(),
    /** The entry of belay.yaml that a fork uses in place of `model.use` and the routes. */
    use: z.string().optional(),
    /** Set for a fork that is not live, and for its child runs. */
    reviewWrites: z.literal(true).optional(),
    /** Set where the intent is a pending call's result, and not the user's words. */
    resultOf: resultOf.optional(),
    /** Those of that call's run, since both answer one message. */
    precedents: z.array(precedent).optional(),
    /** The signals that have answered the run which this one goes on from. */
    signalIds: z.array(z.string()).optional(),
  }),
  eventBody('user_intent', { intent: z.string(), input: jsonObject, ...attached }),
  eventBody('history_inherited', inheritance.shape),
  eventBody('turn_started', {
    after: z.string().nullable(),
    wholeThread: z.literal(true).optional(),
    earlierDoubt: z.literal(true).optional(),
    tainted,
    pending: z.array(earlierCall).optional(),
  }),
  eventBody('slot_taken', { ticket: z.int().nonnegative() }),
  eventBody('work_retaken', { taskId: z.string(), takeId: z.string() }),
  eventBody('business_outcome', { ...businessOutcome.shape, by: z.string() }),
  eventBody('run_parked', { haltId: z.string(), reason: z.string() }),
  eventBody('run_unparked', {}),
  eventBody('run_waiting', { waitingFor, parentRunId: z.string().optional() }),
  eventBody('run_resumed', {}),
  eventBody('run_ended', {
    status: endStatus,
    outcome: z.string(),
    output: json,
    unmet: z.array(z.string()),
    fault: fault.nullable(),
    /** Calls that may or may not have had their effect. */
    unknown: z.array(z.object(call)),
    /** Calls that go on in the background. */
    pending: z.array(pendingCall).optional(),
  }),
] as const;

const surroundings = [
  eventBody('source_read', {
    name: z.string(),
    tool: z.string(),
    ...read,
    shown: json.optional(),
    unchanged: z.literal(true).optional(),
  }),
  eventBody('read_failed', {
    purpose: z.enum(['context', 'lookup', 'verify']),
    name: z.string(),
    tool: z.string(),
    attempt,
    error: z.string(),
    retryAt: timestamp,
  }),
  eventBody('memory_loaded', { notes: z.array(note) }),
  eventBody('context_loaded', { sources: z.array(z.string()), missing: z.array(z.string()).optional() }),
  eventBody('context_compacted', compaction.shape),
  eventBody('stage_started', { stage: z.string(), skill: z.string().nullable() }),
  eventBody('stage_skipped', { stage: z.string(), when: z.string() }),
  eventBody('verification', {
    name: z.string(),
    step: z.int().nonnegative(),
    passed: z.boolean(),
    skipped: z.literal(true).optional(),
    tool: z.string().optional(),
    args: jsonObject.optional(),
    result: json.optional(),
    shown: json.optional(),
    error: z.string().optional(),
  }),
  eventBody('correction_sent', { unmet: z.array(z.string()), text: z.string() }),
] as const;

const calling = [
  eventBody('mcp_tool_call', { ...call, args: jsonObject }),
  eventBody('mcp_call_merged', { ...call, into: z.string() }),
  eventBody('lookup_requested', { ...call, name: z.string() }),
  eventBody('tool_read', {
    ...call,
    purpose: z.enum(['lookup', 'reconcile']),
    name: z.string(),
    ...read,
  }),
  eventBody('permission_check', {
    ...call,
    result: verdictResult,
    ...reviewers.shape,
    reason: z.string(),
    rule: z.string().optional(),
    /** The policy that holds what decided, if the agent's own file does not. */
    policy: z.string().optional(),
    /** The values that the rules and amounts read. */
    saw: jsonObject.optional(),
    sources: valueSources,
    /** The arguments as judged, where they are not those proposed. */
    args: jsonObject.optional(),
    /** The guard's time, from which `now` was computed. */
    judgedAt: timestamp,
    /** The `seq` of the last event that the guard had seen. */
    judgedOn: z.int().nonnegative().optional(),
    runsSeen: runsSeen.optional(),
    holds: z.array(hold).optional(),
    guardVersion: z.int().positive().optional(),
    overruledBy: overruledBy.optional(),
    /** The budget that denied the call. */
    exhausted: z.string().optional(),
    /** What was denied is an approver's edit, so the call goes back to review as it was before. */
    undoesEdit: z.literal(true).optional(),
  }),
  ...approving,
  eventBody('grant_lapsed', call),
  eventBody('tool_called', {
    ...call,
    args: jsonObject,
    attempt,
    claimant: z.string(),
    deadline: timestamp,
    /** Absent where the key follows from `callId`. */
    idempotencyKey: z.string().optional(),
    childRunId: z.string().optional(),
  }),
  eventBody('arguments_parsed', { ...call, attempt, given: jsonObject, args: jsonObject }),
  eventBody('child_waiting', {
    ...call,
    waitingFor: waitingFor.nullable(),
    confirm: z.literal(true).optional(),
  }),
  eventBody('tool_attempt_failed', {
    ...call,
    attempt,
    error: z.string(),
    effect: z.enum(['none', 'unknown']),
    withheld: json.optional(),
    /** The executor never reported, so the tool may have crashed it. */
    missed: z.literal(true).optional(),
    /** Until when a write of the call's child run may still land. */
    settlesAt: timestamp.optional(),
    retryAt: timestamp.optional(),
  }),
  eventBody('tool_uncertain', { ...call, reason: z.string(), reconcileAt: timestamp.optional() }),
  eventBody('tool_settling', { ...call, until: timestamp }),
  eventBody('tool_unanswered', { ...call, attempt }),
  eventBody('tool_settled', call),
  eventBody('tool_reconciled', { ...call, happened: z.boolean(), retry: z.boolean() }),
  eventBody('fallback_selected', {
    ...call,
    error: z.string(),
    /** The arguments before the failed tool's defaults and transforms, where those changed them. */
    args: jsonObject.optional(),
  }),
  eventBody('tool_result', {
    ...call,
    ok: z.boolean(),
    result: json.optional(),
    text: z.string().optional(),
    shown: json.optional(),
    ...attached,
    /** The tool has `select`, so the model is not shown the attachments. */
    selected: z.literal(true).optional(),
    error: z.string().optional(),
    /** Why there is no result: the tool failed, or the call never got that far. */
    cause: z.enum(['failed', 'invalid', 'denied', 'abandoned', 'ended', 'withdrawn']).optional(),
    attempt: attempt.optional(),
    ref: z.string().optional(),
    late: z.literal(true).optional(),
    /** The model got an error, though the call may have acted. */
    effect: z.literal('unknown').optional(),
    /** What a child run hands back to its parent. */
    precedents: z.array(precedent).optional(),
    tainted,
    /** Until when a write of the call's child run may still land. */
    settlesAt: timestamp.optional(),
    /** What pays for an attempt that succeeded after it had been ruled out. */
    holds: z.array(hold).optional(),
  }),
  eventBody('effect_repeated', { ...call, attempt }),
] as const;

export const runEventBody = z.discriminatedUnion('type', [
  ...lifecycle,
  ...surroundings,
  ...planning,
  ...calling,
  ...pending,
  ...sequels,
  ...undoing,
  ...waiting,
]);
export type RunEventBody = z.infer<typeof runEventBody>;
export type RunEventType = RunEventBody['type'];
export type BodyOf<Type extends RunEventType> = Extract<RunEventBody, { type: Type }>;

export const runEnvelope = envelope.extend({ runId: z.string(), definitionVersion: z.int().positive() });
export const runEvent = storedEvent(runEventBody, runEnvelope);
export type RunEvent = z.infer<typeof runEvent>;
export type EventOf<Type extends RunEventType> = Extract<RunEvent, { type: Type }>;

export const RUN_EVENT_TYPES: readonly RunEventType[] = runEventBody.options.map(
  ({ shape }) => shape.type.value,
);
const KNOWN_TYPES: ReadonlySet<unknown> = new Set(RUN_EVENT_TYPES);

/** For clients, which must keep working when a newer server adds a type. Of such an event, only the envelope is checked. */
export const receivedRunEvent = z.custom<RunEvent>().superRefine((value, context) => {
  const isNewer = isJsonObject(value) && typeof value.type === 'string' && !KNOWN_TYPES.has(value.type);
  const { error } = isNewer ? runEnvelope.safeParse(value) : runEvent.safeParse(value);
  if (error) context.addIssue({ code: 'custom', message: describeIssues(error) });
});
