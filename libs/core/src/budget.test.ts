import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { decimal } from '@belay/contracts';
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

describe('for any input', () => {
  const SEEDED = { seed: 1, numRuns: 300 };
  const HOUR = 3_600_000;

  test('an amount is a plain decimal that reads back as the same number', () => {
    const amounts = fc.double({ min: 0, max: 1e30, noNaN: true });
    fc.assert(
      fc.property(amounts, (amount) => Number(decimal.parse(decimalOf(amount))) === amount),
      SEEDED,
    );
  });

  test('holds and settlements add up as whole thousandths do, and never pass the limit', () => {
    const text = (thousandths) => decimalOf(thousandths / 1000);
    const calls = fc.array(fc.record({ amount: fc.nat(2000), refund: fc.option(fc.nat(2000)) }), {
      maxLength: 30,
    });
    const property = fc.property(calls, fc.nat(10_000), (all, limit) => {
      const commands = [];
      let [used, holds] = [0, 0];
      for (const [index, { amount, refund }] of all.entries()) {
        commands.push(reserve(text(amount), `call ${index}`, text(limit)));
        if (used + amount > limit) continue;
        const spent = Math.max(0, amount - (refund ?? 0));
        if (refund !== null) commands.push(settle(holds, text(spent)));
        [used, holds] = [used + spent, holds + 1];
      }
      expect(after(...commands)).toMatchObject({ used: text(used), holdsMade: holds });
    });
    fc.assert(property, SEEDED);
  });

  test.each([
    ['hour', HOUR],
    ['day', 25 * HOUR],
    ['month', 31 * 24 * HOUR + HOUR],
  ] as const)('a window of one %s is unbroken, and ends in time', (per, longest) => {
    const zones = ['UTC', 'America/New_York', 'America/Santiago', 'Asia/Kathmandu', 'Australia/Lord_Howe'];
    // Half of the times lie around a change of clocks in one of those zones.
    const changes = ['2026-03-08T07:00Z', '2026-11-01T06:00Z', '2026-04-05T03:00Z', '2026-04-04T15:00Z'].map(
      Date.parse,
    );
    const times = fc.oneof(
      fc.integer({ min: Date.UTC(2025, 0), max: Date.UTC(2060, 0) }),
      fc.tuple(fc.constantFrom(...changes), fc.nat(longest)).map(([change, before]) => change - before),
    );
    const property = fc.property(
      fc.constantFrom(...zones),
      times,
      fc.nat(longest),
      fc.nat(longest),
      (timezone, start, a, b) => {
        const at = (offset) => windowOf({ per, timezone }, start + offset);
        expect(at(longest)).not.toBe(at(0));
        expect(at(Math.max(a, b)) !== at(0) || at(Math.min(a, b)) === at(0)).toBe(true);
      },
    );
    fc.assert(property, SEEDED);
  });
});
