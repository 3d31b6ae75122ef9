import type { Tally } from './pass-k.ts';

/** One case, on both sides of a change. */
export interface Pair {
  readonly candidate: Tally;
  readonly against: Tally;
}

export interface PairedTest {
  readonly verdict: 'better' | 'worse' | 'cannot tell';
  /** Two-sided: how often a gap this large would come about if the side made no difference. */
  readonly p: number;
}

const SIGNIFICANCE = 0.05;

function choose(n: number, k: number): number {
  let ways = 1;
  for (let taken = 0; taken < k; taken++) ways = (ways * Math.max(0, n - taken)) / (taken + 1);
  return ways;
}

/** The chance of each number of passes for the candidate, if the case's passes were dealt to the sides at random. */
function dealt({ candidate, against }: Pair): number[] {
  const passes = candidate.passes + against.passes;
  const deals = choose(candidate.trials + against.trials, passes);
  return Array.from(
    { length: Math.min(passes, candidate.trials) + 1 },
    (_, own) => (choose(candidate.trials, own) * choose(against.trials, passes - own)) / deals,
  );
}

/** The distribution of the sum of two independent counts. */
function convolve(first: readonly number[], second: readonly number[]): number[] {
  const sums = Array.from({ length: first.length + second.length - 1 }, () => 0);
  for (const [a, chanceOfA] of first.entries())
    for (const [b, chanceOfB] of second.entries()) sums[a + b] = (sums[a + b] ?? 0) + chanceOfA * chanceOfB;
  return sums;
}

/**
 * The exact Cochran-Mantel-Haenszel test, with a stratum for each case, so that a hard case is compared only with
 * itself. With one trial a side it is McNemar's exact test.
 */
export function compareInPairs(pairs: readonly Pair[]): PairedTest {
  const chances = pairs.map(dealt).reduce(convolve, [1]);
  const seen = pairs.reduce((sum, { candidate }) => sum + candidate.passes, 0);
  const total = (tail: number[]): number => tail.reduce((sum, chance) => sum + chance, 0);
  const [asFew, asMany] = [total(chances.slice(0, seen + 1)), total(chances.slice(seen))];
  const p = Math.min(1, 2 * Math.min(asFew, asMany));
  if (p > SIGNIFICANCE) return { verdict: 'cannot tell', p };
  return { verdict: asFew < asMany ? 'worse' : 'better', p };
}
