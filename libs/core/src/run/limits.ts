// The `loop` limits, each as the ending that it leads to.
import { formatDuration, type Fault } from '@belay/contracts';
import type { Ending } from './ending.ts';
import { isOpen, type RunState } from './state.ts';
import { addUsd } from './summary.ts';

function stopped(limit: string, outcome: string, fault: Fault = 'agent'): Ending {
  return { status: 'stopped', outcome, unmet: [`finish within loop.${limit}`], fault };
}

/** The limit that forbids another model call, if any. */
export function limitBeforeStep(state: RunState): Ending | undefined {
  const { maxSteps, maxToolCalls, maxRepeats } = state.pinned.definition.loop;
  if (state.toolCalls > maxToolCalls) {
    return stopped(
      'maxToolCalls',
      `The run asked for more than its limit of ${maxToolCalls} tool calls (loop.maxToolCalls).`,
    );
  }
  if (state.repeats >= Math.max(2, maxRepeats)) {
    return stopped(
      'maxRepeats',
      `The model repeated the same calls ${state.repeats} times in a row (loop.maxRepeats).`,
    );
  }
  if (state.step >= maxSteps) {
    return stopped('maxSteps', `The run reached its limit of ${maxSteps} steps (loop.maxSteps).`);
  }
  return spendingLimit(state);
}

/** The limit on tokens or money that is used up, counting the step that is not billed yet. */
export function spendingLimit({ pinned, summary, unbilled }: RunState): Ending | undefined {
  const { maxTokens, maxUsd } = pinned.definition.loop;
  const tokens = summary.tokens + (unbilled?.usage?.totalTokens ?? 0);
  if (maxTokens !== undefined && tokens >= maxTokens) {
    return stopped(
      'maxTokens',
      `The run used ${tokens} tokens, and its limit is ${maxTokens} (loop.maxTokens).`,
    );
  }
  if (maxUsd === undefined) return undefined;
  const usd = addUsd(summary.usd, unbilled ? unbilled.usd : 0);
  if (usd === null) {
    return stopped('maxUsd', 'The cost of a model call is unknown, so loop.maxUsd cannot be kept.', 'model');
  }
  return usd >= maxUsd
    ? stopped('maxUsd', `The run cost $${usd}, and its limit is $${maxUsd} (loop.maxUsd).`)
    : undefined;
}

export function timeLimit(state: RunState): Ending {
  const limit = formatDuration(state.pinned.definition.loop.timeoutMs);
  const open = state.calls.filter(isOpen);
  const running = open.find(({ attempts }) => attempts.length > 0);
  const [awaited, fault]: [string, Fault] = running
    ? [running.tool, 'tool']
    : open.length > 0
      ? ['a worker', 'runtime']
      : ['the model', 'model'];
  return stopped(
    'timeout',
    `The run reached its time limit of ${limit} (loop.timeout) while waiting for ${awaited}.`,
    fault,
  );
}
