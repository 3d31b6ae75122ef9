import { LRUCache } from 'lru-cache';

/** The `now` variable. `weekday` runs from 1, Monday, to 7. An alias, so that it counts as JSON. */
export type LocalTime = Readonly<Record<'hour' | 'minute' | 'weekday', number>>;

const WEEKDAYS = ['Mon', 'Tue', 'Wed', 'Thu', 'Fri', 'Sat', 'Sun'];

// Making a formatter costs far more than using one.
const formatters = new LRUCache<string, Intl.DateTimeFormat>({
  max: 64,
  memoMethod: (timeZone): Intl.DateTimeFormat =>
    new Intl.DateTimeFormat('en-US', {
      timeZone,
      hourCycle: 'h23',
      hour: 'numeric',
      minute: 'numeric',
      weekday: 'short',
    }),
});

/** What the clocks show in an IANA time zone. Throws a RangeError for a zone that does not exist. */
export function localTime(nowMs: number, timezone: string): LocalTime {
  const parts = formatters.memo(timezone).formatToParts(nowMs);
  const part = (type: string): string => parts.find((found) => found.type === type)?.value ?? '';
  return {
    hour: Number(part('hour')),
    minute: Number(part('minute')),
    weekday: WEEKDAYS.indexOf(part('weekday')) + 1,
  };
}
