import { partitionOf } from '@belay/contracts';
import Database from 'better-sqlite3';
import { expect, test } from 'vitest';
import { dueWakeups, saveWakeups, wakeups } from './wakeups.ts';

const LINE = ['run-a', 'run-b', 'run-c'];

function longLine() {
  const table = { database: new Database(':memory:'), table: 'wakeups' };
  table.database.exec(wakeups.schema('wakeups'));
  const started = (stream) => [
    { type: 'run_started', seq: 0, at: new Date(0).toISOString(), keyId: stream },
    stream,
  ];
  wakeups.fold(table, [...LINE, 'run-timer'].map(started));
  const queue = () =>
    saveWakeups(table, new Map(LINE.map((stream, at) => [stream, { seq: 0, at: at + 2, queued: true }])));
  queue();
  const partitions = [...LINE, 'run-timer'].map(partitionOf);
  const due = (limit) =>
    dueWakeups(table, { now: 9000, limit, partitions, withTriggers: true }).map(({ stream }) => stream);
  return { table, queue, due };
}

test('queued runs get the room that a later timer leaves', () => {
  const { due } = longLine();
  expect([due(1), due(3)]).toEqual([['run-timer'], ['run-timer', 'run-a', 'run-b']]);
});

test('a queued run whose key is revoked goes first, even if an earlier look is saved after that', () => {
  const { table, queue, due } = longLine();
  wakeups.fold(table, [[{ type: 'key_revoked', keyId: 'run-c' }, 'control']]);
  queue();
  expect(due(2)).toEqual(['run-c', 'run-timer']);
});
