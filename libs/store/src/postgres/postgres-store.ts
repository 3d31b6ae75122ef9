import { UserError, type Logger } from '@belay/contracts';
import pLimit from 'p-limit';
import { AppendQueue } from '../append-queue.ts';
import { assertAppend, assertInteger, rowsOf } from '../arguments.ts';
import type { AppendResult } from '../commit.ts';
import {
  AppendTooLargeError,
  LostStreamError,
  StoreUnavailableError,
  type EventStore,
  type FeedPage,
  type FeedQuery,
  type NewRecord,
} from '../event-store.ts';
import type { Address } from './address.ts';
import { commit, truncate } from './commit.ts';
import type { Connection } from './connection.ts';
import { RefusalError } from './failures.ts';
import { readFeedPage } from './feed.ts';
import { LOCK_KEY, migrationsOf } from './format.ts';
import { Link } from './link.ts';
import { Listener } from './listener.ts';
import { formatOn, migrate } from './migrate.ts';

/** Only `write` makes a store where there is none. `alone` may write too, and keeps every other writer out. */
export type Access = 'write' | 'read' | 'alone';

const READS_AT_ONCE = 4;
const MOST_PENDING_BYTES = 128 * 1024 * 1024;
/** An entry of an index holds about 2,700. */
const MOST_NAME_BYTES = 2048;
const FREED_LATER =
  'PostgreSQL keeps deleted rows in its files until a vacuum lets their space be reused, and in its WAL and any archive of that.';

export class PostgresStore implements EventStore {
  readonly #address: Address;
  readonly #access: Access;
  /** Quoted, for use in SQL. */
  readonly #schema: string;
  readonly #link: Link;
  readonly #listener: Listener;
  readonly #queue: AppendQueue;
  readonly #reads = pLimit(READS_AT_ONCE);
  #found = false;
  #closing: Promise<void> | undefined;

