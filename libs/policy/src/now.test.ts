import { HOUR, person, propose, review, runOf, start, wait } from '@belay/core/testing';
import { expect, test } from 'vitest';
import {
  checkExpression,
  evaluate,
  judge,
  localTime,
  withInstructions,
  withRoundedInstructions,
} from './index.ts';

const NEW_YEAR = Date.parse('2026-12-31T23:30:00Z');

test.each([
  ['now.date', 'UTC', '2026-12-31'],
  ['now.date', 'Europe/Oslo', '2027-01-01'],
  ['now.year + 1', 'Europe/Oslo', 2028],
  ['now.time', 'Europe/Oslo', '2026-12-31T23:30:00.000Z'],
  ["now.time - timestamp('2026-12-01T00:00:00Z') > duration('720h')", 'UTC', true],
  ["now.time + duration('1h') < timestamp('2027-01-01T00:00:00Z')", 'UTC', false],
])('%s in %s is %j', (source, timezone, value) => {
  expect(checkExpression(source, ['now'])).toBeUndefined();
  expect(evaluate(source, { now: localTime(NEW_YEAR, timezone) })).toEqual(value);
});

test('a time is not compared with text', () => {
  expect(checkExpression("now.time > '2026'", ['now'])).toContain('no such overload');
});

test('instructions give the date, except in a replay of 0.1.0, which had none', () => {
  const { state } = runOf({ instructions: 'Today is {{ now.date }}.' }).given(start());
  expect(withInstructions(state).pinned.definition.instructions).toBe('Today is 2026-03-02.');
  expect(withRoundedInstructions(state).pinned.definition.instructions).toBe('Today is {{ now.date }}.');
});

test('a call that is bound to the time can be approved, and rules see the time of the verdict', () => {
  const rules = [{ when: "now.time < timestamp('2020-01-01T00:00:00Z')", outcome: 'forbidden', reason: '' }];
  const grant = { authority: 'review', bind: { at: 'now.time' }, rules };
  const run = runOf({ tools: { pay: { grant } } }).given(start(), wait(1000), propose('pay'));
  const verdict = () => judge(run.state, run.call(), run.now);
  run.given(review(verdict()), wait(HOUR), person('approve'));
  expect(verdict()).toMatchObject({
    result: 'allowed',
    args: { at: '2026-03-02T12:00:01.000Z' },
    saw: { 'now.time': '2026-03-02T13:00:01.000Z' },
  });
});
