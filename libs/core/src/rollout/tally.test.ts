import { expect, test } from 'vitest';
import { draw } from './sides.ts';
import { Tally, whyWorse } from './tally.ts';

const COUPON = { outcome: 'coupon', withinMs: 500 };
const WATCH = ['completed', 'denials', 'usd', COUPON];
const USUAL = { completed: 0.9, denied: 0.05, usd: 0.01, coupon: 0.2 };

/** mulberry32. */
function seeded(seed) {
  let state = Math.imul(seed + 1, 0x9e3779b9);
  return () => {
    state = (state + 0x6d2b79f5) | 0;
    let mixed = Math.imul(state ^ (state >>> 15), 1 | state);
    mixed = (mixed + Math.imul(mixed ^ (mixed >>> 7), 61 | mixed)) ^ mixed;
    return ((mixed ^ (mixed >>> 14)) >>> 0) / 2 ** 32;
  };
}

const [NONE, REDEEMED] = [new Map(), new Map([['coupon', 0]])];

/** Costs have a tail so heavy that their variance is infinite. */
function threadOf(random, side, traffic, rates) {
  return {
    side,
    traffic,
    startedAt: 0,
    completed: random() < rates.completed,
    denied: random() < rates.denied,
    usd: rates.usd / (1 - random()) ** (1 / 1.5),
    outcomes: random() < rates.coupon ? REDEEMED : NONE,
  };
}

/** Looks after every 25 threads. Gives how many the candidate had when it was rolled back, or Infinity. */
function simulate(seed, { candidate = {}, threads = 2500, traffic = () => 10, usual = () => USUAL }) {
  const [random, tally] = [seeded(seed), new Tally(WATCH)];
  let exposed = 0;
  for (let made = 1; made <= threads; made++) {
    const side = 100 * random() < traffic(made) ? 'candidate' : 'baseline';
    if (side === 'candidate') exposed++;
    const rates = side === 'candidate' ? { ...usual(made), ...candidate } : usual(made);
    tally.add(threadOf(random, side, traffic(made), rates), COUPON.withinMs);
    if (made % 25 === 0 && whyWorse(tally.measures())) return exposed;
  }
  return Infinity;
}

function figures(count, world) {
  const results = Array.from({ length: count }, (_, seed) => simulate(seed, world)).toSorted((a, b) => a - b);
  return { rolledBack: results.filter(Number.isFinite).length / count, median: results[count / 2] };
}

test('identical versions are rolled back at most 5% of the time, in 100 looks at four measures', () => {
  expect(figures(1000, {}).rolledBack).toBeLessThanOrEqual(0.05);
}, 120_000);

test('a fall in completion from 90% to 70% is caught at least 95% of the time, at a median of under 200', () => {
  const { rolledBack, median } = figures(1000, { candidate: { completed: 0.7 } });
  expect(rolledBack).toBeGreaterThanOrEqual(0.95);
  expect(median).toBeLessThan(200);
}, 120_000);

test('an outage that begins as the traffic is raised is not blamed on the candidate', () => {
  const traffic = (made) => (made < 500 ? 10 : 50);
  const usual = (made) => (made < 500 ? USUAL : { ...USUAL, completed: 0.5 });
  expect(figures(100, { traffic, usual, threads: 1000 }).rolledBack).toBeLessThanOrEqual(0.05);
}, 120_000);

test.for([{ denied: 0.25 }, { usd: 0.02 }, { coupon: 0.02 }])(
  'a candidate with %o is caught',
  (candidate) => {
    expect(figures(20, { candidate }).rolledBack).toBeGreaterThanOrEqual(0.9);
  },
);

const plain = { traffic: 50, startedAt: 0, completed: true, denied: false, usd: 0.01, outcomes: NONE };

function measured(watched, groups, now = 0) {
  const tally = new Tally([watched]);
  for (const [count, side, rest] of groups)
    for (let made = 0; made < count; made++) tally.add({ ...plain, side, ...rest }, now);
  return tally.measures()[0];
}

test('a candidate whose runs only end sooner is not worse', () => {
  const failed = { completed: false };
  const groups = [
    [900, 'candidate'],
    [101, 'candidate', failed],
    [90, 'baseline'],
    [10, 'baseline', failed],
  ];
  expect(measured('completed', groups).eValue).toBeLessThan(1);
});

test('one very dear thread decides nothing, and nor do dear threads of a version that is cheaper on the whole', () => {
  const one = [
    [200, 'baseline'],
    [199, 'candidate'],
    [1, 'candidate', { usd: 1e9 }],
  ];
  const some = [
    [200, 'baseline'],
    [150, 'candidate', { usd: 0.001 }],
    [50, 'candidate', { usd: 0.02 }],
  ];
  expect([one, some].map((groups) => measured('usd', groups).finding)).not.toContain('worse');
});

test('a side without prices is not taken for free', () => {
  expect(
    measured('usd', [
      [200, 'baseline', { usd: null }],
      [200, 'candidate'],
    ]),
  ).toMatchObject({
    baseline: { threads: 0, value: null },
    finding: 'too_early',
  });
});

test('an outcome counts once its window has closed, and only if it occurred within it', () => {
  const groups = [
    [50, 'baseline', { outcomes: REDEEMED }],
    [50, 'candidate', { outcomes: new Map([['coupon', 501]]) }],
  ];
  expect(measured(COUPON, groups, 499)).toMatchObject({ baseline: { threads: 0 }, finding: 'too_early' });
  expect(whyWorse([measured(COUPON, groups, 600)])).toBe(
    'It is worse on coupon within 500ms: 0.0% over 50 threads, against 100.0% over 50 threads.',
  );
});

test('it is too early to tell until the intervals are narrow, or apart', () => {
  const failed = [200, 'baseline', { completed: false }];
  const cases = [
    [
      [20, 'baseline'],
      [20, 'candidate'],
    ],
    [
      [400, 'baseline'],
      [400, 'candidate'],
    ],
    [failed, [200, 'candidate']],
  ];
  expect(cases.map((groups) => measured('completed', groups).finding)).toEqual([
    'too_early',
    'alike',
    'better',
  ]);
});

test('the draw gives the candidate its share', () => {
  const sides = Array.from({ length: 5000 }, (_, unit) =>
    draw('shop', { version: 2, traffic: 10, unit: `${unit}` }),
  );
  expect(sides.filter(({ side }) => side === 'candidate').length / 5000).toBeCloseTo(0.1, 1.6);
});
