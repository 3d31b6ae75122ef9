import type { RunEvent } from '@belay/contracts';
import { lookedUp, ok, person, pin, REFUSED, runOf, start, type Scenario } from '@belay/core/testing';
import { judge, judgeEdit } from '@belay/policy';
import { describe, expect, test } from 'vitest';
import { judgeRun } from './backtest/judge-run.ts';
import { Replayer } from './index.ts';
import { PastConversations } from './past-conversations.ts';
import { guard, historyOf, pay, plan } from './testing/runs.ts';

const DATA = { member: { frozen: false, name: 'Ann' }, credit: { score: 3 }, constructor: { is: true } };
const read = (name) => ({ name, tool: 'look', args: {} });
const BOTH = ['member', 'credit'].map(read);
/** Unless told, it has the lookups that its expressions name. */
function shop(grant) {
  const lookup = BOTH.filter(({ name }) => JSON.stringify(grant).includes(name));
  return { tools: { pay: { grant: { lookup, ...grant } } } };
}
const forbid = (when, reason = 'no') => ({ when, outcome: 'forbidden', reason });
const review = (when, reason = 'ask') => ({ when, outcome: 'review', reason });

/** Lets the guard and an executor work until every call has its verdict. */
function judged(run: Scenario, outcomeOf = (name) => ok(DATA[name])): Scenario {
  for (let turn = 0; turn < 10; turn++) {
    const task = run.due().find(({ kind }) => kind === 'read_requested' || kind === 'check_requested');
    if (task) run.given(task.kind === 'read_requested' ? lookedUp(outcomeOf(task.name)) : guard());
  }
  return run;
}
const proposed = (grant, ...calls) => runOf(shop(grant)).given(start(), plan(...calls));
const all = (run: Scenario, type: RunEvent['type']) => run.events.filter((it) => it.type === type);
const made = (run: Scenario) => all(run, 'tool_read').map(({ name }) => name);
const results = (run: Scenario) => all(run, 'permission_check').map(({ result }) => result);

const FROZEN = forbid('lookup.member.frozen');
const POOR = 'lookup.credit.score < 5';
const SPEND = [{ budget: 'money', amount: 'lookup.credit.score' }];

test.each([
  ['no expression reads one', { lookup: BOTH, rules: [forbid(`false && ${POOR}`)] }, ['member'], 'allowed'],
  [
    'a rule denies before one that nothing reads',
    { lookup: BOTH, rules: [forbid(POOR)] },
    ['credit'],
    'denied',
  ],
  ['authority denies', { authority: 'forbidden', rules: [FROZEN] }, [], 'denied'],
  ['a later rule denies', { rules: [FROZEN, forbid('args.amount > 1')] }, [], 'denied'],
  ['a rule fails', { rules: [FROZEN, forbid('args.absent')] }, [], 'denied'],
  ['&& is false on the left', { rules: [forbid(`args.amount > 50 && ${POOR}`)] }, [], 'allowed'],
  ['&& is false on the right', { rules: [forbid(`${POOR} && args.amount > 50`)] }, [], 'allowed'],
  ['&& is open', { rules: [forbid(`${POOR} && args.amount > 5`)] }, ['credit'], 'denied'],
  ['|| is true', { rules: [review(`${POOR} || args.amount > 5`)] }, [], 'review'],
  ['?: goes the other way', { rules: [forbid(`args.amount > 50 ? ${POOR} : false`)] }, [], 'allowed'],
  ['one lookup settles &&', { rules: [forbid(`lookup.member.frozen && ${POOR}`)] }, ['member'], 'allowed'],
  ['the other side fails', { rules: [forbid('lookup.member.frozen && args.absent')] }, ['member'], 'allowed'],
  ['one lookup denies', { rules: [review('lookup.member.frozen'), forbid(POOR)] }, ['credit'], 'denied'],
  ['a review may yet be denied', { authority: 'review', rules: [forbid(POOR)] }, ['credit'], 'denied'],
  ['has() asks', { rules: [forbid('has(lookup.member)')] }, ['member'], 'denied'],
  ['.? asks', { rules: [forbid('lookup.?credit.score.orValue(9) < 5')] }, ['credit'], 'denied'],
  ['[?] asks', { rules: [forbid("lookup[?'credit'].hasValue()")] }, ['credit'], 'denied'],
  ['a macro asks', { rules: [forbid(`[1].exists(n, ${POOR})`)] }, ['credit'], 'denied'],
  [
    'the map is read whole',
    { lookup: BOTH, rules: [forbid("'credit' in lookup")] },
    ['member', 'credit'],
    'denied',
  ],
  [
    'one is named constructor',
    { lookup: [read('constructor')], rules: [forbid('has(lookup.constructor.is)')] },
    ['constructor'],
    'denied',
  ],
  ['an amount reads one', { spend: SPEND }, ['credit'], 'allowed'],
  ['a denied call has an amount', { spend: SPEND, rules: [forbid('true')] }, [], 'denied'],
  ['only an unmatched reason reads one', { rules: [forbid('false', '{{ lookup.member }}')] }, [], 'allowed'],
])('where %s, only what is needed is read, and the run replays', async (_, grant, names, result) => {
  const run = judged(proposed(grant, pay(10)));

  expect([made(run), results(run)]).toEqual([names, [result]]);
  expect(await new Replayer(historyOf(run)).replay(run.state.summary.runId)).toMatchObject({
    difference: null,
    verdicts: 1,
  });
});

