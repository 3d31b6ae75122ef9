import { setImmediate, setTimeout } from 'node:timers/promises';
import type { Logger } from '@belay/contracts';
import {
  DEFAULT_BUSY_TIMEOUT_MS,
  StoreUnavailableError,
  type Connection,
  type EventStore,
  type Position,
} from '@belay/store';
import { anchorOf, safeCheckpoint } from './anchor.ts';
import { ParsedPage, ProjectionStoppedError } from './parsed-page.ts';
import { Copies, layoutOf, type Copy } from './copies.ts';
import type { AnyProjection } from './custom.ts';
import { sqliteCodeOf } from './file.ts';
import type { Table } from './projection.ts';
import { turnKeyOf, type Reach, type Turn } from './turn.ts';

export interface ProjectorSources {
  readonly store: EventStore;
  readonly logger?: Logger;
  readonly nextTurn?: () => Promise<void>;
  readContent(hash: string): Promise<string>;
}

type Transaction = Record<'deferred' | 'immediate', <Result>(work: () => Result) => Result>;

const PAGE_RECORDS = 2000;
const LOCK_RETRY_MS = 10;

/**
 * Folds the store's feed into copies. Those at the same position share each page, and one that is behind holds up
 * no other. Rows and checkpoint commit together, so processes may share the file.
 */
export class Projector {
  readonly copies: Copies;
  readonly #database: Connection;
  /** Made once, since making a transaction costs more than running a short one. */
  readonly #transaction: Transaction;
  readonly #sources: ProjectorSources;
  readonly #turns = new Map<string, Turn>();
  readonly #stopped = new Map<number, string>();
  /** By layout. */
  #projections = new Map<string, AnyProjection>();
  #layouts = new Map<string, string>();
  #turnsBegun = 0;
  #logLength = 0;
  #closed = false;

  private constructor(database: Connection, sources: ProjectorSources) {
    this.#database = database;
    // oxlint-disable-next-line typescript/no-unsafe-type-assertion -- It returns what `work` returns.
    this.#transaction = database.transaction((work: () => unknown) => work()) as Transaction;
    this.#sources = sources;
    this.copies = new Copies(database);
  }

  /** Retires every copy that came from another store, or from a later state of this one. */
  static async open(
    database: Connection,
    sources: ProjectorSources,
    projections: readonly AnyProjection[],
  ): Promise<Projector> {
    const projector = new Projector(database, sources);
    const { copies } = projector;
    for (const copy of copies.all().filter(({ role }) => role !== 'old')) {
      const checkpoint = await safeCheckpoint(sources.store, copy);
      projector.write(() => {
        // A ledger that is running has moved it on meanwhile, and has made this check itself.
        if (copies.get(copy.id)?.position !== copy.position) return;
        if (checkpoint) copies.move(copy, checkpoint);
        else copies.retire(copy);
      });
    }
    projector.use(projections);
    return projector;
  }

