import type { JsonObject, Rule, ToolGrant } from '@belay/contracts';
import {
  allow,
  claim,
  containing,
  deny,
  HOUR,
  lookedUp,
  needs,
  ok,
  performs,
  person,
  pin,
  propose,
  REFUSED,
  report,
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
      guardVersion: 2,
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
    ['finds consent', [needs('member'), lookedUp(ok({ consented: true }))], 'allowed', 'standing authority'],
    ['finds none', [needs('member'), lookedUp(ok({ consented: false }))], 'denied', 'because'],
    ['fails', [needs('member'), lookedUp(REFUSED)], 'denied', 'the lookup member failed: It refused.'],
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

  const three = () => shop({ rules }).given(propose(pay({ amount: 500 }), pay(), pay()));

  test('a call that reads earlier calls waits for the results of earlier writes', () => {
    const run = three();
    expect(results(run)).toEqual(['denied']);
    expect(results(run.given(deny({ call: 0 })))).toEqual(['allowed']);
    expect(results(run.given(allow({ call: 1 }), claim({ call: 1 })))).toEqual([]);
    expect(results(run.given(report(REFUSED, { call: 1 })))).toEqual(['denied']);
  });

  test('each read sees what became of those before it, and not itself or those after', () => {
    const run = runOf({ tools: { pay: { effect: 'read', grant: { rules } } } });
    run.given(start(), propose(pay({ amount: 500 }), pay(), pay()));
    expect(results(run)).toEqual(['denied', 'allowed', 'denied']);
  });

  test('the first guard held no call back', () => {
    const verdicts = judgeStep(three().state, START, Infinity, 1);
    expect(verdicts.map(({ result }) => result)).toEqual(['denied', 'allowed', 'denied']);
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

test('the first guard, which replays need, fills in nothing, takes any name, gives one reason and asks again', () => {
  const input = { type: 'object', properties: { amount: {}, fee: { default: 1 } } };
  const grant = { rules: [rule('true', 'review'), rule('1 == 1', 'review')] };
  const call = pay({ amount: 1, Amount: 2 });
  const run = runOf({ tools: { pay: { input, grant } } }).given(
    start(),
    propose(call),
    review(),
    person('reject'),
    propose(call),
  );
  const { result, reason, args } = judge(run.state, run.call(), run.now, { guardVersion: 1 });
  expect([result, reason, args]).toEqual(['review', 'because true', undefined]);
});

describe('a later version', () => {
  const later = (grant) => ({ ...pin({ tools: { pay: { input: INPUT, grant } } }), version: 2 });
  const under = (grant) => {
    const run = shop({}).given(propose(pay(), pay()));
    return judge(run.state, run.call(), run.now, { successor: later(grant) });
  };

  test.each([
    ['asks for review', { authority: 'review', rules: [rule('true', 'review')] }],
    ['forbids other calls', { rules: [rule('args.amount > 10')] }],
  ])('that only %s changes nothing', (_, grant) => {
    expect(under(grant)).toMatchObject({ result: 'allowed' });
  });

  test.each([
    ['a lookup that the run did not make', 'lookup.member.blocked', 'could not be evaluated'],
    ['a write with no result yet', "run.calls.exists(c, c.status == 'ok')", 'no result yet'],
  ])('denies where its rule reads %s', (_, when, words) => {
    expect(under({ rules: [rule(when)] })).toMatchObject({
      result: 'denied',
      reason: containing(words),
      overruledBy: 2,
    });
  });
});
