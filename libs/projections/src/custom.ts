// A user's projection: one JSON state for each key.
import {
  exactJson,
  json,
  LIMITS,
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

export function fromCustom(custom: CustomProjection): Projection {
  const initial = exactJson(custom.initial);
  const types = custom.events.toSorted();
  return {
    name: custom.name,
    version: custom.version,
    schema: (table) => `CREATE TABLE ${table} (key TEXT PRIMARY KEY, json TEXT NOT NULL);`,
    types,
    whole: types,
    fold({ database, table }, events) {
      const select = database.prepare<[string], string>(`SELECT json FROM ${table} WHERE key = ?`).pluck();
      const save = database.prepare(
        `INSERT INTO ${table} VALUES (?, ?) ON CONFLICT DO UPDATE SET json = excluded.json`,
      );
      // As text, so that a fold is given the very same state wherever a page happens to end.
      const states = new Map<string, string>();
      for (const [shared] of events) {
        if (!('definitionVersion' in shared)) continue;
        // Other projections fold the same object.
        const event = structuredClone(shared);
        const key = keyOf(custom, event);
        if (key !== undefined)
          states.set(key, evolved(custom, states.get(key) ?? select.get(key) ?? initial, event));
      }
      for (const [key, state] of states) save.run(key, state);
    },
  };
}

function keyOf(custom: CustomProjection, event: RunEvent): string | undefined {
  const key = settled(custom.key(event));
  if (key === undefined || key === null) return undefined;
  if (typeof key === 'string' && key !== '' && key.length <= LIMITS.idLength) return key.toWellFormed();
  throw new Error(`key must return text of 1 to ${LIMITS.idLength} characters, or null.`);
}

function evolved(custom: CustomProjection, before: string, event: RunEvent): string {
  const state = settled(custom.evolve(JSON.parse(before), event));
  if (state === undefined) throw new Error('evolve returned nothing, but must return the next state.');
  const text = exactJson(state);
  if (Buffer.byteLength(text) <= LIMITS.eventBytes) return text;
  throw new Error(`The state is larger than the limit of ${LIMITS.eventBytes} bytes.`);
}

function settled(value: unknown): unknown {
  if (!(value instanceof Promise)) return value;
  // Left alone, its rejection would end the process.
  value.catch(() => {});
  throw new Error('A fold cannot wait for anything, but this one returned a promise.');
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
