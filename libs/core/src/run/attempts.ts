// Decisions about attempts at a tool call: claims, results, retries and unknown effects.
import { hashOf, LIMITS, refuse, shorten, type Refusal, type ToolOutcome } from '@belay/contracts';
import { requestApproval } from './approvals.ts';
import { givenArgs } from './arguments.ts';
import { childRunIdOf } from './children.ts';
import type { CommandOf } from './commands.ts';
import { endForCrashes } from './crashes.ts';
import { about, iso, type Draft } from './draft.ts';
import { deadlineOf } from './due.ts';
import { effectIsUnknown, fail, withdrawApproval } from './ending.ts';
import {
  findCall,
  isLedgerTool,
  isOpen,
  LEDGER,
  mayHaveActed,
  takesClaims,
  timeoutAt,
  toolKey,
  toolOf,
  type Attempt,
  type Call,
} from './state.ts';
import { CLAIM_GRACE_MS, retryTime } from './timing.ts';

type Setback = Exclude<ToolOutcome, { status: 'ok' }> & { readonly missed?: true };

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
  const childRunId = childRunIdOf(state, call, attempt);
  draft.emit({
    type: 'tool_called',
    ...about(call),
    args: call.judgedArgs,
    attempt,
    claimant,
    deadline,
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
  // A success makes a fallback needless, unless that may have acted too.
  const superseded = claimed.tool !== call.tool && (outcome.status !== 'ok' || mayHaveActed(call));
  if (!isOpen(call) || superseded) return recordLate(draft, command, claimed);
  if (outcome.status === 'ok') {
    withdrawApproval(draft, call, 'The result arrived.');
    draft.emit({
      type: 'tool_result',
      callId,
      tool: claimed.tool,
      ok: true,
      result: outcome.result,
      ...refOf(outcome),
      attempt,
    });
  } else if (
    claimed.fate === 'running' &&
    outcome.status === 'failed' &&
    outcome.parsedArgs &&
    !call.parsed
  ) {
    const given = givenArgs(draft.definition, call);
    draft.emit({ type: 'arguments_parsed', ...about(call), attempt, given, args: outcome.parsedArgs });
  } else if (claimed.fate === 'running' || (outcome.status === 'failed' && isLastDoubt(call, claimed))) {
    withdrawApproval(draft, call, 'The result arrived.');
    recordSetback(draft, call, attempt, outcome);
  }
}

function refOf({ ref }: { ref?: string }): { ref?: string } {
  return ref === undefined ? {} : { ref };
}

/** Whether the call waits on this attempt alone, whose own executor now says that it had no effect. */
function isLastDoubt({ phase, attempts }: Call, claimed: Attempt): boolean {
  const waits = phase.is === 'uncertain' || phase.is === 'reconciling';
  return (
    waits && claimed.fate === 'unknown' && attempts.every((it) => it === claimed || it.fate !== 'unknown')
  );
}

/** The model has its answer, or the run is over. What the tool did still belongs in the log. */
function recordLate(
  draft: Draft,
  { callId, attempt, outcome }: CommandOf<'record_outcome'>,
  { tool }: Attempt,
): void {
  if (outcome.status === 'unknown' || toolOf(draft.definition, tool).effect === 'read') return;
  const answer =
    outcome.status === 'ok'
      ? { ok: true, result: outcome.result, ...refOf(outcome) }
      : { ok: false, error: shorten(outcome.error, LIMITS.errorLength) };
  draft.emit({ type: 'tool_result', callId, tool, ...answer, attempt, late: true });
}

export function missDeadline(draft: Draft, call: Call): void {
  const error = 'Its executor did not report by the deadline.';
  recordSetback(draft, call, call.attempts.length, { status: 'unknown', error, missed: true });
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
    ...(setback.missed && { missed: true }),
    ...(retry && { retryAt: iso(retryAt) }),
  });
  if ((draft.state.crashes[toolKey(call.tool)] ?? 0) >= LIMITS.crashes)
    return endForCrashes(draft, call.tool);
  if (retry) return;
  const failed = draft.current(call);
  if (effectIsUnknown(draft, failed)) doubt(draft, failed, error);
  else giveUp(draft, failed, error);
}

function triesOf({ attempts, tool }: Call): number {
  return attempts.filter((attempt) => attempt.tool === tool && !attempt.unstarted).length;
}

function hasTriesLeft(draft: Draft, call: Call): boolean {
  return triesOf(call) < toolOf(draft.definition, call.tool).attempts;
}

function doubt(draft: Draft, call: Call, error: string): void {
  const reason = `It is unknown whether ${call.tool} took effect. ${error}`;
  if (toolOf(draft.definition, call.tool).reconcile) {
    // Before the deadline the request may still be on its way, and "not found" would prove nothing.
    const reconcileAt = iso(Math.max(draft.now, ...call.attempts.map(({ deadline }) => deadline)));
    draft.emit({ type: 'tool_uncertain', ...about(call), reason, reconcileAt });
  } else {
    draft.emit({ type: 'tool_uncertain', ...about(call), reason });
    requestApproval(draft, call, 'uncertain', reason);
  }
}

/** After a sure failure: the fallback tool, or else the model. The loader rules out cycles of fallbacks. */
function giveUp(draft: Draft, call: Call, error: string): void {
  const { fallback } = toolOf(draft.definition, call.tool);
  if (fallback === undefined) return fail(draft, call, 'failed', error);
  // The fallback has defaults and transforms of its own.
  const args = givenArgs(draft.definition, call);
  const differ = hashOf(args) !== hashOf(call.judgedArgs);
  draft.emit({
    type: 'fallback_selected',
    callId: call.callId,
    tool: fallback,
    error,
    ...(differ && { args }),
  });
}

export function recordReconciliation(
  draft: Draft,
  call: Call,
  read: ToolOutcome,
  happened: boolean | undefined,
): void {
  if (read.status !== 'ok' || happened === undefined) {
    const why =
      read.status === 'ok'
        ? 'Its `happened` could not be evaluated.'
        : shorten(read.error, LIMITS.errorLength);
    const reason = `It is unknown whether ${call.tool} took effect, and its reconciler could not tell. ${why}`;
    return requestApproval(draft, call, 'uncertain', reason);
  }
  const retry = !happened && hasTriesLeft(draft, call);
  draft.emit({ type: 'tool_reconciled', ...about(call), happened, retry });
  if (happened) {
    const result = {
      note: 'The reply was lost, but a check found that the call took effect.',
      found: read.result,
    };
    draft.emit({ type: 'tool_result', ...about(call), ok: true, result });
  } else if (!retry) {
    giveUp(draft, draft.current(call), 'The reply was lost, and a check found that the call had no effect.');
  }
}
