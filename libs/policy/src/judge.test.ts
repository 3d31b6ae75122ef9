import type { JsonObject, Rule, ToolGrant } from '@belay/contracts';
import {
  allow,
  containing,
  HOUR,
  lookedUp,
  ok,
  performs,
  person,
  propose,
  REFUSED,
  review,
  runOf,
  start,
  START,
  wait,
  type Scenario,
  type Sketch,
} from '@belay/core/testing';
import { describe, expect, test } from 'vitest';
import { judge, judgeStep } from './judge.ts';

const INPUT = { type: 'object', required: ['amount'], properties: { amount: {}, to: { type: 'string' } } };
const rule = (when: string, outcome: Rule['outcome'] = 'forbidden'): Rule => ({
  when,
  outcome,
  reason: `because ${when}`,
});
const pay = (args: JsonObject = { amount: 10 }) => ({ tool: 'pay', args });

function shop(grant: Partial<ToolGrant>, sketch: Sketch = {}) {
  return runOf({ tools: { pay: { input: INPUT, grant } }, ...sketch }).given(
    start({ input: { member: 'ann' } }),
  );
}

const verdictOn = (run: Scenario) => judge(run.state, run.call(), run.now);
const judged = (grant: Partial<ToolGrant>, args?: JsonObject) =>
  verdictOn(shop(grant).given(propose(pay(args))));

describe('standing authority', () => {
  test.each([
    ['act', 'auto', 'allowed', 'allowed'],
    ['act', 'review', 'review', 'review'],
    ['act', 'forbidden', 'denied', 'denied'],
    ['propose', 'auto', 'allowed', 'review'],
    ['propose', 'forbidden', 'denied', 'denied'],
    ['observe', 'auto', 'allowed', 'denied'],
    ['observe', 'review', 'review', 'denied'],
  ] as const)(
    'autonomy %s with authority %s: a read is %s, anything else %s',
    (autonomy, authority, read, write) => {
      const grant = { authority };
      const run = runOf({
        autonomy,
        tools: { look: { effect: 'read', grant }, upsert: { effect: 'idempotent', grant }, pay: { grant } },
      });
      run.given(start(), propose('look', 'upsert', 'pay'));
      expect(judgeStep(run.state, run.now).map(({ result }) => result)).toEqual([read, write, write]);
    },
  );

  test('of tools that the agent does not list, only a read may serve as a fallback', () => {
    const run = runOf({ tools: { cache: { effect: 'read', grant: null }, post: { grant: null } } });
    run.given(start(), propose('cache', 'post', 'nope'));
    expect(judgeStep(run.state, run.now).map(({ result }) => result)).toEqual([
      'allowed',
      'denied',
      'denied',
    ]);
  });
});

describe('rules', () => {
  test('record the rule that matched, its reason and the values seen', () => {
    const run = shop({ rules: [rule('args.amount + 1 > 10', 'review')] }).given(propose(pay()));
    expect(verdictOn(run)).toEqual({
      callId: run.call().callId,
      round: 1,
      judgedAt: START,
      result: 'review',
      rule: 'args.amount + 1 > 10',
      reason: 'because args.amount + 1 > 10',
      saw: { 'args.amount': 10 },
      spend: [],
    });
  });

  test('the strictest match wins, in any order', () => {
    const rules = [rule('true', 'review'), rule('args.amount > 5')];
    expect([rules, rules.toReversed()].map((it) => judged({ rules: it }).result)).toEqual([
      'denied',
      'denied',
    ]);
  });

  test('never loosen', () => {
    expect(judged({ authority: 'review', rules: [rule('false')] }).result).toBe('review');
    expect(judged({ authority: 'forbidden', rules: [rule('true', 'review')] }).result).toBe('denied');
  });

  test.each(['args.missing > 1', 'args.amount', '1 / 0 > 1'])('deny where %s cannot be evaluated', (when) => {
    expect(judged({ rules: [rule(when, 'review')] })).toMatchObject({
      result: 'denied',
      rule: when,
      reason: containing('could not be evaluated'),
    });
  });

  test("see the time in the definition's zone", () => {
    const resultIn = (timezone: string) =>
      verdictOn(
        shop({ rules: [rule('now.weekday == 1 && now.hour == 21')] }, { timezone }).given(propose(pay())),
      ).result;
    expect([resultIn('UTC'), resultIn('Asia/Tokyo')]).toEqual(['allowed', 'denied']);
  });
});

