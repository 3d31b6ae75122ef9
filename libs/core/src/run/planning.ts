// Decisions about model calls.
import {
  LIMITS,
  named,
  refuse,
  sha256,
  shorten,
  type Charge,
  type ModelAnswer,
  type ModelReply,
  type ProposedCall,
  type Refusal,
} from '@belay/contracts';
import type { CommandOf } from './commands.ts';
import { iso, type Draft } from './draft.ts';
import { end, fail, type Ending } from './ending.ts';
import { spendingLimit } from './limits.ts';
import { isOpen, isOver, takesClaims, timeoutAt, type RunState } from './state.ts';
import { CLAIM_GRACE_MS, retryTime } from './timing.ts';

type Recording = CommandOf<'record_answer'>;

const SUMMARY_LENGTH = 280;

export function awaitsStep(state: RunState, step: number): boolean {
  return state.stage === 'looping' && !isOver(state) && step === state.step + 1 && !state.calls.some(isOpen);
}

export function claimModel(draft: Draft, command: CommandOf<'claim_model'>): Refusal | void {
  const { step, answerId, hold, round } = command;
  if (!awaitsStep(draft.state, step) || !takesClaims(draft.state, draft.now))
    return refuse('conflict', `Step ${step} is not due.`);
  if (draft.state.modelClaims.some((claim) => claim.answerId === answerId)) return;
  if (round !== draft.state.modelRound) return refuse('conflict', `The hold for step ${step} is stale.`);
  const longestCallMs = Math.max(...draft.definition.models.map(({ timeoutMs }) => timeoutMs));
  draft.emit({
    type: 'model_claimed',
    step,
    answerId,
    hold,
    deadline: iso(draft.now + longestCallMs + CLAIM_GRACE_MS),
  });
}

export function recordAnswer(draft: Draft, command: Recording): void {
  const { answer, answerId, step, attempt } = command;
  if (draft.state.answerIds.includes(answerId)) return;
  settleClaim(draft, command);
  const wanted = awaitsStep(draft.state, step);
  if (wanted && answer.ok) return recordReply(draft, command, answer);
  if (wanted && !answer.ok && attempt === draft.state.modelFailures + 1)
    return recordFailure(draft, command, answer);
  billWasted(draft, command, answer.charge);
}

function settleClaim(draft: Draft, { answerId, answer }: Recording): void {
  const claim = draft.state.modelClaims.find((it) => it.answerId === answerId);
  if (claim === undefined || claim.usd !== undefined) return;
  // A refusal costs nothing. A reply cut short may have cost anything up to the estimate.
  const refused = !answer.ok && (answer.failure.kind === 'setup' || (answer.failure.status ?? 0) >= 400);
  draft.emit({
    type: 'model_settled',
    answerId,
    usd: answer.charge?.usd ?? (refused ? 0 : Number(claim.hold.amount)),
  });
}

function billWasted(draft: Draft, { step, answerId }: Recording, charge: Charge | undefined): void {
  if (charge?.usage)
    draft.emit({ type: 'cost', step, tokens: charge.usage.totalTokens, usd: charge.usd, wasted: answerId });
}

function recordFailure(draft: Draft, command: Recording, answer: ModelAnswer & { ok: false }): void {
  const { step, attempt, answerId, use } = command;
  const { kind, status, retryAfterMs } = answer.failure;
  const error = shorten(answer.failure.message, LIMITS.errorLength);
  const retryAt = retryTime(draft.now, attempt + 1, retryAfterMs);
  const attempts = named(draft.definition.models, use)?.attempts ?? 1;
  const retry = kind === 'transient' && attempt < attempts && retryAt < timeoutAt(draft.state, draft.now);
  draft.emit({
    type: 'model_failed',
    step,
    attempt,
    answerId,
    model: answer.model,
    kind,
    ...(status !== undefined && { status }),
    error,
    ...(retry && { retryAt: iso(retryAt) }),
  });
  billWasted(draft, command, answer.charge);
  if (retry) return;
  const fault = kind === 'setup' ? 'runtime' : 'model';
  end(draft, { status: 'failed', outcome: error, unmet: ['an answer from the model'], fault });
}

function recordReply(
  draft: Draft,
  command: Recording,
  { model, reply, charge }: ModelAnswer & { ok: true },
): void {
  const { step, answerId, use, promptHash, durationMs } = command;
  const { runId, startedAt } = draft.state.summary;
  // The start time keeps ids, and so idempotency keys, apart when two stores have seen the same intent id.
  const calls = reply.calls.map((call, index): ProposedCall => {
    return { callId: `call_${sha256(`${runId} ${startedAt} ${step} ${index}`).slice(0, 20)}`, ...call };
  });
  draft.emit({ type: 'model_selected', step, model, use });
  draft.emit({ type: 'prompt_assembled', step, skill: null, promptHash });
  draft.emit({
    type: 'reasoning',
    step,
    answerId,
    summary: summaryOf(reply),
    text: reply.text,
    calls,
    finish: reply.finish,
    ...(reply.echo && { echo: reply.echo }),
    ...charge,
    durationMs,
  });
  const ending = calls.length === 0 ? finalAnswer(reply) : spendingLimit(draft.state);
  if (ending) end(draft, ending);
  else answerUnusable(draft, calls, reply);
}

function summaryOf({ thinking, text, calls }: ModelReply): string {
  const said = thinking?.trim() || text.trim() || calls.map(({ tool }) => `Calls ${tool}.`).join(' ');
  return shorten(said, SUMMARY_LENGTH);
}

function finalAnswer({ finish, text }: ModelReply): Ending {
  if (finish === 'complete') return { status: 'completed', outcome: text, unmet: [], fault: null };
  return {
    status: 'stopped',
    outcome: `The answer was ${CUT_OFF[finish]}.`,
    unmet: ['a complete answer'],
    fault: 'model',
  };
}

const CUT_OFF = {
  length: "cut off at the model's length limit",
  filtered: "cut off by the provider's content filter",
} as const;

/** Answers at once the calls that the guard need not see. */
function answerUnusable(draft: Draft, proposed: readonly ProposedCall[], { finish }: ModelReply): void {
  const { maxToolCalls } = draft.definition.loop;
  const room = maxToolCalls - (draft.state.toolCalls - proposed.length);
  for (const [index, call] of draft.state.calls.entries()) {
    const invalid = proposed[index]?.invalid;
    if (finish !== 'complete')
      fail(draft, call, 'invalid', `Your reply was ${CUT_OFF[finish]}, so its calls were not made.`);
    else if (index >= room) fail(draft, call, 'ended', `The limit of ${maxToolCalls} tool calls is reached.`);
    else if (invalid !== undefined) fail(draft, call, 'invalid', invalid);
  }
}
