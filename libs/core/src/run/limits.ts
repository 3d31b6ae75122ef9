// The `loop` limits, each as the ending that it leads to.
import { formatDuration, type Fault, type LoopLimits } from '@belay/contracts';
import { ANSWER_UNMET } from './empty-reply.ts';
import type { Ending } from './ending.ts';
import { checksOf, nextMove, OUTPUT_UNMET } from './next-move.ts';
import { repeatsWrongAnswer, SAME_ANSWERS } from './same-answer.ts';
import { isBetweenSteps, isOpen, type RunState } from './state.ts';
import { addUsd } from './summary.ts';
import { plannedTasks, type Planned } from './tasks.ts';

type Limit = Exclude<keyof LoopLimits, 'timeoutMs'> | 'timeout';

/**
 * The ending for a limit. `unmet` lists the failing checks or, if there are none, the limit and all that the run did
 * not reach.
 */
function stopped(state: RunState, limit: Limit, outcome: string, fault: Fault = 'agent'): Ending {
  const inHand = state.workflow.current && state.review.answer === undefined ? [state.workflow.current] : [];
  const stages = [
    ...inHand,
    ...(state.pinned.definition.workflow ?? []).slice(state.workflow.stagesPassed),
  ].map(({ name }) => `stage ${name}`);
  if (state.review.unmet.length > 0) {
    return {
      status: 'stopped',
      outcome: `${outcome} Still unmet: ${state.review.unmet.join(', ')}.`,
      unmet: [...state.review.unmet, ...stages],
      fault,
    };
  }
  const unchecked = checksOf(state)
    .filter(({ name }) => !state.review.findings.has(name))
    .map(({ name }) => `${name} (not checked)`);
  return {
    status: 'stopped',
    outcome,
    unmet: [`finish within loop.${limit}`, ...unchecked, ...stages],
    fault,
  };
}

/** The limit that forbids another model call, if any. */
export function limitBeforeStep(state: RunState): Ending | undefined {
  const { maxSteps, maxToolCalls, maxRepeats } = state.limits;
  const { step } = state;
  const { toolCalls, repeats } = state.counts;
  const mayAnswerAgain =
    state.review.unmet.includes(OUTPUT_UNMET) || state.review.unmet.includes(ANSWER_UNMET);
  if (state.pinned.definition.driver === 'one_shot' && step >= (mayAnswerAgain ? 2 : 1)) {
    return stopped(state, 'maxSteps', 'A one_shot run makes no further model call.');
  }
  if (toolCalls > maxToolCalls) {
    return stopped(
      state,
      'maxToolCalls',
      `The run asked for more than its limit of ${maxToolCalls} tool calls (loop.maxToolCalls).`,
    );
  }
  if (repeats >= Math.max(2, maxRepeats)) {
    return stopped(
      state,
      'maxRepeats',
      `The model repeated the same calls ${repeats} times in a row (loop.maxRepeats).`,
    );
  }
  if (repeatsWrongAnswer(state)) {
    const outcome = `The model gave the same answer ${SAME_ANSWERS} times in a row, and got the same correction each time.`;
    return stopped(state, 'maxRepeats', outcome);
  }
  if (step >= maxSteps)
    return stopped(state, 'maxSteps', `The run reached its limit of ${maxSteps} steps (loop.maxSteps).`);
  return spendingLimit(state);
}

/** What the run has used, counting the step that is not billed yet. */
export function spent({ summary, billing }: RunState): { tokens: number; usd: number | null } {
  const { unbilled } = billing;
  return {
    tokens: summary.tokens + (unbilled?.usage?.totalTokens ?? 0),
    usd: addUsd(summary.usd, unbilled ? unbilled.usd : 0),
  };
}

/** The limit on tokens or money that is used up, if any. */
export function spendingLimit(state: RunState): Ending | undefined {
  const { maxTokens, maxUsd } = state.limits;
  const { tokens, usd } = spent(state);
  if (maxTokens !== undefined && tokens >= maxTokens) {
    return stopped(
      state,
      'maxTokens',
      `The run used ${tokens} tokens, and its limit is ${maxTokens} (loop.maxTokens).`,
    );
  }
  if (maxUsd === undefined) return undefined;
  if (usd === null) {
    return stopped(
      state,
      'maxUsd',
      'The cost of a model call is unknown, so loop.maxUsd cannot be kept.',
      'model',
    );
  }
  return usd >= maxUsd
    ? stopped(state, 'maxUsd', `The run cost $${usd}, and its limit is $${maxUsd} (loop.maxUsd).`)
    : undefined;
}

export function timeLimit(state: RunState): Ending {
  const [awaited, fault, error] = holdUp(state);
  const cause = error === undefined ? '' : ` Its last failure: ${error}`;
  const limit = formatDuration(state.limits.timeoutMs);
  return stopped(
    state,
    'timeout',
    `The run reached its time limit of ${limit} (loop.timeout) while waiting for ${awaited}.${cause}`,
    fault,
  );
}

const READ_NAMES = { context: 'context source', lookup: 'lookup', verify: 'check' } as const;

function holdUp(state: RunState): [awaited: string, fault: Fault, error?: string] {
  const down = state.context.readOutage;
  const isDown = ({ task }: Planned): boolean =>
    task.kind === 'read_requested' && task.purpose === down?.purpose && task.name === down.name;
  if (down && plannedTasks(state).some(isDown))
    return [`the ${READ_NAMES[down.purpose]} ${down.name}`, 'tool', down.error];
  const open = state.calls.filter(isOpen);
  const running = open.find(({ attempts }) => attempts.length > 0);
  if (running) return [running.tool, 'tool'];
  const move = isBetweenSteps(state) ? nextMove(state).is : undefined;
  if (move === 'plan') return ['the model', 'model', state.model.error];
  if (move === 'read' || move === 'verify') return [move === 'read' ? 'its context' : 'its checks', 'tool'];
  return ['a worker', 'runtime'];
}
