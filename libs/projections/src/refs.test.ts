import Database from 'better-sqlite3';
import { expect, onTestFinished, test } from 'vitest';
import { refs, runsWithRef } from './refs.ts';

// A key that is tied to one definition may reach only the last of them.
test('every run that gave a ref is found, the earliest first', () => {
  const table = { database: new Database(':memory:'), table: refs.name };
  onTestFinished(() => void table.database.close());
  table.database.exec(refs.schema(refs.name));
  const runIds = Array.from({ length: 250 }, (_, n) => `run-${n}`);
  const result = (runId, n) => ({ type: 'tool_result', ref: 'c-1', runId, at: new Date(n).toISOString() });

  refs.fold(
    table,
    runIds.map((runId, n) => [result(runId, n), '']),
  );

  expect(runsWithRef(table, 'c-1')).toEqual(runIds);
});
