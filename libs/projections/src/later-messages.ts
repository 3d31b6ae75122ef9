// What a customer has written since the turn in which a call was proposed.
import { eventIn, LIMITS, runEvent, shorten, type LaterMessage } from '@belay/contracts';
import { runStream } from '@belay/core';
import type { EventStore } from '@belay/store';
import type { Table } from './projection.ts';

/**
 * The runs of the newest such messages, oldest first, from the table of runs. A child run's conversation is its first
 * ancestor's, and a retry's place is that of the run it goes on from. Of two messages sent together, the one that was
 * stored first may still be the one that waits.
 */
export function laterRuns({ database, table }: Table, runIds: readonly string[]): string[][] {
  const select = database
    .prepare<[string, number], string>(
      `WITH RECURSIVE line (id, place, definition, thread, parent) AS (
         SELECT id, rowid, definition, thread, coalesce(json ->> 'parentRunId', json ->> 'retryOf') FROM ${table} WHERE id = ?
         UNION ALL
         SELECT run.id, run.rowid, run.definition, run.thread,
           coalesce(run.json ->> 'parentRunId', run.json ->> 'retryOf')
         FROM line JOIN ${table} run ON run.id = line.parent
       )
       SELECT run.id FROM line JOIN ${table} run INDEXED BY ${table}_by_thread ON run.thread = line.thread
       WHERE line.parent IS NULL AND run.definition = line.definition AND run.id != line.id
         AND (run.rowid > line.place OR run.status IN ('running', 'waiting'))
         AND run.json -> 'resultOf' IS NULL AND run.json -> 'retryOf' IS NULL AND run.json -> 'undoOf' IS NULL
       ORDER BY run.rowid DESC LIMIT ?`,
    )
    .pluck();
  return runIds.map((runId) => select.all(runId, LIMITS.laterMessages).toReversed());
}

/** An outside agent's calls may share a thread too, but are nobody's messages. */
export async function readMessages(store: EventStore, runIds: readonly string[]): Promise<LaterMessage[]> {
  const messages: LaterMessage[] = [];
  for (const id of runIds) {
    const [intent, next] = (await store.read(runStream(id), 1, 2)).map((json) => eventIn(runEvent, json));
    if (intent?.type === 'user_intent' && next?.type !== 'mcp_tool_call')
      messages.push({ id, at: intent.at, text: shorten(intent.intent, LIMITS.laterMessageLength) });
  }
  return messages;
}
