import { partitionOf } from '@belay/contracts';
import Database from 'better-sqlite3';
import { expect, test } from 'vitest';
import { dueWakeups, saveWakeups, wakeBusy, wakeups } from './wakeups.ts';

const STREAM = 'budget-1';
const partitions = [partitionOf(STREAM)];

function index() {
  const table = { database: new Database(':memory:'), table: 'wakeups' };
  table.database.exec(wakeups.schema('wakeups'));
  let seq = 0;
  const fold = (...types) =>
    wakeups.fold(
      table,
      types
        .map((type) => [{ type, seq: seq++, at: new Date(0).toISOString() }, STREAM])
        .filter(([{ type }]) => wakeups.types.includes(type)),
    );
  const auditedAtTakeOver = () => {
    wakeBusy(table, partitions);
    return dueWakeups(table, { now: 0, limit: 9, partitions, withTriggers: true }).length === 1;
  };
  return { table, fold, auditedAtTakeOver };
}

test('a ledger that takes a budget over audits it only while a hold is open', () => {
  const { fold, auditedAtTakeOver } = index();
  fold('budget_held', 'budget_held', 'budget_settled');
  expect(auditedAtTakeOver()).toBe(true);
  fold('budget_settled');
  expect(auditedAtTakeOver()).toBe(false);
  fold('budget_held', 'budget_settled', 'budget_held');
  expect(auditedAtTakeOver()).toBe(true);
});

test('a hold counts even if a look past it was saved before it was folded', () => {
  const { table, fold, auditedAtTakeOver } = index();
  fold('budget_held');
  saveWakeups(table, new Map([[STREAM, { seq: 1, at: 60_000 }]]));
  fold('budget_held');
  fold('budget_settled');
  expect(auditedAtTakeOver()).toBe(true);
});
