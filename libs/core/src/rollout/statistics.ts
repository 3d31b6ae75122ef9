// A test and intervals that stay valid however often they are looked at.

/** Of the threads that drew with one share of traffic, those that have a mark, such as a failed run. */
export interface Marks {
  readonly all: number;
  /** How many of them are on the side that is suspected of getting more. */
  readonly suspect: number;
  /** The chance that a mark falls on that side, if the sides are alike. */
  readonly chance: number;
}

/** How many times as often the suspected side might get a mark. */
const RATIOS = [1.1, 1.25, 1.5, 2, 3, 5, 10, 100];
/** Keeps the figure finite, for JSON. */
const LARGEST_LOG = 600;

/**
 * A mean of likelihood ratios. Sides are drawn at random, so if they are alike, each new mark is a toss with a known
 * chance, whatever the hour or the customer. The mean is then a martingale, and by Ville's inequality it ever reaches
 * 1/a with a probability of at most a. That needs a thread to be marked at most once, and never unmarked.
 */
export function eValueOf(groups: readonly Marks[]): number {
  let sum = 0;
  for (const ratio of RATIOS) {
    let log = 0;
    for (const { all, suspect, chance } of groups)
      log += suspect * Math.log(ratio) - all * Math.log(1 + chance * (ratio - 1));
    sum += Math.exp(Math.min(log, LARGEST_LOG));
  }
  return sum / RATIOS.length;
}

export interface Sums {
  threads: number;
  sum: number;
  squares: number;
}

/** Makes the intervals tightest at some hundreds of threads. */
const TUNING = 0.03;
const MISS_RATE = 0.05;
/** The spread of fewer costs says too little. */
const FEWEST_FOR_A_MEAN = 30;

/** What takes the place of 1.96 in a confidence sequence: Robbins's normal mixture. */
function standardErrors(threads: number): number {
  const time = threads * TUNING;
  return Math.sqrt(((time + 1) / time) * Math.log((time + 1) / MISS_RATE ** 2));
}

/** Wilson's form, which does not shrink to nothing at 0% or 100%. */
export function intervalOfShare({ threads, sum }: Sums): [number, number] | null {
  if (threads === 0) return null;
  const squared = standardErrors(threads) ** 2;
  const reach = Math.sqrt(squared * ((sum * (threads - sum)) / threads + squared / 4));
  const end = (sign: number): number => (sum + squared / 2 + sign * reach) / (threads + squared);
  return [Math.max(0, end(-1)), Math.min(1, end(1))];
}

export function intervalOfMean({ threads, sum, squares }: Sums): [number, number] | null {
  if (threads < FEWEST_FOR_A_MEAN) return null;
  const mean = sum / threads;
  const variance = Math.max(0, squares - sum * mean) / (threads - 1);
  const reach = standardErrors(threads) * Math.sqrt(variance / threads);
  return [Math.max(0, mean - reach), mean + reach];
}