test.each([
  ['forbidden', [], 'denied'],
  ['review', ['member'], 'review'],
])("a policy's grounding with %s holds for a bound argument too", (otherwise, names, result) => {
  const grounded = [{ arg: 'amount', from: [{ kind: 'user' }], otherwise, policy: 'p' }];
  const run = judged(proposed({ grounded, bind: { amount: '7' }, rules: [FROZEN] }, pay(10)));
  expect([made(run), all(run, 'permission_check')]).toMatchObject([names, [{ result, policy: 'p' }]]);
});

test('the reason of a rule that matches gets its lookup', () => {
  const run = judged(proposed({ rules: [forbid('true', 'not for {{ lookup.member.name }}')] }, pay(1)));
  expect(all(run, 'permission_check')).toMatchObject([{ reason: 'not for Ann' }]);
});

test('a lookup that fails denies the call, and no other is made', () => {
  const run = judged(proposed({ rules: [FROZEN, forbid(POOR)] }, pay(1)), () => REFUSED);
  expect([made(run), results(run)]).toEqual([['member'], ['denied']]);
});

test.each(['auto', 'review'])('a lookup that nothing reads must succeed, with authority %s', (authority) => {
  const run = judged(proposed({ lookup: [read('member')], authority }, pay(1)), () => REFUSED);
  expect(all(run, 'permission_check')).toMatchObject([
    { result: 'denied', reason: 'the lookup member failed: It refused.' },
  ]);
});

const LARGE = { rules: [forbid(`args.amount > 50 && ${POOR}`)] };

test('no call of a step is granted while another needs a lookup', () => {
  const run = proposed(LARGE, pay(1), pay(60), pay(2)).given(guard());
  expect(results(run)).toEqual([]);
  expect([results(judged(run)), made(run)]).toEqual([['allowed', 'denied', 'allowed'], ['credit']]);
});

test('an edit that needs a lookup is left to the guard, which makes it', () => {
  const run = judged(proposed({ ...LARGE, authority: 'review' }, pay(1)));
  expect(judgeEdit(run.state, run.call(), { amount: 60 }, run.now).result).toBe('review');

  judged(run.given(person('approve', { args: { amount: 60 } })));
  expect([made(run), results(run)]).toEqual([['credit'], ['review', 'denied', 'review']]);
});

test("a later version's rule asks for a lookup that the run's own rules spared", () => {
  const rules = [forbid(`args.amount > 50 && ${FROZEN.when}`)];
  const run = proposed({ rules }, pay(1));
  const successor = { ...pin(shop({ rules: [FROZEN] })), version: 2 };
  expect(judge(run.state, run.call(), run.now, { successor })).toMatchObject({ needs: 'member' });
});

describe('a back-test', () => {
  async function tried(run: Scenario, grant) {
    const history = historyOf(run);
    const { trips } = await judgeRun(
      history,
      run.state.summary.runId,
      pin(shop(grant)),
      new PastConversations(history),
    );
    return [...trips.values()].map(({ judged: it }) => it.gap ?? it.result);
  }

  test('says so where a new rule needs a lookup that was never made, and judges the rest', async () => {
    const run = judged(proposed(LARGE, pay(1), pay(20), pay(60)));
    expect(await tried(run, { rules: [forbid(`args.amount > 10 && ${POOR}`)] })).toEqual([
      'allowed',
      'the lookup credit was not recorded with these arguments',
      'denied',
    ]);
  });

  test('passes over a failed lookup that the new rules do not need', async () => {
    const run = judged(proposed({ rules: [FROZEN] }, pay(1)), () => REFUSED);
    const rules = [forbid(`args.amount > 50 && ${FROZEN.when}`)];
    expect(await tried(run, { rules })).toEqual(['allowed']);
  });
});
