import { describe, expect, test } from 'vitest';
import { dueSchedule } from './schedule.ts';

const MINUTE = 60_000;
const time = (text) => Date.parse(`${text}Z`);
const shown = (ms) => new Date(ms).toISOString().slice(5, 16);

/** What a ledger fires that looks every five minutes. It also checks that each was announced as the next. */
function fired(pattern, timezone, from, hours) {
  const times = [];
  let last = time(from);
  let announced;
  for (let now = last; now <= time(from) + hours * 60 * MINUTE; now += 5 * MINUTE) {
    const { fire } = dueSchedule({ pattern, timezone }, last, now);
    if (fire) {
      expect(fire).toEqual({ at: announced });
      times.push(shown((last = fire.at)));
    }
    announced = dueSchedule({ pattern, timezone }, now, now).nextAt;
  }
  return times;
}

describe('across a change of daylight saving time', () => {
  test.each([
    ['30 2 * * *', 'Europe/Berlin', '2026-10-24T22:00', ['10-25T00:30']],
    ['0,30 2 * * *', 'Europe/Berlin', '2026-10-24T22:00', ['10-25T00:00', '10-25T00:30']],
    ['30 1 * * *', 'America/New_York', '2026-11-01T03:00', ['11-01T05:30']],
    [
      '0 0,30 1,2 * * *',
      'America/New_York',
      '2026-11-01T03:00',
      ['11-01T05:00', '11-01T05:30', '11-01T07:00', '11-01T07:30'],
    ],
    ['45 1 * * *', 'Australia/Lord_Howe', '2026-04-04T12:00', ['04-04T14:45']],
  ])('%s fires only in the first of a repeated hour in %s', (pattern, timezone, from, expected) => {
    expect(fired(pattern, timezone, from, 6)).toEqual(expected);
  });

  test.each([
    ['30 2 * * *', 'Europe/Berlin', '2026-03-28T22:00', ['03-29T01:00']],
    ['0,30 2,3 * * *', 'Europe/Berlin', '2026-03-28T22:00', ['03-29T01:00', '03-29T01:30']],
    ['30 2,14 * * *', 'Europe/Berlin', '2026-03-28T22:00', ['03-29T01:00']],
    ['30 2,3 * * *', 'Europe/Berlin', '2026-03-28T22:00', ['03-29T01:00', '03-29T01:30']],
    ['30 */2 * * *', 'Europe/Berlin', '2026-03-28T22:00', ['03-28T23:30', '03-29T01:00', '03-29T02:30']],
    ['15 2,14 * * *', 'Australia/Lord_Howe', '2026-10-03T12:00', ['10-03T15:30']],
    ['30 2 * * *', 'America/New_York', '2026-03-08T04:00', ['03-08T07:00']],
    ['0 0 * * *', 'America/Santiago', '2026-09-06T01:00', ['09-06T04:00']],
  ])('%s fires once at the end of a skipped hour in %s', (pattern, timezone, from, expected) => {
    expect(fired(pattern, timezone, from, 6)).toEqual(expected);
  });

  test.each(['2026-03-28', '2026-10-24'])('an hourly schedule keeps its pace after %s', (day) => {
    const hours = fired('30 * * * *', 'Europe/Berlin', `${day}T23:00`, 4).map((it) => it.slice(6));
    expect(hours).toEqual(['23:30', '00:30', '01:30', '02:30']);
  });

  test('a ledger that comes back in the repeated hour fires what it missed, and only that', () => {
    const schedule = { pattern: '30 2 * * *', timezone: 'Europe/Berlin' };
    const [now, nextAt] = [time('2026-10-25T01:45'), time('2026-10-26T01:30')];
    const at = time('2026-10-25T00:30');
    expect(dueSchedule(schedule, time('2026-10-23T00:30'), now)).toEqual({
      fire: { at, skippedFrom: time('2026-10-24T00:30') },
      nextAt,
    });
    expect(dueSchedule(schedule, at, now)).toEqual({ nextAt });
  });
});

test('nothing fires from before its publication, and a time is due from its very start', () => {
  const schedule = { pattern: '0 9 * * *', timezone: 'Asia/Kolkata' };
  const [published, at] = [time('2026-01-01T03:30:00.001'), time('2026-01-02T03:30')];
  expect(dueSchedule(schedule, published, at - 1)).toEqual({ nextAt: at });
  expect(dueSchedule(schedule, published, at).fire).toEqual({ at });
});

test.each([
  ['* * * * * *', '2026-06-07T12:34:56', '2025-01-01T00:00:01'],
  ['0 9 * * 1-5', '2026-06-05T09:00:00', '2025-01-01T09:00:00'],
])('after a long outage, %s fires for its latest time alone', (pattern, at, skippedFrom) => {
  const { fire } = dueSchedule(
    { pattern, timezone: 'UTC' },
    time('2025-01-01T00:00'),
    time('2026-06-07T12:34:56.789'),
  );
  expect(fire).toEqual({ at: time(at), skippedFrom: time(skippedFrom) });
});
