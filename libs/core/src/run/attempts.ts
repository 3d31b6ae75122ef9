// Decisions about attempts at a tool call: claims, results and retries.
import { LIMITS, refuse, shorten, type Refusal, type ToolEffect, type ToolOutcome } from '@belay/contracts';
import { givenArgs } from './arguments.ts';
import { childRunIdOf } from './children.ts';
import type { CommandOf } from './commands.ts';
import { endForCrashes } from './crashes.ts';
import { doubt, fallBack, hasTriesLeft, triesOf } from './doubt.ts';
import { about, iso, type Draft } from './draft.ts';
import { deadlineOf } from './due.ts';
import { effectIsUnknown, fail, withdrawApproval } from './ending.ts';
import { unpaidHolds } from './holds.ts';
import { nextIdempotencyKey } from './idempotency.ts';
import { resultFields } from './shown.ts';
import {
  findCall,
  isLedgerTool,
  isOpen,
  isOver,
  LEDGER,
  mayHaveActed,
  runningRepeat,
  takesClaims,
  timeoutAt,
  toolKey,
  toolOf,
  type Attempt,
  type Call,
} from './state.ts';
import { CLAIM_GRACE_MS, retryTime } from './timing.ts';

type Success = Extract<ToolOutcome, { status: 'ok' }>;
type Setback = Exclude<ToolOutcome, { status: 'ok' }> & { readonly missed?: true };

const RESULT_ARRIVED = 'The result arrived.';

export function claimCall(
  draft: Draft,
  { callId, attempt, claimant, tool: expected }: CommandOf<'claim_call'>,
): Refusal | void {
  const { state, now } = draft;
  const call = state.calls.find((it) => it.callId === callId);
  if (
    (call?.phase.is === 'running' || call?.phase.is === 'delegated') &&
    call.attempts.length === attempt &&
    call.attempts.at(-1)?.claimant === claimant
  ) {
    return;
  }
  if (
    !takesClaims(state, now) ||
    call?.phase.is !== 'granted' ||
    attempt !== call.attempts.length + 1 ||
    call.tool !== (expected ?? call.tool) ||
    now < call.phase.readyAt ||
    now >= deadlineOf(call)
  ) {
    return refuse('conflict', `Attempt ${attempt} at call ${callId} has no live grant.`);
  }
  const tool = toolOf(draft.definition, call.tool);
  if (isLedgerTool(tool) !== (claimant === LEDGER))
    return refuse('conflict', `${claimant} cannot perform ${tool.name}.`);
  const deadline = iso(now + tool.timeoutMs + CLAIM_GRACE_MS);
  const idempotencyKey = nextIdempotencyKey(state, call);
  const childRunId = childRunIdOf(state, call, attempt);
  draft.emit({
    type: 'tool_called',
    ...about(call),
    args: call.judgedArgs,
    attempt,
    claimant,
    deadline,
    ...(idempotencyKey && { idempotencyKey }),
    ...(childRunId && { childRunId }),
  });
}

export function recordOutcome(draft: Draft, command: CommandOf<'record_outcome'>): Refusal | void {
  const { callId, attempt, claimant, outcome } = command;
  const call = findCall(draft.state, callId);
  const claimed = call?.attempts[attempt - 1];
  if (call === undefined || claimed?.claimant !== claimant) {
    return refuse('conflict', `Attempt ${attempt} at call ${callId} was not claimed by ${claimant}.`);
  }
  if (claimed.fate === 'ok' || claimed.fate === 'failed') return;
  // A success that is not paid for is not recorded yet. The ledger charges the budgets, and sends the command again
  // with the holds.
  if (command.holds === undefined && unpaidHolds(draft.state, command).length > 0) return;
  // The call has moved on to its fallback. A late success of the first tool still answers it, unless the fallback may
  // have acted too.
  const superseded = claimed.tool !== call.tool && (outcome.status !== 'ok' || mayHaveActed(call));
  const late = !isOpen(call) || superseded;
  if (late && toolOf(draft.definition, claimed.tool).effect === 'read') return;
  if (outcome.status === 'ok') return recordSuccess(draft, call, claimed, { ...command, outcome }, late);
  if (outcome.status === 'unknown' && outcome.unanswered && claimed.fate === 'unknown') {
    if (!late && !claimed.unanswered) draft.emit({ type: 'tool_unanswered', ...about(call), attempt });
    return;
  }
  if (late) return recordLateSetback(draft, call, claimed, attempt, outcome);
  const errs = outcome.status === 'unknown' && outcome.result !== undefined;
  if (errs && (claimed.fate === 'running' || call.phase.is === 'settling')) {
    recordDoubtfulError(draft, call, attempt, outcome.error);
  } else if (
    claimed.fate === 'running' &&
    outcome.status === 'failed' &&
    outcome.parsedArgs &&
    !call.parsed
  ) {
    const given = givenArgs(draft.definition, call);
    draft.emit({ type: 'arguments_parsed', ...about(call), attempt, given, args: outcome.parsedArgs });
  } else if (claimed.fate === 'running' || (outcome.status === 'failed' && isLastDoubt(call, claimed))) {
    withdrawApproval(draft, call, RESULT_ARRIVED);
    recordSetback(draft, call, attempt, outcome);
  }
}

