import { UserError } from '@belay/contracts';

/** The store did not answer. An append that fails this way may have committed: resend that very batch. */
export class StoreUnavailableError extends UserError {
  override readonly name: string = 'StoreUnavailableError';
}

/** The store takes no append this large. Nothing was written, and sending it again cannot help. */
export class AppendTooLargeError extends UserError {
  override readonly name: string = 'AppendTooLargeError';
}

/** Someone has deleted a stream, or some of its records. Nothing can be decided on it until it is restored. */
export class LostStreamError extends UserError {
  override readonly name: string = 'LostStreamError';
}

/** A feed position that this store never gave: it was kept from another store, or from before a restore. */
export class UnknownPositionError extends Error {
  override readonly name: string = 'UnknownPositionError';
}

export interface NewRecord {
  /** A UUID that is the same whenever the content is. */
  readonly id: string;
  readonly type: string;
  /** JSON text, returned exactly as given. Lone surrogates must be escaped, as `JSON.stringify` does. */
  readonly json: string;
}

/** A place in the order of all records. Only the store that gave it can read it. */
export type Position = string;

export interface FeedRecord extends NewRecord {
  readonly stream: string;
  readonly revision: number;
  /** With `headsOnly`: how many records of its stream were left out before it. */
  readonly skipped?: number;
}

export interface FeedQuery {
  /** Exclusive. Undefined reads from the start. */
  readonly after: Position | undefined;
  /** Only records of these types. Undefined reads all. */
  readonly types?: readonly string[];
  readonly limit: number;
  /** Only each stream's last record in the page is wanted. A store may give the others all the same. */
  readonly headsOnly?: true;
}

export interface FeedPage {
  readonly records: readonly FeedRecord[];
  /** Where to go on from: past the last record, and past any that the filter left out. */
  readonly position: Position | undefined;
  /** Nothing that was committed before the read began comes after this page. */
  readonly atEnd: boolean;
  /** How many records this page moved past, with those that the filter left out. Truncated ones may count. */
  readonly passed: number;
  /** How many lie after it, if the store can tell. */
  readonly remaining?: number;
}

/** Streams of JSON text, which grow at the end. A stream's revision is that of its last record, counted from 0. */
export interface EventStore {
  /**
   * Appends all or nothing if the stream is at `expected` (-1 for a new one), and answers only once that is on
   * disk. Where the same ids already follow `expected`, it writes nothing and answers `appended`.
   *
   * A resend that overtakes its original is never written twice, but may not be recognised. It may fail as
   * unavailable or, if one of its ids is also in another stream, get `conflict` while the original goes on to commit.
   */
  append(stream: string, expected: number, records: readonly NewRecord[]): Promise<'appended' | 'conflict'>;
  /** For a copy of a truncated stream: appends to a new stream, whose first record gets `revision`. */
  begin(stream: string, revision: number, records: readonly NewRecord[]): Promise<'appended' | 'conflict'>;
  /**
   * Deletes the records before revision `before`, all or none, from the stream and from the feed. It does nothing unless
   * the stream has a record at `before`, so a stream is never emptied. Revisions and feed positions stay as they were.
   */
  truncate(stream: string, before: number): Promise<void>;
  /**
   * Makes truncations durable and overwrites what they left on disk, as far as a client can. Gives a sentence for each
   * thing that the server frees only later. If it fails as unavailable, call it again.
   */
  scrub(): Promise<string[]>;
  /** Up to `limit` records from revision `from` on, or from the first that is kept. Fewer means that the stream ends there. */
  read(stream: string, from: number, limit: number): Promise<string[]>;
  /**
   * Records of all streams in commit order. A page may be cut short to bound its bytes or its work, even to no
   * records at all: only `atEnd` says that there are no more.
   */
  readAll(query: FeedQuery): Promise<FeedPage>;
  /**
   * A number that stays the same for as long as the server would tell this client of any commit, and has told of none.
   * Undefined outside such a spell. It is for loops that would otherwise poll (see `News`): word of another client's
   * commit takes a moment, so no answer may rest on it.
   */
  quietSpell?(): number | undefined;
  /** Finishes the appends in hand first. */
  close(): Promise<void>;
}
