import { contentsOf, RUN_EVENT_TYPES, type RunEventType } from '@belay/contracts';
import { LINKS, linksOfStart } from '@belay/core';
import type { ProjectedEvent, Projection, Table } from './projection.ts';

/** Every step has these, and none can be large. */
const SMALL: readonly RunEventType[] = ['model_selected', 'prompt_assembled', 'context_loaded', 'cost'];
const ALWAYS_READ: readonly ProjectedEvent['type'][] = [
  'run_started',
  'firing_started',
  'run_erased',
  'stream_erased',
  'erasure_removed',
  'erasure_purged',
];
/** Stands for whichever erasure removed events last. */
export const LATEST = '';

/** What belongs to whom and to what, and when events were last deleted. */
export const erasureIndex: Projection = {
  name: 'erasure-index',
  schema: (table) => `
    CREATE TABLE ${table} (stream TEXT NOT NULL, key TEXT NOT NULL, PRIMARY KEY (stream, key)) WITHOUT ROWID;
    CREATE INDEX ${table}_by_key ON ${table} (key);
    CREATE TABLE ${table}_removals (erasure TEXT PRIMARY KEY, hash TEXT NOT NULL, lastCopy INTEGER NOT NULL);`,
  types: [
    ...new Set<ProjectedEvent['type']>([
      ...ALWAYS_READ,
      ...RUN_EVENT_TYPES.filter((type) => !SMALL.includes(type)),
      'list_read',
      'items_admitted',
      'signal_received',
      'definition_published',
      'settings_published',
      'checkpoint_taken',
      'erasure_requested',
      'erasure_widened',
      'erasure_waiting',
      'erasure_marked',
    ]),
  ],
  wants: ({ type, json }) =>
    ALWAYS_READ.some((it) => it === type) || json.includes('"refs":') || json.includes('"attachments":'),
  fold({ database, table }, events) {
    const link = database.prepare(`INSERT OR IGNORE INTO ${table} VALUES (?, ?)`);
    const unlink = database.prepare(`DELETE FROM ${table} WHERE stream = ?`);
    const note = database.prepare(`REPLACE INTO ${table}_removals SELECT ?, ?, max(id) FROM copies`);
    const forget = database.prepare(`DELETE FROM ${table}_removals WHERE erasure = ?`);
    for (const [event, stream] of events) {
      if (event.type === 'run_erased' || event.type === 'stream_erased') unlink.run(stream);
      else if (event.type === 'erasure_purged') forget.run(stream);
      else if (event.type === 'erasure_removed') for (const it of [stream, LATEST]) note.run(it, event.hash);
      for (const key of keysOf(event)) link.run(stream, key);
    }
  },
};

function keysOf(event: ProjectedEvent): string[] {
  const contents = contentsOf(event).map(LINKS.content);
  if (event.type === 'run_started') return [...contents, ...linksOfStart(event)];
  return event.type === 'firing_started' && event.hasList
    ? [...contents, LINKS.list(event.definition)]
    : contents;
}

export function linked({ database, table }: Table, keys: readonly string[]): string[][] {
  const select = database.prepare<[string], string>(`SELECT stream FROM ${table} WHERE key = ?`).pluck();
  return keys.map((key) => select.all(key));
}

export interface Removal {
  readonly hash: string;
  /** The copies up to this one may have folded the events that were removed. */
  readonly lastCopy: number;
}

export function removalOf({ database, table }: Table, erasureStream: string): Removal | undefined {
  return database
    .prepare<[string], Removal>(`SELECT hash, lastCopy FROM ${table}_removals WHERE erasure = ?`)
    .get(erasureStream);
}
