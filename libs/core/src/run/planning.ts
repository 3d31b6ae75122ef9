// Decisions about model calls.
import {
  LIMITS,
  named,
  refuse,
  shorten,
  type Charge,
  type ModelAnswer,
  type ModelFailure,
  type ModelReply,
  type ProposedCall,
  type Refusal,
} from '@belay/contracts';
import { skillsOf } from '../prompt/system.ts';
import type { CommandOf } from './commands.ts';
import { iso, type Draft } from './draft.ts';
import { end, fail, type Ending } from './ending.ts';
import { spendingLimit } from './limits.ts';
import { nextMove } from './next-move.ts';
import { callIdOf, isOpen, isOver, takesClaims, timeoutAt, type RunState } from './state.ts';
import { CLAIM_GRACE_MS, retryTime } from './timing.ts';

type Recording = CommandOf<'record_answer'>;

const SUMMARY_LENGTH = 280;

export function awaitsStep(state: RunState, step: number): boolean {
  const between = state.stage === 'looping' && !isOver(state) && !state.calls.some(isOpen);
  return between && step === state.step + 1 && nextMove(state).is === 'plan';
}

export function recordCompaction(
  draft: Draft,
  { step, compactions, compaction }: CommandOf<'record_compaction'>,
): void {
  if (awaitsStep(draft.state, step) && compactions === draft.state.compactions) {
    draft.emit({ type: 'context_compacted', ...compaction });
  }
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
  const { answer, answerId, step, attempt, compactions = 0 } = command;
  if (draft.state.answerIds.includes(answerId)) return;
  settleClaim(draft, command);
  // An answer to a prompt that the log can no longer rebuild is of no use.
  const wanted = awaitsStep(draft.state, step) && compactions === draft.state.compactions;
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
  const { step, attempt, answerId, use, compaction } = command;
  const { kind, status } = answer.failure;
  const error = shorten(answer.failure.message, LIMITS.errorLength);
  const retryAt =
    kind === 'overflow' && compaction ? draft.now : sameModelAgainAt(draft, use, answer.failure);
  const tried = [...draft.state.modelsGivenUp, use];
  const fallsBack =
    retryAt === undefined && draft.definition.model.fallback?.some((name) => !tried.includes(name));
  draft.emit({
    type: 'model_failed',
    step,
    attempt,
    answerId,
    model: answer.model,
    use,
    promptHash: command.promptHash,
    kind,
    ...(status !== undefined && { status }),
    error,
    ...(retryAt !== undefined && { retryAt: iso(retryAt) }),
    ...(fallsBack && { gaveUp: use }),
  });
  billWasted(draft, command, answer.charge);
  if (kind === 'overflow' && compaction) draft.emit({ type: 'context_compacted', ...compaction });
  if (retryAt !== undefined || fallsBack) return;
  const fault = kind === 'setup' ? 'runtime' : 'model';
  end(draft, { status: 'failed', outcome: error, unmet: ['an answer from the model'], fault });
}

function sameModelAgainAt(
  { state, definition, now }: Draft,
  use: string,
  failure: ModelFailure,
): number | undefined {
  const tries = state.modelTries + 1;
  const at = retryTime(now, tries + 1, failure.retryAfterMs);
  const worthIt = failure.kind === 'transient' && tries < (named(definition.models, use)?.attempts ?? 1);
  return worthIt && at < timeoutAt(state, now) ? at : undefined;
}

function recordReply(
  draft: Draft,
  command: Recording,
  { model, reply, charge }: ModelAnswer & { ok: true },
): void {
  const { step, answerId, use, reason = 'default', promptHash, durationMs, output, outputProblem } = command;
  const skills = skillsOf(draft.definition, draft.state.current).map(({ name }) => name);
  const calls = reply.calls.map((call, index): ProposedCall => {
    return { callId: callIdOf(draft.state, step, index), ...call };
  });
  draft.emit({ type: 'model_selected', step, model, use, reason });
  draft.emit({
    type: 'prompt_assembled',
    step,
    skill: skills[0] ?? null,
    ...(skills.length > 1 && { skills }),
    promptHash,
  });
  draft.emit({
    type: 'reasoning',
    step,
    answerId,
    summary: summaryOf(reply),
    text: reply.text,
    calls,
    finish: reply.finish,
    ...(reply.echo && { echo: reply.echo }),
    ...(output !== undefined && { output }),
    ...(outputProblem !== undefined && { outputProblem }),
    ...charge,
    durationMs,
  });
  const ending = calls.length === 0 ? incomplete(reply) : spendingLimit(draft.state);
  if (ending) end(draft, ending);
  else answerUnusable(draft, calls, reply);
}

function summaryOf({ thinking, text, calls }: ModelReply): string {
  const said = thinking?.trim() || text.trim() || calls.map(({ tool }) => `Calls ${tool}.`).join(' ');
  return shorten(said, SUMMARY_LENGTH);
}

function incomplete({ finish }: ModelReply): Ending | undefined {
  if (finish === 'complete') return undefined;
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
