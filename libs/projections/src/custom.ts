// A user's projection: one JSON state for each key.
import {
  json,
  type CustomProjection,
  type EntryPage,
  type EntryQuery,
  type ProjectionEntry,
  type RunEvent,
} from '@belay/contracts';
import { badCursor, takePage } from './paging.ts';
import type { Projection, Table } from './projection.ts';

interface Row {
  readonly key: string;
  readonly json: string;
}

/** A projection whose fold runs elsewhere and may take long, so it is waited for outside any transaction. */
export interface RemoteProjection extends Omit<Projection, 'fold'> {
  /** Folds one page from the rows as they stand, and gives the function that writes the result. */
  prepare(from: Table, events: readonly RunEvent[]): Promise<() => void>;
}

export type AnyProjection = Projection | RemoteProjection;

export function isRemote(projection: AnyProjection): projection is RemoteProjection {
  return 'prepare' in projection;
}

export function fromCustom(custom: CustomProjection): RemoteProjection {
  const types = custom.events.toSorted();
  return {
    name: custom.name,
    version: custom.version,
    schema: (table) => `CREATE TABLE ${table} (key TEXT PRIMARY KEY, json TEXT NOT NULL);`,
    types,
    whole: types,
    async prepare({ database, table }, events) {
      const select = database.prepare<[string], string>(`SELECT json FROM ${table} WHERE key = ?`).pluck();
      const states = await custom.fold(events, (key) => select.get(key));
      return () => {
        const save = database.prepare(
          `INSERT INTO ${table} VALUES (?, ?) ON CONFLICT DO UPDATE SET json = excluded.json`,
        );
        for (const [key, state] of states) save.run(key, state);
      };
    },
  };
}

export function listEntries({ database, table }: Table, { limit, cursor }: EntryQuery): EntryPage {
  const after = Buffer.from(cursor ?? '', 'base64url').toString();
  if (cursorOf(after) !== (cursor ?? '')) throw badCursor();
  const rows = database.prepare<[string], Row>(`SELECT key, json FROM ${table} WHERE key > ? ORDER BY key`);
  const { taken, nextCursor } = takePage(rows.iterate(after), limit, ({ key }) => cursorOf(key));
  return { entries: taken.map(entryOf), nextCursor };
}

export function findEntry({ database, table }: Table, key: string): ProjectionEntry | undefined {
  const row = database.prepare<[string], Row>(`SELECT key, json FROM ${table} WHERE key = ?`).get(key);
  return row && entryOf(row);
}

function cursorOf(key: string): string {
  return Buffer.from(key).toString('base64url');
}

function entryOf(row: Row): ProjectionEntry {
  return { key: row.key, state: json.parse(JSON.parse(row.json)) };
}