  constructor(address: Address, access: Access) {
    this.#address = address;
    this.#access = access;
    this.#schema = `"${address.options.schema}"`;
    this.#link = new Link(address, (connection) => this.#admit(connection));
    this.#listener = new Listener(this.#link, this.#schema);
    this.#queue = new AppendQueue(async (group) => {
      const results = await this.#link.use((connection) => commit(connection, this.#schema, group));
      this.#listener.noteCommit();
      return results;
    }, MOST_PENDING_BYTES);
  }

  /** Throws a `StoreUnavailableError` if waiting may help, and a `UserError` if it cannot. */
  async check(logger: Logger | undefined): Promise<void> {
    const [row] = await this.#read((connection) => connection.query<[string]>('SHOW fsync')).catch(
      (error: unknown) => {
        throw error instanceof RefusalError ? new UserError(error.message) : error;
      },
    );
    if (row?.[0] === 'off')
      logger?.warn({}, `${this.#address.name} has fsync off: a power cut can lose events.`);
  }

  async append(stream: string, expected: number, records: readonly NewRecord[]): Promise<AppendResult> {
    this.#assertStorable(stream, expected, records);
    return this.#queue.add([stream, expected, rowsOf(records)]);
  }

  async begin(stream: string, revision: number, records: readonly NewRecord[]): Promise<AppendResult> {
    this.#assertStorable(stream, revision - 1, records);
    return this.#queue.add([stream, revision - 1, rowsOf(records), true]);
  }

  async truncate(stream: string, before: number): Promise<void> {
    this.#assertWritable();
    assertInteger('before', before, 0);
    await this.#read((connection) => truncate(connection, this.#schema, stream, before));
  }

  async scrub(): Promise<string[]> {
    this.#assertWritable();
    await this.#read((connection) => commit(connection, this.#schema, []));
    return [FREED_LATER];
  }

  #assertWritable(): void {
    this.#assertOpen();
    if (this.#access === 'read') throw new UserError(`${this.#address.name} is open for reading only.`);
  }

  #assertStorable(stream: string, expected: number, records: readonly NewRecord[]): void {
    this.#assertWritable();
    assertAppend(stream, expected, records);
    // The server would refuse these, and the rest of their group with them.
    if (
      stream.includes('\0') ||
      records.some(({ type, json }) => type.includes('\0') || json.includes('\0'))
    ) {
      throw new TypeError('PostgreSQL cannot hold a NUL that is not escaped.');
    }
    if (Buffer.byteLength(stream) > MOST_NAME_BYTES) {
      throw new AppendTooLargeError(`PostgreSQL takes no stream name of over ${MOST_NAME_BYTES} bytes.`);
    }
  }

  async read(stream: string, from: number, limit: number): Promise<string[]> {
    assertInteger('from', from, 0);
    assertInteger('limit', limit, 0);
    if (limit === 0 || stream.includes('\0')) return [];
    const rows = await this.#read((connection) =>
      connection.query<[string, string, string, null] | [string, null, null, boolean]>(
        `SELECT start, revision, json,
           CASE WHEN json IS NULL THEN EXISTS (SELECT FROM ${this.#schema}.records WHERE stream = streams.id) END
         FROM ${this.#schema}.streams LEFT JOIN LATERAL (
           SELECT revision, json FROM ${this.#schema}.records
           WHERE stream = streams.id AND revision >= $2 ORDER BY revision LIMIT $3
         ) found ON true WHERE name = $1 ORDER BY revision`,
        [stream, from, limit],
      ),
    );
    return rows.flatMap(([start, revision, json, hasOthers], index) => {
      if (hasOthers) return [];
      if (json !== null && Number(revision) === Math.max(from, Number(start)) + index) return json;
      throw new LostStreamError(
        `${this.#address.name} has lost events of the stream ${stream}: Belay's rows must not be deleted.`,
      );
    });
  }

  async readAll(query: FeedQuery): Promise<FeedPage> {
    assertInteger('limit', query.limit, 1);
    return this.#read((connection) => readFeedPage(connection, this.#schema, query));
  }

  quietSpell(): number | undefined {
    return this.#listener.quietSpell();
  }

  close(): Promise<void> {
    this.#closing ??= this.#finish();
    return this.#closing;
  }

  async #finish(): Promise<void> {
    // Reads start in order, so once this one has, all those in hand have a connection or are about to.
    await Promise.all([this.#queue.drained(), this.#reads(() => {})]);
    await this.#link.close();
  }

  /** Runs whenever the primary is looked for: at the start, and after each failure. */
  async #admit(connection: Connection): Promise<void> {
    const steps = migrationsOf(this.#schema);
    const format = await formatOn(connection, this.#schema);
    const where = `the schema ${this.#address.options.schema} on ${connection.name}`;
    if (format > steps.length) {
      throw new RefusalError(`The store in ${where} has format ${format}, which needs a newer Belay.`);
    }
    // A ledger that runs must not take an empty server for its store.
    if (format === 0 && (this.#found || this.#access !== 'write')) {
      throw new RefusalError(`There is no store in ${where}: check the URL's database and schema.`);
    }
    if (this.#access !== 'read') {
      if (format < steps.length) await migrate(connection, this.#schema, steps);
      await this.#announce(connection, where);
      // A primary that has restarted shows commits that its standby may lack, and one that was replaced cannot commit.
      await commit(connection, this.#schema, []);
    }
    this.#found = true;
  }

  /** The lock lasts as long as the session, so behind a pooler it cannot be had. */
  async #announce(connection: Connection, where: string): Promise<void> {
    if (!(await connection.isDirect())) return;
    const isAlone = this.#access === 'alone';
    const [row] = await connection.query<[boolean]>(
      `SELECT pg_try_advisory_lock${isAlone ? '' : '_shared'}(${LOCK_KEY}, $1::regclass::oid::integer)`,
      [`${this.#schema}.format`],
    );
    if (row?.[0]) return;
    if (isAlone)
      throw new RefusalError(`The store in ${where} is in use: stop every ledger that has it open.`);
    throw new StoreUnavailableError(`The store in ${where} is being copied.`);
  }

  async #read<Result>(work: (connection: Connection) => Promise<Result>): Promise<Result> {
    this.#assertOpen();
    const { name, options } = this.#address;
    const lateAt = performance.now() + options.deadline;
    return this.#reads(() => {
      // Otherwise each of a long line would wait out a deadline of its own.
      if (performance.now() > lateAt)
        throw new StoreUnavailableError(`${name} is not keeping up with reads.`);
      return this.#link.use(work);
    });
  }

  #assertOpen(): void {
    if (this.#closing !== undefined) throw new StoreUnavailableError('The store is closed.');
  }
}
