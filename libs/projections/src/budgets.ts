import type { BudgetPageQuery, Hold } from '@belay/contracts';
import { usedAfter } from '@belay/core';
import { badCursor } from './paging.ts';
import type { Projection, Table } from './projection.ts';

/** A budget's events hold a key only in its hidden form. The runs that were granted a hold tell what that stands for. */
export const budgets: Projection = {
  name: 'budgets',
  schema: (table) => `
    CREATE TABLE ${table} (
      stream TEXT NOT NULL UNIQUE, name TEXT NOT NULL, window TEXT NOT NULL, key TEXT NOT NULL, used TEXT NOT NULL,
      stored TEXT NOT NULL
    );
    CREATE INDEX ${table}_by_window ON ${table} (name, window, key);
    CREATE INDEX ${table}_by_stored ON ${table} (stored, name, window);
    CREATE TABLE ${table}_runs (runId TEXT NOT NULL, stored TEXT NOT NULL, PRIMARY KEY (runId, stored)) WITHOUT ROWID;
    CREATE INDEX ${table}_runs_by_stored ON ${table}_runs (stored);`,
  types: ['budget_held', 'budget_settled', 'permission_check', 'run_erased'],
  fold(into, events) {
    const { database, table } = into;
    const select = database.prepare<[string], string>(`SELECT used FROM ${table} WHERE stream = ?`).pluck();
    const insert = database.prepare(`INSERT INTO ${table} VALUES (?, ?, ?, ?, '0', ?)`);
    const update = database.prepare(`UPDATE ${table} SET used = ? WHERE stream = ?`);
    const name = namerIn(into);
    const used = new Map<string, string>();
    for (const [event, stream] of events) {
      if (event.type === 'run_erased') forgetRun(into, event.runId);
      if (event.type === 'permission_check') for (const hold of event.holds ?? []) name(event.runId, hold);
      if (event.type !== 'budget_held' && event.type !== 'budget_settled') continue;
      if (event.type === 'budget_held' && event.seq === 0)
        insert.run(stream, event.budget, event.window, event.key, event.key);
      used.set(stream, usedAfter(used.get(stream) ?? select.get(stream) ?? '0', event));
    }
    for (const [stream, amount] of used) update.run(amount, stream);
  },
};

/** A key is hidden again once no run names it. */
function forgetRun({ database, table }: Table, runId: string): void {
  const unlink = database.prepare(`DELETE FROM ${table}_runs WHERE runId = ? RETURNING stored`).pluck();
  const hide = database.prepare(
    `UPDATE ${table} SET key = stored WHERE stored = :stored AND NOT EXISTS (SELECT 1 FROM ${table}_runs WHERE stored = :stored)`,
  );
  for (const stored of unlink.all(runId)) hide.run({ stored });
}

function namerIn({ database, table }: Table): (runId: string, hold: Hold) => void {
  const link = database.prepare(`INSERT OR IGNORE INTO ${table}_runs VALUES (?, ?)`);
  const rename = database.prepare(`UPDATE ${table} SET key = ? WHERE stored = ? AND key = stored`);
  return (runId, { key, hiddenKey }) => {
    if (hiddenKey === undefined) return;
    link.run(runId, hiddenKey);
    rename.run(key, hiddenKey);
  };
}

export interface BudgetWindow {
  readonly name: string;
  readonly window: string;
  /** The hidden form of the key that is asked for, which finds its use even when no run names it. */
  readonly hiddenKey?: string | undefined;
}

export interface KeyUse extends BudgetWindow {
  readonly key: string;
  readonly used: string;
}

export interface KeyUsePage {
  readonly uses: KeyUse[];
  readonly nextCursor: string | null;
}

interface Row extends KeyUse {
  readonly stream: string;
}

const AMOUNT = 'CAST(used AS REAL)';
const ORDERS = {
  key: { by: 'key', after: 'key > :after' },
  used: {
    by: `${AMOUNT} DESC, key`,
    after: `(-${AMOUNT}, key) > (-CAST(:used AS REAL), :after)`,
  },
} as const;

/**
 * What each key has used of the `current` windows, or one unused entry for a budget that has none. A cursor names the
 * last stream listed of each budget that has more, so a later page stays in the same window.
 */
export function budgetUses(
  { database, table }: Table,
  current: readonly BudgetWindow[],
  { key, order, limit, cursor }: BudgetPageQuery,
): KeyUsePage {
  const find = database.prepare<[string], Row>(`SELECT * FROM ${table} WHERE stream = ?`);
  const lastListed = (stream: string): Row => {
    const row = find.get(stream);
    if (row === undefined) throw badCursor();
    return row;
  };
  const starts: readonly (BudgetWindow & Partial<Row>)[] = cursor?.split('.').map(lastListed) ?? current;
  const select = database.prepare<object, Row>(
    `SELECT * FROM ${table} WHERE name = :name AND window = :window
     ${key === undefined ? '' : 'AND key IN (:key, :hiddenKey)'} ${cursor === undefined ? '' : `AND ${ORDERS[order].after}`}
     ORDER BY ${ORDERS[order].by} LIMIT :limit + 1`,
  );
  const unfinished: string[] = [];
  const uses = starts.flatMap(({ name, window, hiddenKey = null, key: after, used }): KeyUse[] => {
    const rows = select.all({ name, window, key, hiddenKey, after, used, limit });
    const last = rows[limit - 1];
    if (last && rows.length > limit) unfinished.push(last.stream);
    const isUnused = rows.length === 0 && cursor === undefined;
    return isUnused ? [{ name, window, key: key ?? '', used: '0' }] : rows.slice(0, limit);
  });
  return { uses, nextCursor: unfinished.join('.') || null };
}
