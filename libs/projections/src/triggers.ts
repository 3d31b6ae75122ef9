import { triggerHistory, type FiringEvent, type TriggerHistory } from '@belay/contracts';
import { isFromTheFuture } from '@belay/core';
import type { Projection, Table } from './projection.ts';

/** Each trigger's last firing and last error. */
export const triggers: Projection = {
  name: 'triggers',
  schema: (table) => `
    CREATE TABLE ${table} (
      definition TEXT NOT NULL, name TEXT NOT NULL, json TEXT NOT NULL, PRIMARY KEY (definition, name)
    ) WITHOUT ROWID;`,
  types: ['firing_started', 'firing_ended'],
  fold(into, events) {
    const save = into.database.prepare(`REPLACE INTO ${into.table} VALUES (?, ?, ?)`);
    for (const [event] of events) {
      if (event.type !== 'firing_started' && event.type !== 'firing_ended') continue;
      const { definition, trigger } = event;
      save.run(definition, trigger, JSON.stringify(after(historyOf(into, definition, trigger), event)));
    }
  },
};

function after(
  { lastFiring, lastError }: TriggerHistory,
  event: Extract<FiringEvent, { trigger: string }>,
): TriggerHistory {
  const { firingId, at } = event;
  if (event.type === 'firing_started') {
    const { dueAt, skippedFrom = null } = event;
    // A ledger with a slow clock must not move a schedule back, but one whose clock was corrected must.
    if (
      lastFiring &&
      lastFiring.dueAt > dueAt &&
      !isFromTheFuture(Date.parse(lastFiring.dueAt), Date.parse(at))
    )
      return { lastFiring, lastError };
    const open = { endedAt: null, found: 0, started: 0, known: 0, refused: 0, error: null };
    return { lastFiring: { firingId, dueAt, skippedFrom, ...open }, lastError };
  }
  const { found, started, known, refused, error } = event;
  const ended = { endedAt: at, found, started, known, refused, error };
  return {
    lastFiring: lastFiring?.firingId === firingId ? { ...lastFiring, ...ended } : lastFiring,
    lastError: error === null ? lastError : { at, message: error },
  };
}

export function historyOf({ database, table }: Table, definition: string, trigger: string): TriggerHistory {
  const json = database
    .prepare<[string, string], string>(`SELECT json FROM ${table} WHERE definition = ? AND name = ?`)
    .pluck()
    .get(definition, trigger);
  return json === undefined ? { lastFiring: null, lastError: null } : triggerHistory.parse(JSON.parse(json));
}
