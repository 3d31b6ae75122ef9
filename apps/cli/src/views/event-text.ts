// What each event says, in words. The text is not yet safe for a terminal.
import { AWAITED, describeWait } from './wait.ts';
import {
  asText,
  describeAttachment,
  describeSource,
  STAND_IN,
  type AttachmentRef,
  type EventOf,
  type Json,
  type RunEvent,
} from '@belay/contracts';
import type { Tone } from '../terminal/style.ts';
import { formatCost, formatElapsed, formatTime, formatUsd } from './format.ts';

/** Fits a value of any length into the view. */
export type Fit = (text: string) => string;

type Line = string | false | undefined;
type Describers = { [Type in RunEvent['type']]: (event: EventOf<Type>, show: Show) => Line[] };
type Show = (value: Json | undefined) => string;

const DESCRIBERS: Describers = {
  run_started: ({ definition, definitionVersion, requester, onBehalfOf, thread, reviewWrites }, show) => [
    `${definition} v${definitionVersion}, requested by ${show(requester)}` +
      (onBehalfOf === undefined ? '' : ` for ${show(onBehalfOf)} (claimed)`) +
      (thread === null ? '' : `, in thread ${show(thread)}`),
    reviewWrites && 'its writes go to review',
  ],
  user_intent: ({ intent, input, attachments }, show) => [
    show(intent),
    !isEmpty(input) && `input ${show(input)}`,
    ...attached(attachments, show),
  ],
  history_inherited: ({ messages, stage }, show) => [
    `${messages.length} messages after the intent${stage === undefined ? '' : `, in stage ${show(stage)}`}`,
  ],
  turn_started: ({ after }) => [after === null ? 'first in its thread' : `goes on from run ${after}`],
  slot_taken: () => ['one of the places that concurrency allows'],
  work_retaken: () => ['work is handed out again, since no worker had reported on it'],
  sequel_requested: ({ kind, by }, show) => [`${show(by)} asks to ${kind} this run`],
  sequel_started: ({ kind, sequelId }) => [`its ${kind} is run ${sequelId}`],
  sequel_refused: ({ kind, error }, show) => [`its ${kind} could not be started: ${show(error)}`],
  child_undo_requested: ({ childRunId }) => [`an undo of its child run ${childRunId} was asked for`],
  undo_planned: ({ standing }) => [`standing: ${standing.map(({ tool }) => tool).join(', ') || 'nothing'}`],
  undo_proposed: ({ tool, args, undoes }, show) => [
    `${tool} ${show(args)}, to undo ${undoes.tool} (${undoes.callId})`,
  ],
  undo_doubted: ({ tool, settles }) => [`it must first know whether ${tool} (${settles}) took effect`],
  undo_delegated: ({ undoes, undoRunId }) => [`run ${undoRunId} undoes the writes of ${undoes.tool}`],
  undo_waiting: ({ reason }, show) => [show(reason)],
  child_undone: ({ undoes }) => [`every write of ${undoes.tool} (${undoes.callId}) is undone`],
  business_outcome: ({ name, value, ref }, show) => [
    `${show(name)}${value === undefined ? '' : `, value ${value}`}${ref === undefined ? '' : `, ref ${show(ref)}`}`,
  ],
  run_parked: ({ haltId, reason }, show) => [`by halt ${haltId}: ${show(reason)}`],
  run_unparked: () => ['the halt is lifted'],
  run_waiting: ({ waitingFor }) => [AWAITED[waitingFor]],
  run_resumed: () => ['the wait is over'],
  run_ended: ({ status, fault, pending }) => [
    fault === null ? status : `${status}, fault: ${fault}`,
    pending && `pending: ${pending.map(({ tool }) => tool).join(', ')}`,
  ],

  wait_started: (wait, show) => [describeWait(wait, show)],
  wait_ended: ({ signal }, show) => [
    signal ? `the signal ${show(signal.id)} came from ${show(signal.by)}` : 'its time has run out',
  ],
  call_pending: ({ tool, callId, waitingFor }) => [
    `${tool} (${callId}) waits in the background (${waitingFor})`,
  ],
  pending_waiting: ({ waitingFor }) => [
    waitingFor ? `pending calls wait (${waitingFor})` : 'a pending call goes on',
  ],
  pending_stopped: ({ reason }, show) => [show(reason)],
  pending_closed: ({ tool, resultRunId, error }, show) => [
    resultRunId ? `the result of ${tool} started run ${resultRunId}` : `${tool} is no longer pending`,
    error && `its result could start no turn: ${show(error)}`,
  ],

  source_read: ({ name, tool, ok, result, error, unchanged }, show) => [
    `${name}, from ${tool}: ${unchanged ? 'unchanged' : ok ? show(result) : `failed: ${show(error)}`}`,
  ],
  read_failed: ({ name, tool, attempt, error, retryAt }, show) => [
    `${name}, from ${tool}, attempt ${attempt}${retrying(retryAt)}: ${show(error)}`,
  ],
  memory_loaded: ({ notes }) => [notes.length === 1 ? '1 note' : `${notes.length} notes`],
  context_loaded: ({ sources, missing }) => [
    sources.join(', ') || 'no sources',
    missing && `missing: ${missing.join(', ')}`,
  ],
  context_compacted: ({ dropped, tokensBefore, tokensAfter }) => [
    `from about ${tokensBefore} to ${tokensAfter} tokens, leaving out ${dropped} messages`,
  ],
  stage_started: ({ stage, skill }, show) => [`${show(stage)}${skill === null ? '' : `, skill ${skill}`}`],
  stage_skipped: ({ stage, when }, show) => [`${show(stage)}, since this does not hold: ${show(when)}`],
  verification: ({ name, passed, skipped, result, error }, show) => [
    `${show(name)}: ${skipped ? 'does not apply' : passed ? 'passed' : 'failed'}`,
    !passed && (error ?? result) !== undefined && show(error ?? result),
  ],
  correction_sent: ({ unmet }, show) => [`the model is told what is unmet: ${show(unmet.join(', '))}`],

  budget_awaited: ({ amount, budget }) => [`waits for room for ${amount} in the budget ${budget}`],
  budget_wait_ended: () => ['its turn at the budget has come'],
  model_claimed: ({ hold }) => [`holds ${hold.amount} of the budget ${hold.budget}`],
  model_settled: ({ usd }) => [formatUsd(usd)],
  model_selected: ({ model, reason }, show) => [
    model === STAND_IN ? `${STAND_IN} (a script, not a model)` : model,
    reason !== 'default' && show(reason),
  ],
  prompt_assembled: ({ step, skill, promptHash }) => [
    `step ${step}${skill === null ? '' : `, skill ${skill}`}, hash ${promptHash.slice(0, 12)}`,
  ],
  reasoning: ({ text, summary, calls, finish }, show) => [
    text.trim() !== '' && show(text),
    text.trim() === '' &&
      calls.length === 0 &&
      (summary ? `only reasons: ${show(summary)}` : '(an empty reply)'),
    ...calls.map(
      ({ tool, args, rawArgs, originalArgs }) =>
        `proposes ${show(tool)} ${show(rawArgs ?? args)}${originalArgs === undefined ? '' : ` (mended from ${show(originalArgs)})`}`,
    ),
    finish !== 'complete' && `cut off (${finish})`,
  ],
  model_failed: ({ attempt, error, retryAt, durationMs }) => [
    `attempt ${attempt}${durationMs === undefined ? '' : `, after ${formatElapsed(durationMs)}`}${retrying(retryAt)}: ${error}`,
  ],
  cost: (event) => [
    formatCost(event) +
      (event.wasted === undefined ? '' : ', for an unused answer') +
      (event.childRunId === undefined ? '' : `, by child run ${event.childRunId}`),
  ],
  repeat_warned: ({ text }, show) => [show(text)],

  mcp_tool_call: ({ tool, args }, show) => [`an MCP client asks for ${show(tool)} ${show(args)}`],
  mcp_call_merged: ({ tool, into }) => [`${tool} shares the approval of run ${into}`],
  lookup_requested: ({ tool, name }, show) => [`${show(tool)} needs the lookup ${name}`],
  tool_read: ({ purpose, name, tool, ok, result, error }, show) => [
    `${purpose} ${name}, from ${tool}: ${ok ? show(result) : `failed: ${show(error)}`}`,
  ],
  permission_check: ({ tool, result, reason, rule, policy, saw, sources = [] }, show) => [
    `${show(tool)} ${result}: ${reason}`,
    policy !== undefined && `policy ${policy}`,
    rule !== undefined && `rule ${show(rule)}`,
    saw && !isEmpty(saw) && `saw ${show(saw)}`,
    ...sources.map((value) => describeSource(value)),
  ],
  approval_requested: ({ tool, kind, approvalId, expiresAt }) => [
    `${tool}, ${kind} ${approvalId}${expiresAt === null ? '' : `, until ${formatTime(expiresAt)}`}`,
  ],
  approval_voted: ({ by, roles, note }, show) => [
    `a vote by ${show(by)}${roles.length > 0 ? ` (${show(roles.join(', '))})` : ''}`,
    note && `note: ${show(note)}`,
  ],
  message_arrived: ({ messageId }) => [`the customer has written again, in run ${messageId}`],
  approval_decided: ({ decision, by, onBehalfOf, args, note, needsAnother, force, notBefore }, show) => [
    by === null
      ? 'expired, which rejects the call'
      : `${needsAnother ? 'edited for another to approve' : decision}, by ${show(by)}${onBehalfOf === undefined ? '' : ` for ${show(onBehalfOf)} (claimed)`}`,
    force && 'forced, without waiting for the earlier request',
    notBefore && `not before ${formatTime(notBefore)}, since the earlier request may land until then`,
    args && `edited to ${show(args)}`,
    note && `note: ${show(note)}`,
  ],
  approval_withdrawn: ({ approvalId, reason }) => [`${approvalId}: ${reason}`],
  arguments_parsed: ({ tool, args }, show) => [
    `${tool} was not started: its schema gives ${show(args)}, to be judged`,
  ],
  grant_lapsed: ({ tool }) => [`${tool} goes through the guard again`],
  tool_called: ({ tool, args, attempt, childRunId }, show) => [
    `${tool} ${show(args)}${attempt > 1 ? `, attempt ${attempt}` : ''}`,
    childRunId && `as run ${childRunId}`,
  ],
  child_waiting: ({ tool, waitingFor }) => [`${tool} ${waitingFor ? `waits (${waitingFor})` : 'goes on'}`],
  tool_attempt_failed: ({ tool, attempt, effect, error, retryAt }, show) => [
    `${tool}, attempt ${attempt}, effect ${effect}${retrying(retryAt)}: ${show(error)}`,
  ],
  tool_uncertain: ({ tool, reason }, show) => [`${tool} may or may not have acted: ${show(reason)}`],
  tool_settling: ({ tool, until }) => [
    `${tool} may still land, so it is checked again at ${formatTime(until)}`,
  ],
  tool_unanswered: ({ tool }) => [`the request of ${tool} stayed open, and got no reply`],
  tool_settled: ({ tool }) => [`the request of ${tool} can no longer land`],
  effect_repeated: ({ tool, attempt }) => [`${tool} took effect again, in attempt ${attempt}`],
  tool_reconciled: ({ tool, happened, retry }) => [
    `${tool} ${happened ? 'had its effect' : 'had no effect'}${retry ? ', and is tried again' : ''}`,
  ],
  fallback_selected: ({ tool, error }, show) => [`${tool}, after: ${show(error)}`],
  tool_result: ({ tool, ok, result, error, cause = 'failed', late, attachments }, show) => [
    `${show(tool)} ${ok ? 'ok' : cause}${late ? ' (late)' : ''}: ${show(ok ? result : error)}`,
    ...attached(attachments, show),
  ],
};

