import { claim, lookedUp, ok, person, propose, REFUSED, report, runOf, start } from '@belay/core/testing';
import { containing, hold, type Scenario } from '@belay/core/testing';
import { expect, test } from 'vitest';
import { judgeStep } from './judge.ts';

const guard =
  (exhausted?) =>
  ({ state, now }: Scenario) => ({
    type: 'record_verdicts',
    verdicts: judgeStep(state, now).map((it) => ({
      ...it,
      holds: it.spend.map(({ amount }) => hold(amount)),
      exhausted,
    })),
  });
const pay = (args) => ({ tool: 'pay', args });
const parses = (parsedArgs) => [
  claim(),
  report({ status: 'failed', error: '', transient: true, parsedArgs }),
];
const asked = (run: Scenario) => run.events.findLast(({ type }) => type === 'approval_requested');
const rule = (when, outcome, reason) => ({ when, outcome, reason });

const EMPTY = { budget: 'money', reason: 'Nothing is left.' };
const ANN = { to: 'ann', amount: 250 };
const EVE = { to: 'eve', amount: 9000 };
const limited = {
  lookup: [{ name: 'limit', tool: 'look', args: { to: '{{ args.to }}' } }],
  rules: [
    rule('args.amount > lookup.limit', 'forbidden', 'over the limit'),
    rule('args.amount > 100', 'review', 'large'),
  ],
};

test.each([false, true])('an edit that a fresh lookup denies is undone, with separate: %s', (separate) => {
  const run = runOf({ tools: { pay: { grant: limited } }, approvals: { expiresInMs: 1000, separate } });
  const judged = [guard(), lookedUp(ok(300)), guard()];
  run.given(start(), propose(pay(ANN)), judged, person('approve', { args: EVE }), judged, judged);

  expect(asked(run)).toMatchObject({
    args: ANN,
    reason: 'large; the edit by bob was denied: over the limit',
  });
  run.given(person('approve'), judged, claim(), report(ok()));
  expect([run.call().judgedArgs, run.answers()]).toEqual([ANN, ['done']]);
});

test('so is one that a budget denies, and the call then waits even if no rule asks any more', () => {
  const grant = { ...limited, rules: [rule('args.amount > lookup.limit', 'review', 'large')] };
  const run = runOf({ tools: { pay: { grant } } }).given(
    start(),
    propose(pay(ANN)),
    guard(),
    lookedUp(ok(100)),
    guard(),
  );
  run.given(person('approve', { args: EVE }), guard(), lookedUp(ok(100)), guard(EMPTY));
  run.given(guard(), lookedUp(ok(300)), guard());
  expect(asked(run)).toMatchObject({ args: ANN, reason: 'the edit by bob was denied: Nothing is left.' });

  run.given(person('approve'), guard(), lookedUp(ok(300)), guard(EMPTY));
  expect(run.answers()).toEqual([containing('denied: Nothing is left.')]);
});

test('an edit that a transform changes is shown again, though no rule asks for that', () => {
  const grant = { rules: [rule("args.amount > 100 && args.to != 'ann'", 'review', 'a new payee')] };
  const run = runOf({ tools: { pay: { grant } } });
  run.given(
    start(),
    propose(pay({ to: 'bo', amount: 3 })),
    guard(),
    parses({ to: 'bo', amount: 300 }),
    guard(),
  );
  run.given(person('approve', { args: { to: 'ann', amount: 300 } }), guard());
  run.given(parses({ to: 'ann', amount: 30_000 }), guard());

  expect(run.call().phase.is).toBe('reviewing');
  expect(asked(run)).toMatchObject({ args: { amount: 30_000 }, reason: containing('schema changed') });
});

test('the bound arguments that a fallback inherits cannot be edited or left out', () => {
  const tools = {
    pay: { fallback: 'wire', grant: { bind: { account: "'ours'" } } },
    wire: { grant: { authority: 'review' } },
  };
  const run = runOf({ tools }).given(
    start(),
    propose(pay({ amount: 5 })),
    guard(),
    claim(),
    report(REFUSED),
    guard(),
  );

  run
    .when(person('approve', { args: { amount: 5, account: 'theirs' } }))
    .thenRefused('unprocessable', 'bound');
  run.given(person('approve', { args: { amount: 4 } }), guard());
  expect(run.call()).toMatchObject({ phase: { is: 'granted' }, judgedArgs: { amount: 4, account: 'ours' } });
});
