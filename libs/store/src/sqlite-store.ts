import Database from 'better-sqlite3';
import { AppendQueue } from './append-queue.ts';
import { assertAppend, assertInteger, rowsOf } from './arguments.ts';
import { prepareCommit, type AppendResult } from './commit.ts';
import type { Connection } from './connection.ts';
import { DEFAULT_BUSY_TIMEOUT_MS, openDatabase } from './database.ts';
import {
  StoreUnavailableError,
  type EventStore,
  type FeedPage,
  type FeedQuery,
  type NewRecord,
} from './event-store.ts';
import { STORE_FORMAT } from './format.ts';
import { Queries } from './queries.ts';
import { prepareTruncate } from './truncate.ts';
import { WriterThread } from './writer-thread.ts';

export interface SqliteStoreOptions {
  /** How long a commit waits for another process's lock. Default 5 seconds. */
  readonly busyTimeoutMs?: number;
}

/** Appends beyond this much unanswered text are refused as unavailable. */
const MOST_PENDING_BYTES = 128 * 1024 * 1024;

/** Opens the store in `file`, creating it if need be. Any number of processes on one machine may share it. */
export async function openSqliteStore(file: string, options: SqliteStoreOptions = {}): Promise<EventStore> {
  const { busyTimeoutMs = DEFAULT_BUSY_TIMEOUT_MS } = options;
  const connection = openDatabase(file, { synchronous: 'FULL', busyTimeoutMs, format: STORE_FORMAT });
  const writer = new WriterThread({ file: connection.name, busyTimeoutMs });
  try {
    // A thread that cannot start should fail the start-up, not the first run.
    await writer.commit([]);
    return new SqliteStore(connection, writer);
  } catch (error) {
    await writer.close();
    connection.close();
    throw error;
  }
}

/** For a store that nobody will miss after a crash. It syncs nothing, and so needs no thread to wait for the disk. */
export function openThrowawayStore(file: string): EventStore {
  const connection = openDatabase(file, { synchronous: 'OFF', format: STORE_FORMAT });
  const [append, truncate] = [prepareCommit(connection), prepareTruncate(connection)];
  return new SqliteStore(connection, {
    async commit(work): Promise<readonly AppendResult[]> {
      if (work === 'scrub') return [];
      if (!('truncate' in work)) return append(work);
      truncate(work.truncate);
      return work.truncate.map(() => 'appended');
    },
    close: () => Promise.resolve(),
  });
}

type Writer = Pick<WriterThread, 'commit' | 'close'>;

class SqliteStore implements EventStore {
  readonly #connection: Connection;
  readonly #queries: Queries;
  readonly #writer: Writer;
  readonly #queue: AppendQueue;
  readonly #truncations: AppendQueue;
  #closing: Promise<void> | undefined;

  constructor(connection: Connection, writer: Writer) {
    this.#connection = connection;
    this.#queries = new Queries(connection);
    this.#writer = writer;
    this.#queue = new AppendQueue((group) => writer.commit(group), MOST_PENDING_BYTES);
    this.#truncations = new AppendQueue((truncate) => writer.commit({ truncate }), MOST_PENDING_BYTES);
  }

  async append(stream: string, expected: number, records: readonly NewRecord[]): Promise<AppendResult> {
    this.#assertOpen();
    assertAppend(stream, expected, records);
    return await this.#queue.add([stream, expected, rowsOf(records)]);
  }

  async begin(stream: string, revision: number, records: readonly NewRecord[]): Promise<AppendResult> {
    this.#assertOpen();
    assertAppend(stream, revision - 1, records);
    return await this.#queue.add([stream, revision - 1, rowsOf(records), true]);
  }

  async truncate(stream: string, before: number): Promise<void> {
    this.#assertOpen();
    assertInteger('before', before, 0);
    await this.#truncations.add([stream, before, []]);
  }

  async scrub(): Promise<string[]> {
    this.#assertOpen();
    await this.#writer.commit('scrub');
    return [];
  }

  async read(stream: string, from: number, limit: number): Promise<string[]> {
    assertInteger('from', from, 0);
    assertInteger('limit', limit, 0);
    return this.#query(() => this.#queries.read(stream, from, limit));
  }

  async readAll(query: FeedQuery): Promise<FeedPage> {
    assertInteger('limit', query.limit, 1);
    return this.#query(() => this.#queries.readAll(query));
  }

  close(): Promise<void> {
    this.#closing ??= this.#finish();
    return this.#closing;
  }

  async #finish(): Promise<void> {
    await Promise.all([this.#queue.drained(), this.#truncations.drained()]);
    // The last connection to close folds the WAL into the file. Let that be the one off the event loop.
    this.#connection.close();
    await this.#writer.close();
  }

  #query<Result>(query: () => Result): Result {
    this.#assertOpen();
    try {
      return query();
    } catch (error) {
      if (!(error instanceof Database.SqliteError)) throw error;
      const message = `Cannot read ${this.#connection.name}: ${error.message}.`;
      throw new StoreUnavailableError(message, { cause: error });
    }
  }

  #assertOpen(): void {
    if (this.#closing !== undefined) throw new StoreUnavailableError('The store is closed.');
  }
}
