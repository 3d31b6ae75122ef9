// Decisions about model calls.
import {
  LIMITS,
  refuse,
  shorten,
  type Charge,
  type ModelAnswer,
  type ModelReply,
  type ProposedCall,
  type Refusal,
  type ReplyCap,
} from '@belay/contracts';
import { hasTemplates } from '../prompt/assemble.ts';
import { skillsOf } from '../prompt/skills.ts';
import type { CommandOf } from './commands.ts';
import { iso, type Draft } from './draft.ts';
import { ANSWER_UNMET } from './empty-reply.ts';
import { end, fail, type Ending } from './ending.ts';
import { spendingLimit } from './limits.ts';
import { nextMove } from './next-move.ts';
import { recourseAfter, type Recourse } from './outages.ts';
import { callIdOf, holdsStep, lastStepOf, takesClaims, turnIsOver, type RunState } from './state.ts';
import { CLAIM_GRACE_MS } from './timing.ts';

type Recording = CommandOf<'record_answer'>;

const SUMMARY_LENGTH = 280;

export function awaitsStep(state: RunState, step: number): boolean {
  const between = state.stage === 'looping' && !turnIsOver(state) && !state.calls.some(holdsStep);
  return between && step === state.step + 1 && nextMove(state).is === 'plan';
}

export function recordCompaction(
  draft: Draft,
  { step, compactions, compaction }: CommandOf<'record_compaction'>,
): void {
  if (awaitsStep(draft.state, step) && compactions === draft.state.context.compactions) {
    draft.emit({ type: 'context_compacted', ...compaction });
  }
}

export function claimModel(draft: Draft, command: CommandOf<'claim_model'>): Refusal | void {
  const { step, answerId, hold, round } = command;
  if (!awaitsStep(draft.state, step) || !takesClaims(draft.state, draft.now))
    return refuse('conflict', `Step ${step} is not due.`);
  if (draft.state.billing.claims.some((claim) => claim.answerId === answerId)) return;
  if (round !== draft.state.billing.round) return refuse('conflict', `The hold for step ${step} is stale.`);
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
  const wanted = awaitsStep(draft.state, step) && compactions === draft.state.context.compactions;
  if (wanted && answer.ok) return recordReply(draft, command, answer);
  if (wanted && !answer.ok && attempt === draft.state.model.failures + 1)
    return recordFailure(draft, command, answer);
  billWasted(draft, command, answer.charge);
}

function settleClaim(draft: Draft, { answerId, answer }: Recording): void {
  const claim = draft.state.billing.claims.find((it) => it.answerId === answerId);
  if (claim === undefined || claim.usd !== undefined) return;
  draft.emit({ type: 'model_settled', answerId, usd: knownCost(answer) ?? Number(claim.hold.amount) });
}

/** Undefined where the model may have written more than was seen, and so cost anything up to the hold. */
function knownCost(answer: ModelAnswer): number | undefined {
  const { charge } = answer;
  const failure = answer.ok ? undefined : answer.failure;
  if (charge) return charge.estimated && !failure?.dropped ? undefined : (charge.usd ?? undefined);
  return failure?.unsent || failure?.kind === 'setup' || (failure?.status ?? 0) >= 300 ? 0 : undefined;
}

function billWasted(draft: Draft, { step, answerId }: Recording, charge: Charge | undefined): void {
  if (charge?.usage)
    draft.emit({ type: 'cost', step, tokens: charge.usage.totalTokens, usd: charge.usd, wasted: answerId });
}