export function describeEvent<Type extends RunEvent['type']>(
  type: Type,
  event: EventOf<Type>,
  fit: Fit,
): string[] {
  // A newer server may have types that this command lacks.
  if (!Object.hasOwn(DESCRIBERS, type)) return [];
  const lines = DESCRIBERS[type](event, (value) => fit(asText(value ?? null)));
  return lines.filter((line): line is string => Boolean(line));
}

const VERDICT_TONES = { allowed: 'green', review: 'yellow', denied: 'red' } as const;

/** Colour is kept for verdicts, and for what went wrong or needs a person. */
export function toneOf(event: RunEvent): Tone | undefined {
  if (event.type === 'permission_check') return VERDICT_TONES[event.result];
  if (event.type === 'verification') return event.passed ? 'green' : 'red';
  if (event.type === 'effect_repeated') return 'red';
  if (event.type === 'tool_result') return event.ok ? undefined : 'red';
  if (['model_failed', 'read_failed', 'tool_attempt_failed'].includes(event.type)) return 'red';
  return ['approval_requested', 'tool_uncertain', 'run_parked'].includes(event.type) ? 'yellow' : undefined;
}

function attached(attachments: readonly AttachmentRef[] | undefined, show: Show): string[] {
  return (attachments ?? []).map((it) => `attached ${show(describeAttachment(it))}`);
}

function retrying(retryAt: string | undefined): string {
  return retryAt === undefined ? '' : ', will retry';
}

function isEmpty(value: object): boolean {
  return Object.keys(value).length === 0;
}
