import { usedAfter } from '@belay/core';
import type { Projection, Table } from './projection.ts';

export const budgets: Projection = {
  name: 'budgets',
  schema: (table) => `
    CREATE TABLE ${table} (
      stream TEXT NOT NULL UNIQUE, name TEXT NOT NULL, window TEXT NOT NULL, key TEXT NOT NULL, used TEXT NOT NULL
    );
    CREATE INDEX ${table}_by_window ON ${table} (name, window, key);`,
  types: ['budget_held', 'budget_settled'],
  fold({ database, table }, events) {
    const select = database.prepare<[string], string>(`SELECT used FROM ${table} WHERE stream = ?`).pluck();
    const insert = database.prepare(`INSERT INTO ${table} VALUES (?, ?, ?, ?, '0')`);
    const update = database.prepare(`UPDATE ${table} SET used = ? WHERE stream = ?`);
    const used = new Map<string, string>();
    for (const [event, stream] of events) {
      if (event.type !== 'budget_held' && event.type !== 'budget_settled') continue;
      if (event.type === 'budget_held' && event.seq === 0)
        insert.run(stream, event.budget, event.window, event.key);
      used.set(stream, usedAfter(used.get(stream) ?? select.get(stream) ?? '0', event));
    }
    for (const [stream, amount] of used) update.run(amount, stream);
  },
};

export interface KeyUse {
  readonly key: string;
  readonly used: string;
}

const MOST_KEYS_LISTED = 1000;

/** What each key has used of one budget in one window. Past 1,000 keys, ask for one by name. */
export function budgetUses(
  { database, table }: Table,
  name: string,
  window: string,
  key: string | undefined,
): KeyUse[] {
  return database
    .prepare<{ name: string; window: string; key: string | null }, KeyUse>(
      `SELECT key, used FROM ${table} WHERE name = :name AND window = :window AND (:key IS NULL OR key = :key)
       ORDER BY key LIMIT ${MOST_KEYS_LISTED}`,
    )
    .all({ name, window, key: key ?? null });
}
