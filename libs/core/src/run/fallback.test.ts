import { expect, test } from 'vitest';
import {
  allow,
  at,
  BUSY,
  claim,
  claimRetry,
  containing,
  deny,
  LOST,
  ok,
  person,
  propose,
  reconciled,
  REFUSED,
  report,
  review,
  running,
  runOf,
  settled,
  start,
  wait,
} from '../testing/index.ts';

const reconcile = { tool: 'look', args: {}, happened: 'size(result) > 0' };
const shop = () =>
  runOf({
    tools: {
      look: { effect: 'read', attempts: 1, fallback: 'post' },
      pay: { attempts: 1, fallback: 'post', reconcile, grant: { bind: { to: 'input.to' } } },
      post: { attempts: 2 },
    },
  });
const ruledOut = [...running('pay'), report(LOST), wait(315_000), settled, reconciled(false)];

test('a sure failure goes to the fallback through the guard, and the model reads of both', () => {
  const run = shop()
    .given(running('pay'))
    .when(report(REFUSED))
    .then('tool_attempt_failed', { type: 'fallback_selected', tool: 'post', error: 'It refused.' })
    .when(claim())
    .thenRefused('conflict')
    .given(allow(), claim(), report(ok('posted')));
  expect(run.answers()).toEqual(['[pay failed, so post was called instead. It refused.]\nposted']);
});

test('the fallback gets the bound arguments, not those that the model gave for them', () => {
  shop()
    .given(running({ tool: 'pay', args: { to: 'eve' } }, { args: { to: 'ann' } }), report(REFUSED), allow())
    .when(claim())
    .then({ type: 'tool_called', tool: 'post', args: { to: 'ann' }, deadline: at(15_000) });
});

test('an approval does not pass to the fallback', () => {
  const run = shop().given(
    start(),
    propose('pay'),
    review(),
    person('approve'),
    allow(),
    claim(),
    report(REFUSED),
  );
  expect(run.call().approval).toBeUndefined();
});

test('the fallback has attempts of its own', () => {
  shop()
    .given(running('pay'), report(REFUSED), allow(), claim())
    .when(report(BUSY))
    .then('tool_attempt_failed')
    .given(claimRetry)
    .when(report(BUSY))
    .then('tool_attempt_failed', 'tool_result', 'cost');
});

test('a read with no reply casts no doubt on the write that stands in for it', () => {
  const fellBack = [...running('look'), report(LOST)];
  shop().given(fellBack).when(deny()).then('permission_check', 'tool_result', 'cost');
  shop().given(fellBack).when(review()).then('permission_check', 'approval_requested', 'cost', 'run_waiting');
});

test('a late success of the first tool stops a fallback that has not started', () => {
  const run = shop()
    .given(ruledOut, allow())
    .when(report(ok('paid')))
    .then({ type: 'tool_result', tool: 'pay', ok: true, result: 'paid' }, 'cost')
    .when(claim())
    .thenRefused('conflict');
  expect(run.answers()).toEqual([containing('late result of pay itself.]\npaid')]);
});

test('once the fallback has started, it is only recorded', () => {
  shop()
    .given(ruledOut, allow(), claim())
    .when(report(ok('paid'), { attempt: 1 }))
    .then({ type: 'tool_result', tool: 'pay', ok: true, result: 'paid', late: true });
});