describe('bind', () => {
  test('overrides what the model gave, before the rules look', () => {
    const grant = { bind: { to: 'input.member' }, rules: [rule("args.to != 'ann'")] };
    expect(judged(grant, { amount: 1, to: 'eve' })).toMatchObject({
      result: 'allowed',
      args: { amount: 1, to: 'ann' },
    });
  });

  test.each([
    ['input.missing', 'could not be filled in'],
    ['7', 'not valid'],
  ])('to %s denies the call', (to, words) => {
    expect(judged({ bind: { to } })).toMatchObject({ result: 'denied', reason: containing(words) });
  });
});

describe('a lookup', () => {
  const grant = {
    lookup: [{ name: 'member', tool: 'look', args: {} }],
    rules: [rule('!lookup.member.consented')],
  };

  test.each([
    ['finds consent', [lookedUp(ok({ consented: true }))], 'allowed', 'standing authority'],
    ['finds none', [lookedUp(ok({ consented: false }))], 'denied', 'because'],
    ['fails', [lookedUp(REFUSED)], 'denied', 'the lookup member failed: It refused.'],
    ['was not made', [], 'denied', 'it was not made'],
  ])('that %s', (_, steps, result, words) => {
    expect(verdictOn(shop(grant).given(propose(pay()), steps))).toMatchObject({
      result,
      reason: containing(words),
    });
  });
});

describe('an approval', () => {
  const grant = {
    rules: [rule('args.amount > 5', 'review'), rule('args.amount > 100')],
    spend: [{ budget: 'money', amount: 'args.amount' }],
  };
  const approved = (args?: JsonObject) =>
    verdictOn(shop(grant).given(propose(pay()), review(), person('approve', { args })));

  test('satisfies the review, and only then is anything spent', () => {
    expect(judged(grant)).toMatchObject({ result: 'review', spend: [] });
    expect(approved()).toMatchObject({
      result: 'allowed',
      reason: containing('approved by bob'),
      spend: [{ amount: '10' }],
    });
  });

  test('with an edit is judged and paid for as edited', () => {
    expect(approved({ amount: 50 })).toMatchObject({ result: 'allowed', spend: [{ amount: '50' }] });
    expect(approved({ amount: 10_000 })).toMatchObject({ result: 'denied', rule: 'args.amount > 100' });
    expect(approved({})).toMatchObject({ result: 'denied', reason: containing('not valid') });
  });

  test('does not cover bound arguments that have changed since', () => {
    const run = shop({ authority: 'review', bind: { amount: 'now.hour' } }).given(propose(pay({})));
    run.given(review(verdictOn(run)), person('approve'));
    expect([verdictOn(run).result, verdictOn(run.given(wait(HOUR))).result]).toEqual(['allowed', 'review']);
  });
});

describe('spend', () => {
  test('adds up exactly for each budget and key', () => {
    const spend = [
      { budget: 'money', amount: 'args.amount' },
      { budget: 'money', amount: '0.2' },
      { budget: 'money', amount: '1', key: 'input.member' },
    ];
    expect(judged({ spend }, { amount: 0.1 }).spend).toEqual([
      { budget: 'money', key: '', amount: '0.3' },
      { budget: 'money', key: 'ann', amount: '1' },
    ]);
  });

  test.each([
    { amount: '-1' },
    { amount: "'10'" },
    { amount: '0.0 / 0.0' },
    { amount: '1.0 / 0.0' },
    { amount: 'args.missing' },
    { amount: '1', key: "''" },
    { amount: '1', key: 'null' },
  ])('of %j denies the call, and nobody is asked to review it', (entry) => {
    expect(judged({ authority: 'review', spend: [{ budget: 'money', ...entry }] })).toMatchObject({
      result: 'denied',
      reason: containing('budget money'),
      spend: [],
    });
  });
});

describe('within a step', () => {
  const rules = [
    rule('args.amount > 100'),
    rule("run.calls.exists(c, c.tool == 'pay' && c.status != 'denied')"),
  ];
  const results = (run: Scenario) => judgeStep(run.state, run.now).map(({ result }) => result);

  test('each call sees what became of those before it, and not itself or those after', () => {
    expect(results(shop({ rules }).given(propose(pay({ amount: 500 }), pay(), pay())))).toEqual([
      'denied',
      'allowed',
      'denied',
    ]);
  });

  test('a call that is judged again sees a later one that went ahead', () => {
    const run = shop({ rules }).given(propose(pay(), pay()), review({ call: 0 }), allow(), person('approve'));
    expect(results(run)).toEqual(['denied']);
  });

  test('calls see the results of earlier steps', () => {
    const grant = { rules: [rule("!run.calls.exists(c, c.status == 'ok' && c.result.stock > 0)")] };
    const withStock = (stock: number) =>
      results(shop(grant).given(performs('look', { stock }), propose(pay())));
    expect([withStock(1), withStock(0)]).toEqual([['allowed'], ['denied']]);
  });
});
