import {
  at,
  command,
  deny,
  HOUR,
  person,
  pin,
  propose,
  reply,
  review,
  Scenario,
  start,
  wait,
} from '@belay/core/testing';
import Database from 'better-sqlite3';
import { expect, onTestFinished, test } from 'vitest';
import { readUsage, usage } from './usage.ts';

const run = (id, ...steps) => new Scenario(pin(), id).given(start({ id }), ...steps).events;
const outcome = (id, value, occurredAt?) =>
  command({ type: 'record_business_outcome', outcome: { id, name: 'sale', value, occurredAt }, by: 'till' });

function folded(pages) {
  const table = { database: new Database(':memory:'), table: 'usage' };
  onTestFinished(() => void table.database.close());
  table.database.exec(usage.schema('usage'));
  for (const page of pages) {
    const own = page.filter(({ type }) => usage.types.includes(type));
    usage.fold(
      table,
      own.map((event) => [event, '']),
    );
  }
  return (query = {}) => readUsage(table, query);
}

const EVENTS = [
  ...run(
    'a',
    propose('pay'),
    deny(),
    reply(),
    wait(48 * HOUR),
    outcome('1', 0.1),
    outcome('2', 0.2, '2026-03-04T01:00:00+02:00'),
  ),
  ...run('b', propose('pay'), review(), wait(HOUR), person('reject'), propose('pay'), review()),
];

test('sums are exact, and the same however the log is cut into pages', () => {
  const whole = folded([EVENTS]);
  expect(whole()).toMatchObject([
    {
      definition: 'shop',
      definitionVersion: 1,
      runs: { running: 0, waiting: 1, completed: 1 },
      denials: 1,
      approvals: { requested: 2, closed: 1, waitedMs: HOUR },
      outcomes: [{ name: 'sale', count: 2, value: 0.3 }],
    },
  ]);
  expect(folded(EVENTS.map((event) => [event]))({ by: 'day' })).toEqual(whole({ by: 'day' }));
});

test('an outcome counts on the day that it occurred, in UTC', () => {
  const read = folded([EVENTS]);
  expect(read({ by: 'day', since: at(24 * HOUR) })).toMatchObject([
    { day: '2026-03-03', runs: { completed: 0 }, outcomes: [{ value: 0.2 }] },
    { day: '2026-03-04', outcomes: [{ value: 0.1 }] },
  ]);
  expect(read({ definition: 'bank' })).toEqual([]);
});

test("a child's cost is not counted again, and an unknown price makes the sum unknown", () => {
  const events = run('a', reply());
  const cost = events.find(({ type }) => type === 'cost');
  expect(folded([[...events, { ...cost, childRunId: 'child' }]])()).toMatchObject([
    { tokens: 100, usd: 0.01 },
  ]);
  expect(folded([[...events, { ...cost, usd: null }]])()).toMatchObject([{ tokens: 200, usd: null }]);
});