  get names(): string[] {
    return [...this.#layouts.keys()];
  }

  /** How many records the log is known to hold. */
  get logLength(): number {
    return this.#logLength;
  }

  /** Sets which projections are folded. One that is new or changed starts from nothing, and no other does. */
  use(projections: readonly AnyProjection[]): void {
    this.#projections = new Map(projections.map((projection) => [layoutOf(projection), projection]));
    this.#layouts = new Map([...this.#projections].map(([layout, { name }]) => [name, layout]));
    this.#stopped.clear();
    for (const name of this.names) this.live(name);
  }

  /** Retires the copies of projections that were changed or removed. A ledger that still has one folds it anew. */
  retireUnused(): void {
    this.write(() => {
      for (const copy of this.copies.all()) if (!this.#projections.has(copy.layout)) this.copies.retire(copy);
    });
  }

  live(name: string): Copy {
    const [layout, projection] = this.#named(name);
    const find = (): Copy | undefined => this.copies.find(layout, 'live');
    return find() ?? this.write(() => find() ?? this.copies.create(projection, 'live', null));
  }

  next(name: string): Copy | undefined {
    return this.copies.find(this.#named(name)[0], 'next');
  }

  /** Adds an empty copy that takes over once it has caught up. Ledgers that share the file add one between them. */
  startOver(name: string, rebuildId: string): void {
    this.write(() => {
      const [live, next] = [this.live(name), this.next(name)];
      if (live.rebuildId === rebuildId || next?.rebuildId === rebuildId) return;
      if (next) this.copies.retire(next);
      // An empty copy has nothing to answer from, and would only be filled twice.
      const role = live.position === null ? 'live' : 'next';
      if (role === 'live') this.copies.retire(live);
      this.copies.create(this.#named(name)[1], role, rebuildId);
    });
  }

  /** Why a copy is stopped, if it is. */
  problemOf({ id }: Copy): string | undefined {
    return this.#stopped.get(id);
  }

  /** Runs `query` on a copy that holds everything committed before this call. */
  async read<Result>(name: string, query: (table: Table) => Result): Promise<Result> {
    // It goes round again only after a rebuild has switched copies, since the new copy may be a little behind the old.
    for (;;) {
      const copy = this.live(name);
      await this.follow(copy);
      const read = this.#transaction.deferred(
        () => this.copies.get(copy.id) && { result: query(this.copies.tableOf(copy)) },
      );
      if (read) return read.result;
    }
  }

  /**
   * Folds what was committed before this call, or about `mostEvents` of it. Undefined if the copy is retired first.
   * Callers who arrive together share the work.
   */
  async follow({ id, events }: Copy, mostEvents = Infinity): Promise<Reach | undefined> {
    const turnsBefore = this.#turnsBegun;
    let reach: Reach | undefined;
    for (;;) {
      if (this.#closed) throw new Error('The ledger is shutting down.');
      const copy = this.copies.get(id);
      if (copy === undefined || !this.#projections.has(copy.layout)) return undefined;
      if (reach && copy.events - events >= mostEvents) return reach;
      const turn = this.#turnOf(copy);
      turn.wanted.add(id);
      const result = (await turn.results).get(id);
      if (result instanceof Error) throw result;
      if (result?.atEnd && (turn.number ?? 0) > turnsBefore) return result;
      reach = result ?? reach;
    }
  }

  inUse(): Copy[] {
    return this.copies.all().filter(({ role, layout }) => role !== 'old' && this.#projections.has(layout));
  }

  write<Result>(change: () => Result): Result {
    return this.#transaction.immediate(change);
  }

  /** False, at once, if another process has the lock. SQLite's own wait for it would stop the event loop. */
  tryWrite(change: () => void): boolean {
    this.#database.exec('PRAGMA busy_timeout = 0');
    try {
      this.write(change);
      return true;
    } catch (error) {
      if (sqliteCodeOf(error) === 'SQLITE_BUSY') return false;
      throw error;
    } finally {
      this.#database.exec(`PRAGMA busy_timeout = ${DEFAULT_BUSY_TIMEOUT_MS}`);
    }
  }

  async writeWhenFree(change: () => void): Promise<void> {
    for (let waitedMs = 0; !this.tryWrite(change); waitedMs += LOCK_RETRY_MS) {
      if (waitedMs >= DEFAULT_BUSY_TIMEOUT_MS || this.#closed)
        throw new StoreUnavailableError(`Another process has locked ${this.#database.name}.`);
      await setTimeout(LOCK_RETRY_MS);
    }
  }

  async close(): Promise<void> {
    this.#closed = true;
    await Promise.allSettled([...this.#turns.values()].map(({ results }) => results));
  }

  #named(name: string): [layout: string, projection: AnyProjection] {
    const layout = this.#layouts.get(name) ?? '';
    const projection = this.#projections.get(layout);
    if (projection === undefined) throw new Error(`The projection ${name} has been removed.`);
    return [layout, projection];
  }

  #turnOf(copy: Copy): Turn {
    const key = turnKeyOf(copy, this.#projections.get(copy.layout));
    const known = this.#turns.get(key);
    if (known) return known;
    const wanted = new Set<number>();
    const { nextTurn = setImmediate } = this.#sources;
    // One page for each turn of the event loop, so that a long catch-up does not hold up appends and requests.
    const results = nextTurn()
      .then(() => {
        turn.number = ++this.#turnsBegun;
        return this.#takeTurn(key, copy.position, wanted);
      })
      .finally(() => this.#turns.delete(key));
    const turn: Turn = { wanted, results };
    this.#turns.set(key, turn);
    return turn;
  }

  async #takeTurn(key: string, position: Position | null, wanted: ReadonlySet<number>): Turn['results'] {
    const following = this.inUse().flatMap((copy) => {
      const projection = this.#projections.get(copy.layout);
      const isInTurn =
        turnKeyOf(copy, projection) === key && (wanted.has(copy.id) || !this.#stopped.has(copy.id));
      return isInTurn && projection ? [{ copy, projection }] : [];
    });
    const results: Awaited<Turn['results']> = new Map();
    const [first] = following;
    if (first === undefined) return results;
    const projections = following.map(({ projection }) => projection);
    const types = [...new Set(projections.flatMap((projection) => projection.types))];
    const page = await this.#sources.store.readAll({
      after: position ?? undefined,
      types,
      limit: PAGE_RECORDS,
    });
    const reach = { atEnd: page.atEnd, remaining: page.remaining };
    this.#logLength = Math.max(this.#logLength, first.copy.events + page.passed + (page.remaining ?? 0));
    if ((page.position ?? null) === position && following.every(({ copy }) => copy.role === 'live'))
      return new Map(following.map(({ copy }) => [copy.id, reach]));

    const parsed = await ParsedPage.of(page.records, projections, (hash) => this.#sources.readContent(hash));
    const prepared = await Promise.all(
      following.map(async (it) => ({
        ...it,
        writeRows: await parsed.prepare(it.projection, this.copies.tableOf(it.copy)),
      })),
    );
    await this.writeWhenFree(() => {
      for (const { copy, projection, writeRows } of prepared) {
        // Its code has been loaded again meanwhile, and the new code folds this page.
        if (this.#projections.get(copy.layout) !== projection) continue;
        if (this.copies.get(copy.id)?.position !== position) continue;
        const stopped = this.#fold(copy, writeRows);
        results.set(copy.id, stopped ?? reach);
        if (stopped) continue;
        const events = copy.events + page.passed;
        this.copies.move(copy, { position: page.position ?? null, events }, anchorOf(copy, types, page));
        if (copy.role === 'next' && page.atEnd) this.copies.promote(copy);
      }
    });
    return results;
  }

  #fold(copy: Copy, writeRows: () => void): ProjectionStoppedError | undefined {
    try {
      // Nested, this is a savepoint: a fold that throws takes back only its own rows.
      this.write(writeRows);
      this.#stopped.delete(copy.id);
      return undefined;
    } catch (error) {
      if (!(error instanceof ProjectionStoppedError)) throw error;
      if (!this.#stopped.has(copy.id))
        this.#sources.logger?.error({ projection: copy.name, err: error.cause }, error.message);
      this.#stopped.set(copy.id, error.message);
      return error;
    }
  }
}
