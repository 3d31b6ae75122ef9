import { describe, expect, test } from 'vitest';
import {
  at,
  cancel,
  CHARGE,
  claimModel,
  command,
  containing,
  given,
  hold,
  MINUTE,
  modelFails,
  park,
  performs,
  propose,
  reply,
  running,
  start,
  wait,
} from '../testing/index.ts';

const REPLY = ['model_selected', 'prompt_assembled', 'reasoning'] as const;

describe('a reply', () => {
  test('gives every call an id of its own, whatever ids the model uses', () => {
    const call = { tool: 'look', args: {}, providerId: 'call_0' };
    const run = given(start(), performs(call), propose(call, call, call));
    expect(new Set([0, 1, 2, 3].map((index) => run.call(index).callId)).size).toBe(4);
  });

  test('has its invalid calls answered at once, and the others go on', () => {
    const run = given(start())
      .when(propose({ tool: 'nope', args: {}, invalid: 'No such tool.' }, 'look'))
      .then(...REPLY, {
        type: 'tool_result',
        tool: 'nope',
        ok: false,
        error: 'No such tool.',
        cause: 'invalid',
      });
    expect(run.call(1).phase.is).toBe('checking');
  });

  test('with half an emoji in a repeated call is recorded', () => {
    const bad = propose({ tool: 'nope', args: { text: '\ud83d' }, invalid: 'No such tool.' });
    given(start(), bad)
      .when(bad)
      .then(...REPLY, 'tool_result', 'cost');
  });

  test.each(['length', 'filtered'] as const)('that is cut off (%s) never completes the run', (finish) => {
    const { summary } = given(start(), reply({ finish })).state;
    expect(summary).toMatchObject({ status: 'stopped', unmet: ['a complete answer'], fault: 'model' });
  });

  test('that is cut off has none of its calls made', () => {
    given(start())
      .when(reply({ finish: 'length', calls: [{ tool: 'pay', args: {} }] }))
      .then(
        ...REPLY,
        { type: 'tool_result', ok: false, error: containing('cut off'), cause: 'invalid' },
        'cost',
      );
  });

  test('that is sent again changes nothing', () => {
    given(start(), propose('look'))
      .when(reply({}, { step: 1, answerId: 'answer-1-1' }))
      .thenNothing();
  });

  test('from a second planner is only paid for, once', () => {
    const duplicate = reply({}, { step: 1, answerId: 'other' });
    const run = given(start(), reply())
      .when(duplicate)
      .then({ type: 'cost', step: 1, tokens: 100, usd: 0.01, wasted: 'other' })
      .when(duplicate)
      .thenNothing();
    expect(run.state.summary).toMatchObject({ status: 'completed', tokens: 200, usd: 0.02 });
  });

  test('cannot complete a run whose call is open', () => {
    given(running('pay')).when(reply()).then({ type: 'cost', tokens: 100, usd: 0.01, wasted: 'answer-2-1' });
  });
});

describe('a model failure', () => {
  const failed = {
    type: 'model_failed',
    model: 'test-model',
    kind: 'transient',
    error: 'The model is busy.',
    durationMs: 5,
  } as const;

  test('is retried no sooner than Retry-After says', () => {
    given(start())
      .when(modelFails({ status: 429, retryAfterMs: 7000 }))
      .then({ ...failed, status: 429, retryAt: at(7000) });
  });

  test('ends the run when attempts run out', () => {
    const run = given(start(), modelFails(), modelFails()).when(modelFails()).then(failed, 'run_ended');
    expect(run.state.summary).toMatchObject({
      status: 'failed',
      outcome: 'The model is busy.',
      fault: 'model',
    });
  });

  test('counts against its own step only', () => {
    given(start(), modelFails(), modelFails(), performs('look'))
      .when(modelFails())
      .then({ ...failed, attempt: 1, retryAt: at(500) });
  });

  test.each([
    ['permanent', 'model'],
    ['overflow', 'model'],
    ['setup', 'runtime'],
  ] as const)('of kind %s ends the run at once, as the fault of the %s', (kind, fault) => {
    const run = given(start()).when(modelFails({ kind })).then('model_failed', 'run_ended');
    expect(run.state.summary).toMatchObject({ status: 'failed', fault });
  });

  test('is not retried after the time-out, also while the run is parked', () => {
    const forAges = modelFails({ retryAfterMs: Number.MAX_SAFE_INTEGER });
    given(start()).when(forAges).then(failed, 'run_ended');
    given(start(), park).when(forAges).then(failed, 'run_ended');
  });

  test('of an attempt that has failed already uses up no other', () => {
    given(start(), modelFails())
      .when(modelFails({}, { attempt: 1, answerId: 'other' }))
      .thenNothing();
  });

  test('is paid for if it used tokens', () => {
    given(start())
      .when(modelFails({ charge: CHARGE }))
      .then('model_failed', 'cost');
  });
});

describe('a model call paid from a budget', () => {
  const claimed = claimModel(hold('0.5'));

  test('is claimed once, and settles to its real cost', () => {
    given(start())
      .when(claimed)
      .then({ type: 'model_claimed', hold: hold('0.5'), deadline: at(65_000) })
      .when(claimed)
      .thenNothing()
      .when(propose('look'))
      .then({ type: 'model_settled', usd: 0.01 }, ...REPLY);
  });

  test.each([
    ['nothing if it was refused', { status: 429 }, 0],
    ['the estimate if it was cut short', {}, 0.5],
  ])('costs %s', (_, failure, usd) => {
    given(start(), claimed).when(modelFails(failure)).then({ type: 'model_settled', usd }, 'model_failed');
  });

  test.each([
    ['cancelled', cancel],
    ['parked', park],
    ['out of time', wait(15 * MINUTE)],
    ['busy with a call', propose('look')],
  ])('cannot be claimed for a run that is %s', (_, step) => {
    given(start(), step)
      .when(claimModel(hold('0.5'), 'next'))
      .thenRefused('conflict');
  });

  test('stops the run if the budget is exhausted, unless that step is past', () => {
    const exhausted = command({ type: 'deny_model', step: 1, reason: 'No money.' });
    expect(given(start(), exhausted).state.summary).toMatchObject({ status: 'stopped', fault: 'policy' });
    given(start(), propose('look')).when(exhausted).thenNothing();
  });
});