function recordSuccess(
  draft: Draft,
  call: Call,
  { tool }: Attempt,
  { attempt, outcome, holds, attachments }: CommandOf<'record_outcome'> & { outcome: Success },
  late: boolean,
): void {
  const { callId, attempts } = call;
  const { ref } = outcome;
  if (!late || !isOpen(call)) withdrawApproval(draft, call, RESULT_ARRIVED);
  draft.emit({
    type: 'tool_result',
    callId,
    tool,
    ok: true,
    ...resultFields(toolOf(draft.definition, tool), outcome),
    ...(attachments && { attachments, ...(outcome.selected !== undefined && { selected: true }) }),
    ...(ref !== undefined && { ref }),
    attempt,
    ...(late && { late }),
    ...(holds && { holds: [...holds] }),
  });
  const effectOf = (name: string): ToolEffect => toolOf(draft.definition, name).effect;
  const before = attempts.filter((it) => it.fate === 'ok' && effectOf(it.tool) !== 'read');
  const deduplicated = effectOf(tool) === 'idempotent' && before.some((it) => it.tool === tool);
  if (before.length > 0 && !deduplicated) draft.emit({ type: 'effect_repeated', callId, tool, attempt });
}

/** Whether the call waits on this attempt alone, whose own executor now says that it had no effect. */
function isLastDoubt({ phase, attempts }: Call, claimed: Attempt): boolean {
  const waits = phase.is === 'uncertain' || phase.is === 'reconciling' || phase.is === 'settling';
  return (
    waits && claimed.fate === 'unknown' && attempts.every((it) => it === claimed || it.fate !== 'unknown')
  );
}

/**
 * Records a result that came after the call was answered or the run ended. What the tool did still belongs in the log.
 */
function recordLateSetback(
  draft: Draft,
  call: Call,
  claimed: Attempt,
  attempt: number,
  setback: Setback,
): void {
  const error = shorten(setback.error, LIMITS.errorLength);
  const named = { callId: call.callId, tool: claimed.tool };
  if (claimed.fate === 'ruled_out') return;
  if (setback.status === 'failed') {
    const others = { ...call, attempts: call.attempts.filter((it) => it !== claimed) };
    if (!isOpen(call) && !mayHaveActed(others)) withdrawApproval(draft, call, RESULT_ARRIVED);
    draft.emit({ type: 'tool_result', ...named, ok: false, error, attempt, late: true });
  } else if (!isOver(draft.state) && runningRepeat(draft.state, call) === claimed) {
    draft.emit({ type: 'tool_attempt_failed', ...named, attempt, error, effect: 'unknown' });
    const reason = `An earlier attempt at ${claimed.tool} took effect, and it is unknown whether this one did too. ${error}`;
    draft.emit({ type: 'tool_uncertain', ...named, reason });
  }
}

/** The tool has finished, so there is nothing to wait for. It may have acted, so nothing else is tried. */
function recordDoubtfulError(draft: Draft, call: Call, attempt: number, said: string): void {
  const error = shorten(said, LIMITS.errorLength);
  draft.emit({ type: 'tool_attempt_failed', ...about(call), attempt, error, effect: 'unknown' });
  fail(
    draft,
    call,
    'failed',
    `${error}\n[It is unknown whether the call took effect before this error.]`,
    'unknown',
  );
}

export function missDeadline(draft: Draft, call: Call): void {
  const error = 'Its executor did not report by the deadline.';
  const setback = { status: 'unknown', error, missed: true } as const;
  const repeat = runningRepeat(draft.state, call);
  if (repeat) recordLateSetback(draft, call, repeat, call.attempts.length, setback);
  else recordSetback(draft, call, call.attempts.length, setback);
}

function recordSetback(draft: Draft, call: Call, attempt: number, setback: Setback): void {
  const error = shorten(setback.error, LIMITS.errorLength);
  const repeatable =
    setback.status === 'failed' ? setback.transient : toolOf(draft.definition, call.tool).effect !== 'write';
  const retryAt = retryTime(draft.now, triesOf(call), setback.retryAfterMs);
  const retry = repeatable && hasTriesLeft(draft, call) && retryAt < timeoutAt(draft.state, draft.now);
  const effect = setback.status === 'failed' ? 'none' : 'unknown';
  draft.emit({
    type: 'tool_attempt_failed',
    ...about(call),
    attempt,
    error,
    effect,
    ...(setback.withheld !== undefined && { withheld: setback.withheld }),
    ...(setback.missed && { missed: true }),
    ...(retry && { retryAt: iso(retryAt) }),
  });
  if ((draft.state.crashes[toolKey(call.tool)] ?? 0) >= LIMITS.crashes)
    return endForCrashes(draft, call.tool);
  if (retry) return;
  const failed = draft.current(call);
  if (effectIsUnknown(draft, failed)) doubt(draft, failed, error);
  else fallBack(draft, failed, error);
}
