import type { JsonObject } from '@belay/contracts';
import { LRUCache } from 'lru-cache';
import { isRounding } from '../rounding.ts';

const WEEKDAYS = ['Mon', 'Tue', 'Wed', 'Thu', 'Fri', 'Sat', 'Sun'];

// Making a formatter costs far more than using one.
const formatters = new LRUCache<string, Intl.DateTimeFormat>({
  max: 64,
  memoMethod: (timeZone): Intl.DateTimeFormat =>
    new Intl.DateTimeFormat('en-US', {
      timeZone,
      hourCycle: 'h23',
      year: 'numeric',
      month: '2-digit',
      day: '2-digit',
      hour: 'numeric',
      minute: 'numeric',
      weekday: 'short',
    }),
});

/**
 * The `now` variable: what clocks and calendars show in an IANA time zone. `weekday` runs from 1, Monday, to 7.
 * Throws a RangeError for a zone that does not exist.
 */
export function localTime(nowMs: number, timezone: string): JsonObject {
  const parts = formatters.memo(timezone).formatToParts(nowMs);
  const part = (type: string): string => parts.find((found) => found.type === type)?.value ?? '';
  const clock = {
    hour: Number(part('hour')),
    minute: Number(part('minute')),
    weekday: WEEKDAYS.indexOf(part('weekday')) + 1,
  };
  // 0.1.0 had no more, and left `{{ now.date }}` in a prompt or a reason as it was written.
  if (isRounding()) return clock;
  const date = `${part('year')}-${part('month')}-${part('day')}`;
  return { ...clock, date, year: Number(part('year')), time: new Date(nowMs).toISOString() };
}
