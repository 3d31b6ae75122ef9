/** How one case did, over its trials that were graded. */
export interface Tally {
  readonly passes: number;
  readonly trials: number;
}

export interface Estimate {
  readonly value: number;
  /** At 95%. */
  readonly interval: readonly [low: number, high: number];
  /** How many cases it rests on. */
  readonly cases: number;
}

const Z_95 = 1.959964;

/** The chance that `k` trials, drawn without replacement, all pass: C(passes, k) / C(trials, k). */
function allPass({ passes, trials }: Tally, k: number): number {
  let chance = 1;
  for (let drawn = 0; drawn < k; drawn++) chance *= Math.max(0, passes - drawn) / (trials - drawn);
  return chance;
}

/**
 * Wilson's interval, with each case as one observation, since the trials of a case are alike. No score between 0 and 1
 * varies more than a coin with the same mean, so it errs toward wide, and stays wide where a few cases all pass.
 */
function intervalOf(mean: number, cases: number): Estimate['interval'] {
  const pull = Z_95 ** 2 / cases;
  const centre = (mean + pull / 2) / (1 + pull);
  const half = Math.sqrt(pull * mean * (1 - mean) + pull ** 2 / 4) / (1 + pull);
  return [mean === 0 ? 0 : centre - half, mean === 1 ? 1 : centre + half];
}

/** pass^1, pass^2 and so on, as far as any case has trials. A case with fewer than k has no part in pass^k. */
export function passK(tallies: readonly Tally[]): Estimate[] {
  const most = tallies.reduce((max, { trials }) => Math.max(max, trials), 0);
  return Array.from({ length: most }, (_, index) => {
    const k = index + 1;
    const scores = tallies.filter(({ trials }) => trials >= k).map((tally) => allPass(tally, k));
    const value = scores.reduce((sum, score) => sum + score, 0) / scores.length;
    return { value, interval: intervalOf(value, scores.length), cases: scores.length };
  });
}
