import { expect, test } from 'vitest';
import { all, allow, BUSY, claim, claimRetry, command, given, HOUR, performs } from '../testing/index.ts';
import { ANN, propose, report, running, start, wait, type Scenario } from '../testing/index.ts';
import { evolve } from './evolve.ts';
import { idempotencyKeyOf } from './idempotency.ts';
import { initialRun } from './state.ts';

const pay = (amount) => ({ tool: 'pay', args: { amount } });
const keysOf = (run: Scenario) => all(run.events, 'tool_called').map(({ idempotencyKey }) => idempotencyKey);

test('the same call of the same intent has the same key, whenever and at whichever step it is made', () => {
  const [first] = keysOf(given(start(), performs(pay(5))));
  const again = keysOf(given(wait(HOUR), start(), performs(pay(6)), performs(pay(5))));

  expect(first).toMatch(/^call_[0-9a-f]+$/);
  expect(again).toEqual([expect.not.stringContaining(first), first]);
});

test('a second identical call, another tool and another intent with the same id each have their own', () => {
  const keys = [
    ...keysOf(given(start(), performs(pay(5)), performs(pay(5)), performs({ ...pay(5), tool: 'upsert' }))),
    ...keysOf(given(start({ input: { order: 2 } }), performs(pay(5)))),
  ];
  expect(new Set(keys).size).toBe(4);
});

test("a child's keys follow from its parent's call, not from its own id", () => {
  const keyUnder = (id, idempotencyKey) => {
    const parent = { runId: 'parent', callId: id, depth: 1, idempotencyKey };
    const intent = { definition: 'shop', intent: 'Do it.', id };
    return keysOf(given(command({ type: 'start', intent, actor: ANN, parent }), performs(pay(5))))[0];
  };
  expect(keyUnder('a', 'one')).toBe(keyUnder('b', 'one'));
  expect(keyUnder('a', 'one')).not.toBe(keyUnder('a', 'other'));
});

test('every attempt has the key of the first, which was its call id where the log names none', () => {
  const run = given(start(), propose('upsert'), allow(), claim(), report(BUSY), claimRetry);
  expect(keysOf(run)).toEqual([expect.any(String), keysOf(run)[0]]);

  const old = given(running('upsert'), report(BUSY));
  old.state = old.events
    .map(({ idempotencyKey: _key, ...event }) => event)
    .reduce(evolve, initialRun(old.state.summary.runId, old.state.pinned));
  expect(idempotencyKeyOf(old.given(claimRetry).call())).toBe(old.call().callId);
});
