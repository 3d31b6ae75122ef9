import type { Statement } from 'better-sqlite3';
import type { Connection } from './connection.ts';
import { UnknownPositionError, type FeedPage, type FeedQuery, type FeedRecord } from './event-store.ts';

// Reads hold up the event loop, so one page of the feed looks at no more than this.
const PAGE_RECORDS_SCANNED = 4096;
const PAGE_BYTES = 4 * 1024 * 1024;

interface FeedWindow {
  readonly after: number;
  readonly upTo: number;
  /** A JSON array, or null for all types. */
  readonly types: string | null;
}
type FeedRow = [position: number, stream: string, revision: number, hex: string, type: string, json: string];
type HeadRow = [stream: string, revision: number, hex: string, type: string, json: string, skipped: number];

interface Scan {
  readonly records: FeedRecord[];
  readonly reached: number;
}

/** The store's queries. In WAL mode they never wait for a writer. */
export class Queries {
  readonly #stream: Statement<[string, number, number], string>;
  readonly #lastPosition: Statement<[], number | null>;
  readonly #feed: Statement<[FeedWindow], FeedRow>;
  readonly #heads: Statement<[number, number], HeadRow>;

  constructor(connection: Connection) {
    // A bare parameter in LIMIT makes SQLite plan the statement again on every call.
    this.#stream = connection
      .prepare<[string, number, number], string>(
        `SELECT json FROM records
         WHERE stream = (SELECT id FROM streams WHERE name = ?) AND revision >= ?
         ORDER BY revision LIMIT +?`,
      )
      .pluck();
    this.#lastPosition = connection.prepare<[], number | null>('SELECT max(position) FROM records').pluck();
    this.#feed = connection
      .prepare<[FeedWindow], FeedRow>(
        `SELECT position, name, revision, lower(hex(records.id)), type, json
         FROM records CROSS JOIN streams ON streams.id = records.stream
         WHERE position > :after AND position <= :upTo
           AND (:types IS NULL OR type IN (SELECT value FROM json_each(:types)))
         ORDER BY position`,
      )
      .raw();
    this.#heads = connection
      .prepare<[number, number], HeadRow>(
        `SELECT name, revision, lower(hex(records.id)), type, json, skipped
         FROM (SELECT max(position) AS head, count(*) - 1 AS skipped FROM records NOT INDEXED
               WHERE position > ? AND position <= ? GROUP BY stream)
         CROSS JOIN records ON position = head CROSS JOIN streams ON streams.id = records.stream
         ORDER BY head`,
      )
      .raw();
  }

  read(stream: string, from: number, limit: number): string[] {
    return this.#stream.all(stream, from, limit);
  }

  /** How many records were ever written. */
  count(): number {
    return this.#lastPosition.get() ?? 0;
  }

  readAll(query: FeedQuery): FeedPage {
    // No row is added up to `last`, so the two queries need no transaction around them.
    const last = this.count();
    const after = query.after === undefined ? 0 : parsePosition(query.after, last);
    const upTo = Math.min(last, after + PAGE_RECORDS_SCANNED);
    const { records, reached } =
      query.headsOnly && query.types === undefined
        ? this.#readHeads(after, Math.min(upTo, after + query.limit))
        : this.#readRecords(query, after, upTo);
    const position = reached === 0 ? undefined : String(reached);
    return { records, position, atEnd: reached === last, passed: reached - after, remaining: last - reached };
  }

  #readRecords(query: FeedQuery, after: number, upTo: number): Scan {
    const types = query.types === undefined ? null : JSON.stringify(query.types);
    const records: FeedRecord[] = [];
    let bytes = 0;
    for (const [position, stream, revision, hex, type, json] of this.#feed.iterate({ after, upTo, types })) {
      records.push({ stream, revision, id: uuidOf(hex), type, json });
      bytes += json.length;
      if (records.length >= query.limit || bytes >= PAGE_BYTES) return { records, reached: position };
    }
    return { records, reached: upTo };
  }

  #readHeads(after: number, upTo: number): Scan {
    const records: FeedRecord[] = [];
    let bytes = 0;
    for (const [stream, revision, hex, type, json, skipped] of this.#heads.iterate(after, upTo)) {
      records.push({ stream, revision, id: uuidOf(hex), type, json, skipped });
      bytes += json.length;
      if (bytes >= PAGE_BYTES) break;
    }
    // Heads cannot be cut short, since a later one may stand for an earlier record.
    if (bytes >= PAGE_BYTES) return this.#readRecords({ after: undefined, limit: upTo - after }, after, upTo);
    return { records, reached: upTo };
  }
}

function uuidOf(hex: string): string {
  return `${hex.slice(0, 8)}-${hex.slice(8, 12)}-${hex.slice(12, 16)}-${hex.slice(16, 20)}-${hex.slice(20)}`;
}

function parsePosition(text: string, last: number): number {
  if (/^[1-9]\d*$/.test(text) && Number(text) <= last) return Number(text);
  throw new UnknownPositionError(`This store has no position ${JSON.stringify(text)}.`);
}
