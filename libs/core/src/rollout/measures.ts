// What each measure makes of a thread.
import type { Definition, Side, Watched } from '@belay/contracts';

/** The runs of one thread, taken together. */
export interface ThreadResult {
  readonly side: Side;
  readonly traffic: number;
  readonly startedAt: number;
  /** Of the runs that have ended. Null while there is none. */
  readonly completed: boolean | null;
  /** This and the next are of the runs that have ended and were not cancelled. */
  readonly denied: boolean | null;
  /** Also null if a model has no price. */
  readonly usd: number | null;
  /** When each business outcome first occurred. */
  readonly outcomes: ReadonlyMap<string, number>;
}

/** A thread climbs a scale's rungs and never comes down, whatever its later turns bring. Each rung is tested as a mark. */
export interface Scale {
  /** Undefined while the thread does not count. */
  valueOf(thread: ThreadResult, now: number): number | undefined;
  rungsAt(value: number): number;
  readonly rungs: number;
  /** The side that has more marks if the candidate is worse. */
  readonly suspect: Side;
  readonly more: 'better' | 'worse';
  /** Intervals that are no wider than this would have shown a difference that matters. */
  narrow(baseline: number): number;
}

const LOWEST_RUNG_USD = 1e-6;
const RUNGS_PER_DOUBLING = 4;
const COST_RUNGS = 120;

const SCALES: Readonly<Record<Extract<Watched, string>, Scale>> = {
  completed: {
    valueOf: ({ completed }) => (completed === null ? undefined : Number(completed)),
    rungsAt: (value) => 1 - value,
    rungs: 1,
    suspect: 'candidate',
    more: 'better',
    narrow: () => 0.06,
  },
  denials: {
    valueOf: ({ denied }) => (denied === null ? undefined : Number(denied)),
    rungsAt: (value) => value,
    rungs: 1,
    suspect: 'candidate',
    more: 'worse',
    narrow: () => 0.06,
  },
  // Cost has no bound, so a test of its mean could be decided by one thread. On each rung a thread counts once.
  usd: {
    valueOf: ({ usd }) => usd ?? undefined,
    rungsAt: (usd) =>
      Math.max(0, Math.min(COST_RUNGS, Math.ceil(RUNGS_PER_DOUBLING * Math.log2(usd / LOWEST_RUNG_USD)))),
    rungs: COST_RUNGS,
    suspect: 'candidate',
    more: 'worse',
    narrow: (baseline) => baseline / 5,
  },
};

export function scaleOf(watched: Watched): Scale {
  if (typeof watched === 'string') return SCALES[watched];
  return {
    // An outcome that has come waits for the window's end too, or the side whose outcomes come sooner would look better.
    valueOf({ startedAt, outcomes }, now) {
      const closesAt = startedAt + watched.withinMs;
      return now < closesAt ? undefined : Number((outcomes.get(watched.outcome) ?? Infinity) <= closesAt);
    },
    // The mark is the outcome and not its absence, which a late report would take back.
    rungsAt: (value) => value,
    rungs: 1,
    suspect: 'baseline',
    more: 'better',
    narrow: (baseline) => baseline / 5,
  };
}

export function watchOf({ rollout }: Definition): readonly Watched[] {
  return rollout?.watch ?? ['completed'];
}
