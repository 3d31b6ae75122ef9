import { usedAfter } from '@belay/core';
import type { Connection } from '@belay/store';
import type { Projection } from './projection.ts';

export const budgets: Projection = {
  name: 'budgets',
  schema: `
    CREATE TABLE budgets (
      stream TEXT NOT NULL UNIQUE, name TEXT NOT NULL, window TEXT NOT NULL, key TEXT NOT NULL, used TEXT NOT NULL
    );
    CREATE INDEX budgets_by_window ON budgets (name, window, key);`,
  types: ['budget_held', 'budget_settled'],
  bind(database) {
    const select = database.prepare<[string], string>('SELECT used FROM budgets WHERE stream = ?').pluck();
    const insert = database.prepare(`INSERT INTO budgets VALUES (?, ?, ?, ?, '0')`);
    const update = database.prepare('UPDATE budgets SET used = ? WHERE stream = ?');
    return (event, stream) => {
      if (event.type !== 'budget_held' && event.type !== 'budget_settled') return;
      if (event.type === 'budget_held' && event.seq === 0)
        insert.run(stream, event.budget, event.window, event.key);
      update.run(usedAfter(select.get(stream) ?? '0', event), stream);
    };
  },
};

export interface KeyUse {
  readonly key: string;
  readonly used: string;
}

const MOST_KEYS_LISTED = 1000;

/** What each key has used of one budget in one window. Past 1,000 keys, ask for one by name. */
export function budgetUses(
  database: Connection,
  name: string,
  window: string,
  key: string | undefined,
): KeyUse[] {
  return database
    .prepare<{ name: string; window: string; key: string | null }, KeyUse>(
      `SELECT key, used FROM budgets WHERE name = :name AND window = :window AND (:key IS NULL OR key = :key)
       ORDER BY key LIMIT ${MOST_KEYS_LISTED}`,
    )
    .all({ name, window, key: key ?? null });
}
