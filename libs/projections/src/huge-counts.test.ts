import { summary, versionUsage } from '@belay/contracts';
import { allow, claim, given, ok, reply, report, start } from '@belay/core/testing';
import Database from 'better-sqlite3';
import { expect, onTestFinished, test } from 'vitest';
import { listRuns } from './run-list.ts';
import { runs } from './runs.ts';
import { readUsage, usage } from './usage.ts';

const MOST = Number.MAX_SAFE_INTEGER;
const charge = { usage: { inputTokens: MOST, outputTokens: 0, totalTokens: MOST }, usd: Number.MAX_VALUE };
const step = [reply({ charge, calls: [{ tool: 'look', args: {} }] }), allow(), claim(), report(ok())];
const badRun = () => given(start(), step, step, reply({ charge }));

function tableOf(projection) {
  const table = { database: new Database(':memory:'), table: projection.name };
  onTestFinished(() => void table.database.close());
  table.database.exec(projection.schema(projection.name));
  const fold = (events) => {
    for (const event of events)
      if (projection.types.includes(event.type)) projection.fold(table, [[event, '']]);
  };
  return { ...table, fold };
}

test("a run's totals stay within what its summary, and so its parent, can hold", () => {
  expect(summary.parse(badRun().state.summary)).toMatchObject({ tokens: MOST, usd: MOST });
});

test('a run with impossible counts is listed', () => {
  const table = tableOf(runs);
  table.fold(badRun().events);
  expect(listRuns(table, { limit: 10 }).runs).toMatchObject([{ status: 'completed', tokens: MOST }]);
});

test('usage can still be read', () => {
  const table = tableOf(usage);
  table.fold(badRun().events);
  expect(versionUsage.array().parse(readUsage(table, {}))).toMatchObject([{ tokens: MOST, usd: MOST }]);
});
