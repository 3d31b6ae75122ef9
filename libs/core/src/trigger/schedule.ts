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

const MINUTE_MS = 60_000;
const DAY_MS = 86_400_000;

/** `after` is the time of its last firing, or of its publication if that is later. */
export function dueSchedule(schedule: Schedule, after: number, now: number): ScheduleDue {
  const next = timesOf(schedule);
  const finite = (time: number): number | null => (time === Infinity ? null : time);
  const first = next(after);
  if (first > now) return { nextAt: finite(first) };
  const second = next(first);
  if (second > now) return { fire: { at: first }, nextAt: finite(second) };

  // By halves, since a year's outage of a schedule in seconds has millions of times.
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
  const cron = new Cron(pattern, { timezone });
  const next = (from: number): number => cron.nextRun(new Date(from))?.getTime() ?? Infinity;
  if (pattern.split(' ').at(-4) === '*') return next;
  // Croner passes through a repeated hour twice if the schedule has several times in it.
  const zone = new Intl.DateTimeFormat('en-US', { timeZone: timezone, timeZoneName: 'longOffset' });
  return (from) => {
    let time = next(from);
    while (time !== Infinity && isSecondPass(zone, time))
      time = next(time - (time % MINUTE_MS) + MINUTE_MS - 1);
    return time;
  };
}

/** Whether the clocks showed this time once already, before they went back. */
function isSecondPass(zone: Intl.DateTimeFormat, time: number): boolean {
  const before = offsetAt(zone, time - DAY_MS);
  const wentBack = before - offsetAt(zone, time);
  return wentBack > 0 && offsetAt(zone, time - wentBack) === before;
}

function offsetAt(zone: Intl.DateTimeFormat, time: number): number {
  const [, sign = '+', hours = 0, minutes = 0] = /GMT([+-])(\d+):(\d+)/.exec(zone.format(time)) ?? [];
  return (Number(hours) * 60 + Number(minutes)) * (sign === '-' ? -MINUTE_MS : MINUTE_MS);
}
