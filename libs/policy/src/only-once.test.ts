import {
  allow,
  ANN,
  claim,
  claimRetry,
  command,
  deny,
  LOST,
  ok,
  person,
  propose,
  REFUSED,
  report,
  running,
  runOf,
  Scenario,
  start,
  tickAfter,
  type Step,
} from '@belay/core/testing';
import { describe, expect, test } from 'vitest';
import { judge } from './judge.ts';

const PAY = { tool: 'pay', args: { order: 'O-1' } };

describe.each(["c.status != 'denied'", "c.status in ['pending', 'ok', 'unknown']"])('with %s', (status) => {
  const when = `thread.calls.exists(c, c.tool == 'pay' && c.args.order == args.order && ${status})`;
  const grant = { rules: [{ when, outcome: 'forbidden', reason: 'once' } as const] };

  function again(pay: object, steps: Step[]) {
    const run = runOf({ tools: { pay: { grant, ...pay }, post: {} } }).given(...steps, propose(PAY));
    return judge(run.state, run.call(), run.now);
  }
  const fellBack = [...running(PAY), report(REFUSED), allow(), claim()];
  const lost = [...running(PAY), report(LOST), tickAfter(600_000)];

  test.each([
    ['its fallback paid', { fallback: 'post' }, [...fellBack, report(ok())]],
    [
      'its reply was lost, and the next try denied',
      { effect: 'idempotent' },
      [...lost, deny(), person('abandon')],
    ],
    [
      'its reply was lost, and the next try failed',
      { effect: 'idempotent' },
      [...running(PAY), report(LOST), claimRetry, report(REFUSED), person('abandon')],
    ],
  ])('a payment is not made again after %s', (_what, pay, steps) => {
    expect(again(pay, steps)).toMatchObject({ result: 'denied', reason: 'once' });
  });

  test('a payment whose fallback failed too counts as failed', () => {
    expect(again({ fallback: 'post' }, [...fellBack, report(REFUSED)]).result).toBe(
      status.includes('denied') ? 'denied' : 'allowed',
    );
  });
});

test.each([
  ['a fork, by its rule', undefined, 'once'],
  ['a retry, with no rule', 'run-1', expect.stringContaining('before this run was retried')],
])('what a fallback paid is not paid again in %s', (_where, retryOf, reason) => {
  const when = "thread.calls.exists(c, c.tool == 'pay' && c.status != 'denied')";
  const rules = retryOf ? [] : [{ when, outcome: 'forbidden', reason: 'once' }];
  const { state } = runOf({ tools: { pay: { grant: { rules }, fallback: 'post' }, post: {} } }).given(
    ...running(PAY),
    report(REFUSED),
    allow(),
    claim(),
    report(ok()),
  );
  const intent = { definition: 'shop', id: 'again', intent: state.intent };
  const fork = { origin: state, seq: state.lastSeq };
  const run = new Scenario(state.pinned, 'again');
  run.given(command({ type: 'start', intent, actor: ANN, fork, retryOf }), propose(PAY));

  expect(judge(run.state, run.call(), run.now)).toMatchObject({ result: 'denied', reason });
});

test('a space does not make a new id of one that the user gave', () => {
  const grant = { grounded: [{ arg: 'order', from: [{ kind: 'user' }], otherwise: 'review' }] };
  const results = ['O-1', ' O-1', 'O-1 ', 'O-1\n'].map((order) => {
    const run = runOf({ tools: { pay: { grant } } });
    run.given(start({ intent: 'Refund O-1 now, O-1\nI say.' }), propose({ tool: 'pay', args: { order } }));
    return judge(run.state, run.call(), run.now).result;
  });
  expect(results).toEqual(['allowed', 'review', 'review', 'review']);
});
