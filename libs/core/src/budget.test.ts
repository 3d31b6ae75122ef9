import { describe, expect, test } from 'vitest';
import {
  budgetStream,
  decideBudget,
  decimalOf,
  evolveBudget,
  mayFitLater,
  UNUSED_BUDGET,
  windowOf,
  type BudgetCommand,
} from './budget.ts';

function reserve(amount: string, purpose: string, limit = '3'): BudgetCommand {
  const reservation = { budget: 'money', key: '', window: 'total', amount, runId: 'run', purpose };
  return { type: 'reserve', reservation, limit };
}

const settle = (holdId: number, spent: string): BudgetCommand => ({ type: 'settle', holdId, spent });

function after(...commands: BudgetCommand[]) {
  return commands.reduce((state, command) => {
    const decided = decideBudget(state, command);
    return Array.isArray(decided) ? decided.reduce(evolveBudget, state) : state;
  }, UNUSED_BUDGET);
}

test('a limit of 3 pays exactly thirty times 0.1', () => {
  const state = after(...Array.from({ length: 40 }, (_, index) => reserve(decimalOf(0.1), `call ${index}`)));
  expect([state.used, state.holdsMade]).toEqual(['3', 30]);
});

test('a refusal says what is left, which is never negative', () => {
  expect(decideBudget(after(reserve('2.5', 'a')), reserve('1', 'b'))).toEqual({
    code: 'forbidden',
    message: 'The budget money is exhausted: 0.5 of 3 is left, and this needs 1.',
    retryable: false,
  });
  expect(decideBudget(after(reserve('3', 'a')), reserve('1', 'b', '2'))).toMatchObject({
    message: expect.stringContaining('0 of 2 is left'),
  });
});

test('reserving or settling twice counts once', () => {
  expect(decideBudget(after(reserve('3', 'a')), reserve('3', 'a'))).toEqual([]);
  expect(decideBudget(after(reserve('3', 'a'), settle(0, '1')), settle(0, '0'))).toEqual([]);
});

test('settling keeps what was spent, and a hold id is never used again', () => {
  const state = after(reserve('3', 'a'), settle(0, '0.25'), reserve('1', 'a'));
  expect(state).toMatchObject({ used: '1.25', open: [{ holdId: 1, amount: '1' }] });
});

test('an amount may fit later only in the place of open holds', () => {
  const state = after(reserve('1', 'a'), settle(0, '1'), reserve('2', 'b'));
  expect([mayFitLater(state, '2', '3'), mayFitLater(state, '2.01', '3')]).toEqual([true, false]);
});

test('very small and very large numbers are written out', () => {
  expect([1e-7, 1e21, -0].map(decimalOf)).toEqual(['0.0000001', '1000000000000000000000', '0']);
});

test('no choice of key reaches the stream of another budget', () => {
  expect(budgetStream({ budget: 'a', key: 'b-c', window: 'total' })).not.toBe(
    budgetStream({ budget: 'a-b', key: 'c', window: 'total' }),
  );
});

describe('windows', () => {
  test.each([
    ['total', 'UTC', '2026-03-02T12:00:00Z', 'total'],
    ['hour', 'UTC', '2026-03-02T00:30:00Z', '2026-03-02T00+00:00'],
    ['hour', 'Asia/Kolkata', '2026-03-02T00:29:59Z', '2026-03-02T05+05:30'],
    ['day', 'America/New_York', '2026-03-02T04:59:59Z', '2026-03-01'],
    ['day', 'America/New_York', '2026-03-02T05:00:00Z', '2026-03-02'],
    ['month', 'Asia/Tokyo', '2026-12-31T15:00:00Z', '2027-01'],
  ] as const)('per %s in %s, %s falls in %s', (per, timezone, time, name) => {
    expect(windowOf({ per, timezone }, Date.parse(time))).toBe(name);
  });

  test.each([
    ['forward', '2026-03-29', 23],
    ['back', '2026-10-25', 25],
  ])('when clocks go %s, %s is one day of %i different hours', (_, day, hours) => {
    const timezone = 'Europe/Berlin';
    const times = Array.from({ length: 48 }, (_it, hour) => Date.parse(day) + (hour - 12) * 3_600_000);
    const thatDay = times.filter((time) => windowOf({ per: 'day', timezone }, time) === day);
    expect(thatDay).toHaveLength(hours);
    expect(new Set(thatDay.map((time) => windowOf({ per: 'hour', timezone }, time))).size).toBe(hours);
  });
});
