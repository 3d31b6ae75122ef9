// Nothing looks at a run while it waits for a signal or for time. These wake-ups are for news that a crash has lost.
import { partitionOf } from '@belay/contracts';
import type { Folded, Table } from './projection.ts';

export function waitingChildrenSchema(table: string): string {
  return `
    CREATE TABLE ${table}_children (child TEXT PRIMARY KEY, parent TEXT NOT NULL) WITHOUT ROWID;
    CREATE INDEX ${table}_children_by_parent ON ${table}_children (parent);`;
}

/** A signal's stream is open from when a call is owed the signal, until every such call has been told. */
export function foldSignals({ database, table }: Table, page: readonly Folded[], headStartMs: number): void {
  for (const [event, stream] of page) {
    if (event.type === 'waiters_left' && event.last)
      database.prepare(`DELETE FROM ${table} WHERE stream = ? AND seq <= ?`).run(stream, event.seq);
    if (event.type !== 'signal_received' || event.calls === 0) continue;
    database
      .prepare(
        `INSERT INTO ${table} (stream, part, seq, wake_at) VALUES (:stream, :part, :seq, :at)
         ON CONFLICT DO UPDATE SET seq = max(seq, :seq), wake_at = min(coalesce(wake_at, :at), :at)`,
      )
      .run({ stream, part: partitionOf(stream), seq: event.seq, at: Date.parse(event.at) + headStartMs });
  }
}

/** Once a child has had such a wait, its parent is woken whenever it moves, and it is woken when its parent stops. */
export function foldWaitingChildren({ database, table }: Table, page: readonly Folded[]): void {
  const children = `${table}_children`;
  const parentOf = ([event]: Folded): string | undefined =>
    event.type === 'run_waiting' && event.parentRunId ? `run-${event.parentRunId}` : undefined;
  if (!page.some(parentOf) && !database.prepare(`SELECT 1 FROM ${children} LIMIT 1`).get()) return;
  const wake = `UPDATE ${table} SET wake_at = 0, queued = 0 WHERE stream`;
  const note = database.prepare(`INSERT OR IGNORE INTO ${children} VALUES (?, ?)`);
  const forget = database.prepare(`DELETE FROM ${children} WHERE child = ?`);
  const wakeOne = database.prepare(`${wake} = ?`);
  const wakeParent = database.prepare(`${wake} = (SELECT parent FROM ${children} WHERE child = ?)`);
  const wakeChildren = database.prepare(`${wake} IN (SELECT child FROM ${children} WHERE parent = ?)`);
  for (const folded of page) {
    const [[{ type }, stream], parent] = [folded, parentOf(folded)];
    // Its parent may have stopped just before.
    if (parent && note.run(stream, parent).changes > 0) wakeOne.run(stream);
    if (type === 'run_waiting' || type === 'run_resumed' || type === 'run_ended') wakeParent.run(stream);
    if (type === 'run_ended' || type === 'pending_closed' || type === 'pending_stopped')
      wakeChildren.run(stream);
    if (type === 'run_ended') forget.run(stream);
  }
}
