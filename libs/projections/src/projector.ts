import { hashOf } from '@belay/contracts';
import { restore } from '@belay/core';
import {
  UnknownPositionError,
  type Connection,
  type EventStore,
  type FeedRecord,
  type Position,
} from '@belay/store';
import { parseProjected, type ProjectedEvent, type Projection } from './projection.ts';

interface Checkpoint {
  readonly layout: string;
  readonly position: Position | null;
  // The last page that held events: where it began, how many it held, and the hash of the last.
  readonly since: Position | null;
  readonly count: number | null;
  readonly hash: string | null;
}

const CHECKPOINT_SCHEMA = 'CREATE TABLE IF NOT EXISTS checkpoint (layout, position, since, count, hash)';

export interface ProjectorSources {
  readonly store: EventStore;
  readContent(hash: string): Promise<string>;
}

const PAGE_RECORDS = 1000;

/** Folds the store's feed into tables. Rows and checkpoint commit together, so processes may share the file. */
export class Projector {
  readonly #database: Connection;
  readonly #sources: ProjectorSources;
  readonly #types: string[];
  readonly #whole: Set<string>;
  readonly #steps: { types: Set<string>; step: (event: ProjectedEvent, stream: string) => void }[];
  #running: Promise<void> = Promise.resolve();
  #queued: Promise<void> | undefined;

  private constructor(database: Connection, sources: ProjectorSources, projections: readonly Projection[]) {
    this.#database = database;
    this.#sources = sources;
    this.#types = typesOf(projections);
    this.#whole = new Set(projections.flatMap(({ whole = [] }) => whole));
    this.#steps = projections.map((it) => ({ types: new Set(it.types), step: it.bind(database) }));
  }

  /** Starts from nothing if the file was made by other projections or from another store. */
  static async open(
    database: Connection,
    sources: ProjectorSources,
    projections: readonly Projection[],
  ): Promise<Projector> {
    const layout = hashOf([CHECKPOINT_SCHEMA, ...projections.map(({ schema, types }) => [schema, types])]);
    database.exec(CHECKPOINT_SCHEMA);
    const found = readCheckpoint(database);
    const position =
      found?.layout === layout
        ? await afterLastFolded(sources.store, typesOf(projections), found)
        : undefined;
    const resume = database.transaction(() => {
      if (JSON.stringify(readCheckpoint(database)) !== JSON.stringify(found)) return;
      if (position === undefined) reset(database, projections, layout);
      else database.prepare('UPDATE checkpoint SET position = ?').run(position);
    });
    resume.immediate();
    return new Projector(database, sources, projections);
  }

  /** Resolves once everything committed before this call is folded. Callers who arrive together share one pass. */
  catchUp(): Promise<void> {
    this.#queued ??= this.#running.then(() => {
      this.#queued = undefined;
      return this.#foldToEnd();
    });
    this.#running = this.#queued.catch(() => {});
    return this.#queued;
  }

  async #foldToEnd(): Promise<void> {
    for (let done = false; !done;) {
      const after = readCheckpoint(this.#database)?.position ?? undefined;
      const page = await this.#sources.store.readAll({ after, types: this.#types, limit: PAGE_RECORDS });
      if (page.position === after) return;
      const events = [];
      for (const record of page.records) events.push(await this.#parse(record));
      done = this.#commit(after, page.position, events) && page.atEnd;
      // A long catch-up must not hold up appends and requests.
      if (!done) await new Promise((resolve) => setImmediate(resolve));
    }
  }

  async #parse({ stream, json }: FeedRecord): Promise<[ProjectedEvent, string]> {
    const event = parseProjected(stream, json);
    const needsWhole = event.refs !== undefined && this.#whole.has(event.type);
    return [needsWhole ? await restore(event, (hash) => this.#sources.readContent(hash)) : event, stream];
  }

  /** False if another process moved the checkpoint first. */
  #commit(
    after: Position | undefined,
    position: Position | undefined,
    events: [ProjectedEvent, string][],
  ): boolean {
    const database = this.#database;
    const commit = database.transaction(() => {
      if ((readCheckpoint(database)?.position ?? undefined) !== after) return false;
      for (const [event, stream] of events) {
        for (const { types, step } of this.#steps) if (types.has(event.type)) step(event, stream);
      }
      database.prepare('UPDATE checkpoint SET position = ?').run(position);
      const [last] = events.at(-1) ?? [];
      if (last)
        database
          .prepare('UPDATE checkpoint SET since = ?, count = ?, hash = ?')
          .run(after ?? null, events.length, last.hash);
      return true;
    });
    return commit.immediate();
  }
}

function readCheckpoint(database: Connection): Checkpoint | undefined {
  return database.prepare<[], Checkpoint>('SELECT * FROM checkpoint').get();
}

function typesOf(projections: readonly Projection[]): string[] {
  return [...new Set(projections.flatMap(({ types }) => types))];
}

/**
 * The position just after the last event folded, if this store has it in the same place. The checkpoint's own
 * position cannot be trusted: a store restored from a backup may have filled the gap up to it with other events.
 */
async function afterLastFolded(
  store: EventStore,
  types: readonly string[],
  { since, count, hash }: Checkpoint,
): Promise<Position | undefined> {
  if (count === null) return undefined;
  try {
    const { records, position } = await store.readAll({ after: since ?? undefined, types, limit: count });
    const last = records[count - 1];
    return last && parseProjected(last.stream, last.json).hash === hash ? position : undefined;
  } catch (error) {
    if (error instanceof UnknownPositionError) return undefined;
    throw error;
  }
}

function reset(database: Connection, projections: readonly Projection[], layout: string): void {
  const tables = database
    .prepare<[], string>(`SELECT name FROM sqlite_schema WHERE type = 'table' AND name NOT LIKE 'sqlite%'`)
    .pluck()
    .all();
  for (const table of tables) database.exec(`DROP TABLE "${table}"`);
  for (const { schema } of projections) database.exec(schema);
  database.exec(CHECKPOINT_SCHEMA);
  database.prepare('INSERT INTO checkpoint (layout) VALUES (?)').run(layout);
}
