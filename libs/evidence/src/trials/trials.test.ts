import { describe, expect, it } from 'vitest';
import { compareInPairs, passK } from './index.ts';

const tally = (passes, trials) => ({ passes, trials });
const pairs = (count, candidate, against, trials = 1) =>
  Array.from({ length: count }, () => ({
    candidate: tally(candidate, trials),
    against: tally(against, trials),
  }));

function seeded(seed) {
  return () => (seed = (seed * 48_271) % 2_147_483_647) / 2_147_483_647;
}

function draw(random, chance, trials) {
  return tally(Array.from({ length: trials }, random).filter((value) => value < chance).length, trials);
}

describe('pass^k', () => {
  it('is the mean over cases of C(c,k)/C(n,k)', () => {
    const values = passK([tally(4, 4), tally(2, 4), tally(0, 4)]).map(({ value }) => value);
    expect(values).toEqual([1 / 2, 7 / 18, 1 / 3, 1 / 3].map((value) => expect.closeTo(value, 12)));
  });

  it('leaves out a case with fewer than k graded trials', () => {
    expect(passK([tally(2, 2), tally(0, 1), tally(0, 0)])).toMatchObject([
      { value: 0.5, cases: 2 },
      { value: 1, cases: 1 },
    ]);
    expect(passK([tally(0, 0)])).toEqual([]);
  });

  it("has Wilson's interval, which repeating the same cases does not narrow", () => {
    const eightOfTen = (trials) => Array.from({ length: 10 }, (_, at) => tally(at < 8 ? trials : 0, trials));
    for (const trials of [1, 50])
      expect(passK(eightOfTen(trials))[0].interval).toEqual([
        expect.closeTo(0.4902, 4),
        expect.closeTo(0.9433, 4),
      ]);
    expect(passK([tally(1, 1)])[0].interval).toEqual([expect.closeTo(0.2065, 4), 1]);
  });

  it('covers the true value 95% of the time where cases differ widely', () => {
    const random = seeded(7);
    const covered = Array.from({ length: 1000 }, () => {
      // Chances that are uniform from 0 to 1 make pass^2 a third.
      const [low, high] = passK(Array.from({ length: 20 }, () => draw(random, random(), 4)))[1].interval;
      return low <= 1 / 3 && 1 / 3 <= high;
    });
    expect(covered.filter(Boolean).length).toBeGreaterThanOrEqual(950);
  });
});

describe('a comparison in pairs', () => {
  it("is McNemar's exact test with one trial a side", () => {
    const agreeing = [...pairs(30, 1, 1), ...pairs(10, 0, 0)];
    expect(compareInPairs([...pairs(5, 0, 1), ...agreeing])).toEqual({ verdict: 'cannot tell', p: 1 / 16 });
    expect(compareInPairs([...pairs(6, 0, 1), ...agreeing])).toEqual({ verdict: 'worse', p: 1 / 32 });
    expect(compareInPairs([...pairs(9, 1, 0), ...pairs(1, 0, 1)])).toEqual({
      verdict: 'better',
      p: 22 / 1024,
    });
  });

  it("is Fisher's exact test with one case", () => {
    expect(compareInPairs(pairs(1, 0, 4, 4))).toEqual({ verdict: 'worse', p: expect.closeTo(2 / 70, 12) });
    expect(compareInPairs(pairs(1, 1, 3, 4)).p).toBeCloseTo(34 / 70, 12);
    expect(compareInPairs(pairs(1, 100, 0, 100)).verdict).toBe('better');
  });

  it('does not take missing trials for failures', () => {
    const uneven = Array.from({ length: 20 }, () => ({ candidate: tally(1, 1), against: tally(4, 4) }));
    expect(compareInPairs(uneven)).toEqual({ verdict: 'cannot tell', p: 1 });
    expect(compareInPairs([])).toEqual({ verdict: 'cannot tell', p: 1 });
  });

  it('tells identical sides apart at most 5% of the time, and mostly finds a fall of a third', () => {
    const random = seeded(11);
    const verdicts = (factor) =>
      Array.from({ length: 1000 }, () => {
        const chances = Array.from({ length: 25 }, () => 0.5 + random() / 2);
        const played = chances.map((chance) => ({
          candidate: draw(random, chance * factor, 4),
          against: draw(random, chance, 4),
        }));
        return compareInPairs(played).verdict;
      });
    expect(verdicts(1).filter((value) => value !== 'cannot tell').length).toBeLessThanOrEqual(50);
    expect(verdicts(2 / 3).filter((value) => value === 'worse').length).toBeGreaterThan(900);
  });
});
