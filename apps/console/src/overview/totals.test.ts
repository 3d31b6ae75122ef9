import { expect, it } from 'vitest';
import { daysUpTo, totalOf } from './totals.ts';

it('weighs waits by their number, keeps outcomes of different names apart, and says when a price is missing', () => {
  const entry = (usd, closed, waitedMs) => ({
    runs: { completed: 2, failed: 1 },
    tokens: 1,
    usd,
    pricedUsd: usd ?? 0.25,
    denials: 0,
    approvals: { closed, waitedMs },
    outcomes: [
      { name: 'rated', count: 1, value: 4 },
      { name: 'redeemed', count: 2, value: 5 },
    ],
  });

  expect(totalOf([entry(1.5, 1, 700), entry(null, 3, 300)])).toMatchObject({
    runs: 6,
    byStatus: { completed: 4, failed: 2 },
    usd: 1.75,
    unpriced: true,
    meanWaitMs: 250,
    outcomes: [
      { name: 'redeemed', count: 4, value: 10 },
      { name: 'rated', count: 2, value: 8 },
    ],
  });
  expect(totalOf([]).meanWaitMs).toBeNull();
});

it('lists days in UTC, up to today', () => {
  expect(daysUpTo(Date.parse('2026-03-01T23:30:00Z'), 2)).toEqual(['2026-02-28', '2026-03-01']);
});
