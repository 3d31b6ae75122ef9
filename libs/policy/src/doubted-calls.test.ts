import {
  allow,
  claim,
  given,
  LOST,
  person,
  propose,
  REFUSED,
  report,
  review,
  running,
} from '@belay/core/testing';
import { evolve, initialRun } from '@belay/core';
import { expect, test } from 'vitest';
import { judge } from './judge.ts';

const pay = (amount) => ({ tool: 'pay', args: { amount } });
const erred = [...running(pay(50)), report({ status: 'unknown', error: 'No.', result: 'No.' })];
const abandoned = [...running(pay(50)), report(LOST), person('abandon')];
const verdictOn = ({ state, now }) => judge(state, state.calls[0], now);

test.each([
  ['gave an error', erred],
  ['was abandoned', abandoned],
])('after a write that %s and may have acted, the same call needs review', (_, steps) => {
  expect(verdictOn(given(steps, propose(pay(51)))).result).toBe('allowed');
  const run = given(steps, propose(pay(50)));
  expect(verdictOn(run)).toMatchObject({
    result: 'review',
    reason: expect.stringContaining('may have taken effect'),
  });
  expect(verdictOn(run.given(review(), person('approve'))).result).toBe('allowed');
});

test('a call that surely failed may be made again, even if that was learnt late', () => {
  const failed = given(abandoned, report(REFUSED), propose(pay(50)));
  expect(verdictOn(failed).result).toBe('allowed');
  expect(verdictOn(failed.given(allow(), claim(), report(REFUSED), propose(pay(50)))).result).toBe('allowed');
});

test('a log whose abandoned call is not marked keeps its old verdict', () => {
  const { events, state, now } = given(abandoned, propose(pay(50)));
  const unmarked = events.map((it) => (it.type === 'tool_result' ? { ...it, effect: undefined } : it));
  const old = unmarked.reduce(evolve, initialRun(state.summary.runId, state.pinned));
  expect(verdictOn({ state: old, now }).result).toBe('allowed');
});