function recordFailure(draft: Draft, command: Recording, answer: ModelAnswer & { ok: false }): void {
  const { step, attempt, answerId, use, cap, compaction, durationMs } = command;
  const { kind, status } = answer.failure;
  const error = shorten(answer.failure.message, LIMITS.errorLength);
  const compacts = kind === 'overflow' && compaction;
  const recourse: Recourse = compacts
    ? { retryAt: iso(draft.now) }
    : recourseAfter(draft, { ...command, failure: answer.failure });
  draft.emit({
    type: 'model_failed',
    step,
    attempt,
    answerId,
    model: answer.model,
    ...(answer.endpoint && { endpoint: answer.endpoint }),
    use,
    promptHash: command.promptHash,
    ...(cap && { cap }),
    ...(answer.outputEnforced && { outputEnforced: true }),
    ...(answer.withheld && { withheld: answer.withheld }),
    ...(hasTemplates(draft.state) && { exactNumbers: true }),
    kind,
    ...(status !== undefined && { status }),
    error,
    durationMs,
    ...recourse,
  });
  billWasted(draft, command, answer.charge);
  if (compacts) draft.emit({ type: 'context_compacted', ...compaction });
  if (recourse.retryAt !== undefined || recourse.gaveUp !== undefined) return;
  const fault = kind === 'setup' ? 'runtime' : 'model';
  end(draft, { status: 'failed', outcome: error, unmet: [ANSWER_UNMET], fault });
}

function recordReply(
  draft: Draft,
  command: Recording,
  { model, endpoint, outputEnforced, withheld, reply, charge }: ModelAnswer & { ok: true },
): void {
  const {
    step,
    answerId,
    use,
    reason = 'default',
    promptHash,
    cap,
    durationMs,
    output,
    outputProblem,
  } = command;
  const skills = skillsOf(draft.definition, draft.state.workflow.current).map(({ name }) => name);
  const calls = reply.calls.map((call, index): ProposedCall => {
    return { callId: callIdOf(draft.state, step, index), ...call };
  });
  draft.emit({ type: 'model_selected', step, model, ...(endpoint && { endpoint }), use, reason });
  draft.emit({
    type: 'prompt_assembled',
    step,
    skill: skills[0] ?? null,
    ...(skills.length > 1 && { skills }),
    promptHash,
    ...(cap && { cap }),
    ...(outputEnforced && { outputEnforced }),
    ...(withheld && { withheld }),
    ...(hasTemplates(draft.state) && { exactNumbers: true }),
  });
  draft.emit({
    type: 'reasoning',
    step,
    answerId,
    summary: summaryOf(reply),
    ...(reply.thinking && !echoesThinking(reply) && { thinking: reply.thinking }),
    text: reply.text,
    calls,
    finish: reply.finish,
    ...(reply.echo && { echo: reply.echo }),
    ...(output !== undefined && { output }),
    ...(outputProblem !== undefined && { outputProblem }),
    ...charge,
    durationMs,
  });
  const ending = calls.length === 0 ? incomplete(reply, cap) : spendingLimit(draft.state);
  if (ending) end(draft, ending);
  else answerUnusable(draft, calls, reply);
}

/** Thinking is joined from parts, and what came from the text is last. An echo may hold only a signature. */
function echoesThinking({ thinking = '', echo }: ModelReply): boolean {
  const lastPart = thinking.trim().split('\n\n').at(-1);
  return echo !== undefined && JSON.stringify(echo).includes(JSON.stringify(lastPart).slice(1, -1));
}

function summaryOf({ thinking, text, calls }: ModelReply): string {
  const said = thinking?.trim() || text.trim() || calls.map(({ tool }) => `Calls ${tool}.`).join(' ');
  return shorten(said, SUMMARY_LENGTH);
}

function incomplete({ finish }: ModelReply, cap: ReplyCap = {}): Ending | undefined {
  if (finish === 'complete') return undefined;
  const [field, tokens] = Object.entries(cap)[0] ?? [];
  const why =
    finish === 'length' && field
      ? ` To keep within its limits or budget, the run asked for ${field}: ${tokens}.`
      : '';
  return {
    status: 'stopped',
    outcome: `The answer was ${CUT_OFF[finish]}.${why}`,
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
  const room = maxToolCalls - (draft.state.counts.toolCalls - proposed.length);
  for (const [index, call] of lastStepOf(draft.state).entries()) {
    const invalid = proposed[index]?.invalid;
    if (finish !== 'complete')
      fail(draft, call, 'invalid', `Your reply was ${CUT_OFF[finish]}, so its calls were not made.`);
    else if (index >= room) fail(draft, call, 'ended', `The limit of ${maxToolCalls} tool calls is reached.`);
    else if (invalid !== undefined) fail(draft, call, 'invalid', invalid);
  }
}
