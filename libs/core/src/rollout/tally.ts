import {
  formatMeasured,
  measureName,
  type Estimate,
  type Measure,
  type Side,
  type Watched,
} from '@belay/contracts';
import { scaleOf, type Scale, type ThreadResult } from './measures.ts';
import { eValueOf, intervalOfMean, intervalOfShare, type Sums } from './statistics.ts';

/** The chance of ever rolling back a version that is like its baseline. The measures share it equally. */
const FALSE_ALARMS = 0.05;

/** By side, how many threads have climbed exactly so many rungs. */
type Heights = Record<Side, number[]>;

/** Compares the two sides of a rollout. */
export class Tally {
  readonly #counts: readonly MeasureCount[];

  constructor(watch: readonly Watched[]) {
    this.#counts = watch.map((watched) => new MeasureCount(watched));
  }

  add(thread: ThreadResult, now: number): void {
    for (const count of this.#counts) count.add(thread, now);
  }

  measures(): Measure[] {
    return this.#counts.map((count) => count.measure(this.#counts.length / FALSE_ALARMS));
  }
}

/** Undefined unless the measures call for a rollback. */
export function whyWorse(measures: readonly Measure[]): string | undefined {
  const reasons = measures
    .filter(({ finding }) => finding === 'worse')
    .map(({ watched, candidate, baseline }) => {
      const figure = ({ value, threads }: Estimate): string =>
        `${formatMeasured(watched, value)} over ${threads} ${threads === 1 ? 'thread' : 'threads'}`;
      return `It is worse on ${measureName(watched)}: ${figure(candidate)}, against ${figure(baseline)}.`;
    });
  return reasons.length === 0 ? undefined : reasons.join(' ');
}

class MeasureCount {
  readonly #watched: Watched;
  readonly #scale: Scale;
  readonly #sums: Record<Side, Sums> = {
    baseline: { threads: 0, sum: 0, squares: 0 },
    candidate: { threads: 0, sum: 0, squares: 0 },
  };
  readonly #byTraffic = new Map<number, Heights>();

  constructor(watched: Watched) {
    this.#watched = watched;
    this.#scale = scaleOf(watched);
  }

  add(thread: ThreadResult, now: number): void {
    const value = this.#scale.valueOf(thread, now);
    if (value === undefined) return;
    const sums = this.#sums[thread.side];
    sums.threads++;
    sums.sum += value;
    sums.squares += value ** 2;
    const heights = this.#byTraffic.get(thread.traffic) ?? { baseline: [], candidate: [] };
    this.#byTraffic.set(thread.traffic, heights);
    const [counts, height] = [heights[thread.side], this.#scale.rungsAt(value)];
    counts[height] = (counts[height] ?? 0) + 1;
  }

  measure(threshold: number): Measure {
    const figures = {
      watched: this.#watched,
      baseline: this.#estimate('baseline'),
      candidate: this.#estimate('candidate'),
      eValue: this.#eValue(),
      threshold,
    };
    return { ...figures, finding: findingOf(figures, this.#scale) };
  }

  #estimate(side: Side): Estimate {
    const sums = this.#sums[side];
    const interval = (this.#watched === 'usd' ? intervalOfMean : intervalOfShare)(sums);
    return { threads: sums.threads, value: sums.threads === 0 ? null : sums.sum / sums.threads, interval };
  }

  /** The mean over the rungs, from the top one down. */
  #eValue(): number {
    const { rungs, suspect } = this.#scale;
    const groups = [...this.#byTraffic].map(([traffic, heights]) => {
      const drawn = (suspect === 'candidate' ? traffic : 100 - traffic) / 100;
      // A faster side has more of the threads that have ended, and so more of the marks. A higher chance only lowers
      // the evidence, so the test stays valid.
      const counted = total(heights[suspect]) / (total(heights.baseline) + total(heights.candidate));
      return { heights, chance: Math.max(drawn, counted), all: 0, suspect: 0 };
    });
    let [sum, eValue] = [0, 1];
    for (let rung = rungs; rung > 0; rung--) {
      let hasChanged = false;
      for (const group of groups) {
        const more = (group.heights.baseline[rung] ?? 0) + (group.heights.candidate[rung] ?? 0);
        group.all += more;
        group.suspect += group.heights[suspect][rung] ?? 0;
        hasChanged ||= more > 0;
      }
      if (hasChanged) eValue = eValueOf(groups);
      sum += eValue;
    }
    return sum / rungs;
  }
}

function total(counts: readonly number[]): number {
  return counts.reduce((sum, count) => sum + count, 0);
}

function findingOf(
  { baseline, candidate, eValue, threshold }: Omit<Measure, 'finding'>,
  scale: Scale,
): Measure['finding'] {
  if (baseline.value === null || candidate.value === null) return 'too_early';
  const sign = scale.more === 'better' ? 1 : -1;
  // More dear threads are no reason to roll back a version that is cheaper on the whole.
  if (eValue >= threshold && sign * candidate.value < sign * baseline.value) return 'worse';
  const [old, fresh] = [baseline.interval, candidate.interval];
  if (old === null || fresh === null) return 'too_early';
  if (fresh[0] > old[1] || fresh[1] < old[0])
    return sign * candidate.value > sign * baseline.value ? 'better' : 'too_early';
  return Math.max(old[1] - old[0], fresh[1] - fresh[0]) <= scale.narrow(baseline.value)
    ? 'alike'
    : 'too_early';
}
