// When a schedule is due. A time's firing has a stream named after it, so no cursor is needed to fire it only once.
import { Cron } from 'croner';

export interface Schedule {
  readonly pattern: string;
  readonly timezone: string;
}

export interface ScheduleDue {
  /** The latest time that has come. `skippedFrom` is the first of any earlier ones, which do not fire. */
  readonly fire?: { readonly at: number; readonly skippedFrom?: number };
  /** Null if it never comes again. */
  readonly nextAt: number | null;
}

/** How far apart the clocks of two machines may be. */
export const MOST_SKEW_MS = 2000;
const MINUTE_MS = 60_000;
const DAY_MS = 86_400_000;

/** Whether a stored time is further ahead than ledgers' clocks may differ, so a clock that was wrong must have given it. */
export function isFromTheFuture(time: number, now: number): boolean {
  return time > now + MOST_SKEW_MS;
}

/** `after` is the time of its last firing, or of its publication if that is later. */
export function dueSchedule(schedule: Schedule, after: number, now: number): ScheduleDue {
  const next = timesOf(schedule);
  const finite = (time: number): number | null => (time === Infinity ? null : time);
  const first = next(after);
  if (first > now) return { nextAt: finite(first) };
  const second = next(first);
  if (second > now) return { fire: { at: first }, nextAt: finite(second) };

  // A binary search, since a schedule in seconds misses millions of times in a year's outage.
  let [early, late] = [first, now];
  while (late - early > 1000) {
    const middle = Math.floor((early + late) / 2);
    if (next(middle) <= now) early = middle;
    else late = middle;
  }
  const at = next(early);
  return { fire: { at, skippedFrom: first }, nextAt: finite(next(at)) };
}

/** Gives the first time after `from`, or Infinity. */
function timesOf({ pattern, timezone }: Schedule): (from: number) => number {
  if (pattern.split(' ').at(-4) === '*') return nextOf(new Cron(pattern, { timezone }));
  // Croner drops some times of a skipped hour and repeats some of a repeated one. So it is asked only what the
  // clocks must show, as if they never changed.
  const nextShown = nextOf(new Cron(pattern, { timezone: 'UTC' }));
  const zone = new Intl.DateTimeFormat('en-US', { timeZone: timezone, timeZoneName: 'longOffset' });
  return (from) => {
    for (let shown = nextShown(from + offsetAt(zone, from)); shown !== Infinity;) {
      const time = firstReaching(zone, shown);
      if (time > from) return time;
      // The clocks show this minute for the second time.
      shown = nextShown(shown - (shown % MINUTE_MS) + MINUTE_MS - 1);
    }
    return Infinity;
  };
}

function nextOf(cron: Cron): (from: number) => number {
  return (from) => cron.nextRun(new Date(from))?.getTime() ?? Infinity;
}

/** When the clocks first show `shown`, or jump past it. */
function firstReaching(zone: Intl.DateTimeFormat, shown: number): number {
  const [before, after] = [offsetAt(zone, shown - DAY_MS), offsetAt(zone, shown + DAY_MS)];
  const offset = [before, after].find((it) => offsetAt(zone, shown - it) === it);
  if (offset !== undefined) return shown - offset;
  let [early, late] = [shown - after, shown - before];
  while (late - early > 1) {
    const middle = Math.floor((early + late) / 2);
    if (offsetAt(zone, middle) === before) early = middle;
    else late = middle;
  }
  return late;
}

function offsetAt(zone: Intl.DateTimeFormat, time: number): number {
  const [, sign = '+', hours = 0, minutes = 0] = /GMT([+-])(\d+):(\d+)/.exec(zone.format(time)) ?? [];
  return (Number(hours) * 60 + Number(minutes)) * (sign === '-' ? -MINUTE_MS : MINUTE_MS);
}
