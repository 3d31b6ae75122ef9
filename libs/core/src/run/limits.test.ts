import { expect, test } from 'vitest';
import {
  allow,
  claim,
  containing,
  given,
  MINUTE,
  ok,
  performs,
  propose,
  reply,
  report,
  running,
  runOf,
  start,
  tickAfter,
} from '../testing/index.ts';

const stopped = (limit: string, fault = 'agent') =>
  ({
    type: 'run_ended',
    status: 'stopped',
    outcome: containing(`loop.${limit}`),
    output: null,
    unmet: [`finish within loop.${limit}`],
    fault,
    unknown: [],
  }) as const;

const REPLY = ['model_selected', 'prompt_assembled', 'reasoning'] as const;
const looking = [propose('look'), allow(), claim()];

test('maxSteps lets the last step finish its calls', () => {
  runOf({ loop: { maxSteps: 1 } })
    .given(running('pay'))
    .when(report(ok()))
    .then('tool_result', 'cost', stopped('maxSteps'));
});

test('a final answer on the last step completes the run', () => {
  expect(runOf({ loop: { maxSteps: 1 } }).given(start(), reply()).state.summary.status).toBe('completed');
});

test('maxToolCalls makes the calls that fit, and then stops', () => {
  runOf({ loop: { maxToolCalls: 1 } })
    .given(start())
    .when(propose('look', 'pay'))
    .then(...REPLY, {
      type: 'tool_result',
      tool: 'pay',
      ok: false,
      error: containing('limit of 1'),
      cause: 'ended',
    })
    .given(allow({ call: 0 }), claim({ call: 0 }))
    .when(report(ok(), { call: 0 }))
    .then('tool_result', 'cost', stopped('maxToolCalls'));
});

test.each([
  ['maxTokens', 200],
  ['maxUsd', 0.02],
])('%s stops a run before the calls of the step that reached it', (limit, value) => {
  runOf({ loop: { [limit]: value } })
    .given(start(), performs('look'))
    .when(propose('pay'))
    .then(...REPLY, 'tool_result', 'cost', stopped(limit));
});

test('maxUsd stops a run whose cost is unknown', () => {
  runOf({ loop: { maxUsd: 1 } })
    .given(start())
    .when(reply({ calls: [{ tool: 'pay', args: {} }], charge: { usage: null, usd: null } }))
    .then(...REPLY, 'tool_result', 'cost', stopped('maxUsd', 'model'));
});

test.each([
  ['small', 'same'],
  ['kept by reference', 'x'.repeat(300_000)],
])('maxRepeats warns once and then stops, where the result is %s', (_, result) => {
  runOf({ loop: { maxRepeats: 3 } })
    .given(start(), performs('look', result), looking)
    .when(report(ok(result)))
    .then('tool_result', 'cost', { type: 'repeat_warned', text: containing('2 times in a row') })
    .when(tickAfter(1))
    .thenNothing()
    .given(looking)
    .when(report(ok(result)))
    .then('tool_result', 'cost', stopped('maxRepeats'));
});

test('a call with another result, or other arguments, is no repeat', () => {
  const run = runOf({ loop: { maxRepeats: 2 } }).given(
    start(),
    performs('look', 1),
    performs('look', 2),
    performs({ tool: 'look', args: { page: 2 } }, 2),
  );
  expect(run.state.summary.status).toBe('running');
});

test.each([
  ['model', [start()], []],
  ['runtime', [start(), propose('look')], ['tool_result', 'cost']],
  ['tool', running('look'), ['tool_result', 'cost']],
] as const)('timeout names the %s as what it waited for', (fault, steps, before) => {
  given(...steps)
    .when(tickAfter(15 * MINUTE))
    .then(...before, stopped('timeout', fault));
});
