// A copy is one set of a projection's tables, with its checkpoint. Each has table names of its own, so that a
// rebuild can fill one beside the copy that answers, and switching to it changes two rows.
import { hashOf } from '@belay/contracts';
import type { Connection, Position } from '@belay/store';
import type { Statement } from 'better-sqlite3';
import type { AnyProjection } from './custom.ts';
import type { Table } from './projection.ts';

export const COPIES_SCHEMA = `
  CREATE TABLE copies (
    id INTEGER PRIMARY KEY AUTOINCREMENT, name TEXT NOT NULL, layout TEXT NOT NULL, role TEXT NOT NULL,
    rebuildId TEXT, position TEXT, events INTEGER NOT NULL DEFAULT 0, anchor TEXT
  );`;

export interface Checkpoint {
  readonly position: Position | null;
  /** How many records of the log, folded or not, lie before `position`. */
  readonly events: number;
}

export interface Copy extends Checkpoint {
  readonly id: number;
  readonly name: string;
  /** Ledgers of different releases may share the file, and each keeps to the copies of its own layout. */
  readonly layout: string;
  /** A `live` copy answers, a `next` one takes over when it has caught up, and an `old` one is being removed. */
  readonly role: 'live' | 'next' | 'old';
  readonly rebuildId: string | null;
  /** See anchor.ts. */
  readonly anchor: string | null;
}

const ROWS_DELETED_AT_ONCE = 500;

export function layoutOf({ name, version = 0, schema, types, whole = [] }: AnyProjection): string {
  return hashOf([name, version, schema('t'), types, whole]);
}

/** The list of copies. Callers hold a write transaction around whatever they read and then change. */
export class Copies {
  readonly #database: Connection;
  readonly #all: Statement<[], Copy>;
  readonly #byId: Statement<[number], Copy>;
  readonly #byRole: Statement<[string, string], Copy>;
  readonly #move: Statement<[Position | null, number, string | null, number]>;

  constructor(database: Connection) {
    this.#database = database;
    this.#all = database.prepare('SELECT * FROM copies ORDER BY id');
    this.#byId = database.prepare('SELECT * FROM copies WHERE id = ?');
    this.#byRole = database.prepare('SELECT * FROM copies WHERE layout = ? AND role = ?');
    this.#move = database.prepare(
      'UPDATE copies SET position = ?, events = ?, anchor = coalesce(?, anchor) WHERE id = ?',
    );
  }

  all(): Copy[] {
    return this.#all.all();
  }

  old(): Copy[] {
    return this.all().filter(({ role }) => role === 'old');
  }

  /** Undefined once it is retired. */
  get(id: number): Copy | undefined {
    const copy = this.#byId.get(id);
    return copy?.role === 'old' ? undefined : copy;
  }

  find(layout: string, role: 'live' | 'next'): Copy | undefined {
    return this.#byRole.get(layout, role);
  }

  tableOf({ id, name }: Pick<Copy, 'id' | 'name'>): Table {
    return { database: this.#database, table: `c${id}_${name.replaceAll('-', '_')}` };
  }

  create(projection: AnyProjection, role: 'live' | 'next', rebuildId: string | null): Copy {
    const copy = this.#database
      .prepare<unknown[], Copy>(
        'INSERT INTO copies (name, layout, role, rebuildId) VALUES (?, ?, ?, ?) RETURNING *',
      )
      .get(projection.name, layoutOf(projection), role, rebuildId);
    if (copy === undefined) throw new Error('SQLite returned no row for an insert.');
    this.#database.exec(projection.schema(this.tableOf(copy).table));
    return copy;
  }

  /** Keeps the anchor that it has, unless given another. */
  move({ id }: Copy, { position, events }: Checkpoint, anchor: string | null = null): void {
    this.#move.run(position, events, anchor, id);
  }

  promote({ id, layout }: Copy): void {
    this.#database
      .prepare(`UPDATE copies SET role = iif(id = ?, 'live', 'old') WHERE layout = ?`)
      .run(id, layout);
  }

  retire({ id }: Copy): void {
    this.#database.prepare(`UPDATE copies SET role = 'old' WHERE id = ?`).run(id);
  }

  /** Removes a little of an old copy, since dropping a large table would stall the ledger. */
  shrinkOld(): void {
    const [old] = this.old();
    if (old === undefined) return;
    const [index] = this.#objectsOf(old, 'index');
    if (index !== undefined) this.#database.exec(`DROP INDEX ${index}`);
    else if (!this.#objectsOf(old, 'table').some((table) => this.#deleteSome(table))) this.drop(old);
  }

  drop(copy: Copy): void {
    for (const table of this.#objectsOf(copy, 'table')) this.#database.exec(`DROP TABLE ${table}`);
    this.#database.prepare('DELETE FROM copies WHERE id = ?').run(copy.id);
  }

  #deleteSome(table: string): boolean {
    return this.#database.prepare(`DELETE FROM ${table} LIMIT ${ROWS_DELETED_AT_ONCE}`).run().changes > 0;
  }

  #objectsOf({ id }: Copy, type: 'table' | 'index'): string[] {
    return this.#database
      .prepare<[string, string], string>('SELECT name FROM sqlite_schema WHERE type = ? AND name GLOB ?')
      .pluck()
      .all(type, `c${id}_*`);
  }
}
