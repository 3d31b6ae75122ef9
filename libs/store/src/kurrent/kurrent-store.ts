import { UserError } from '@belay/contracts';
import { assertAppend, assertInteger } from '../arguments.ts';
import type { AppendResult } from '../commit.ts';
import {
  LostStreamError,
  StoreUnavailableError,
  type EventStore,
  type FeedPage,
  type FeedQuery,
  type NewRecord,
} from '../event-store.ts';
import type { Address } from './address.ts';
import { AppendSlots } from './append-slots.ts';
import { sendAppend } from './appends.ts';
import { markOf, ownRecordOf } from './codec.ts';
import { Doorbell } from './doorbell.ts';
import { StoreDeniedError } from './failures.ts';
import { Feed } from './feed.ts';
import { Link } from './link.ts';
import { probe, readStream } from './reads.ts';
import { Truncations } from './truncation.ts';

const FREED_LATER =
  'KurrentDB keeps deleted events on disk, and shows them in $all, until each node has been scavenged.';

export class KurrentStore implements EventStore {
  readonly #address: Address;
  readonly #link: Link;
  readonly #slots: AppendSlots;
  readonly #truncations: Truncations;
  readonly #feed: Feed;
  readonly #doorbell: Doorbell;
  readonly #inHand = new Set<Promise<unknown>>();
  #closing: Promise<void> | undefined;

  constructor(address: Address) {
    this.#address = address;
    this.#link = new Link(address);
    this.#slots = new AppendSlots(address);
    this.#truncations = new Truncations(this.#link, address.streamPrefix);
    this.#feed = new Feed(this.#link, address.streamPrefix, this.#truncations);
    this.#doorbell = new Doorbell(this.#link);
  }

  /** Throws a `StoreUnavailableError` if waiting may help, and a `UserError` if the credentials are refused. */
  async check(): Promise<void> {
    await this.#track(() => this.#link.run(probe)).catch((error: unknown) => {
      throw error instanceof StoreDeniedError ? new UserError(error.message) : error;
    });
  }

  async append(stream: string, expected: number, records: readonly NewRecord[]): Promise<AppendResult> {
    assertAppend(stream, expected, records);
    const append = {
      stream: this.#address.streamPrefix + stream,
      expected,
      records,
      metadata: markOf(stream),
    };
    const send = (): Promise<number | undefined> => this.#link.run((session) => sendAppend(session, append));
    const revision = await this.#track(() => this.#slots.run(send)).finally(() => this.#doorbell.ring());
    if (revision === undefined) return 'conflict';
    // A soft-deleted stream takes an append that expects a new one, and goes on counting.
    if (expected === -1 && revision >= records.length) throw this.#lost('has deleted', append.stream);
    return 'appended';
  }

  async begin(stream: string, revision: number, records: readonly NewRecord[]): Promise<AppendResult> {
    assertAppend(stream, revision - 1, records);
    const truncation = { stream, before: revision };
    if (!(await this.#track(() => this.#truncations.pad(truncation)))) return 'conflict';
    // First, so that the records are never there without it.
    await this.#track(() => this.#truncations.truncate(truncation));
    return this.append(stream, revision - 1, records);
  }

  async truncate(stream: string, before: number): Promise<void> {
    assertInteger('before', before, 0);
    if ((await this.read(stream, before, 1)).length === 0) return;
    await this.#track(() => this.#truncations.truncate({ stream, before })).finally(() =>
      this.#feed.noteTruncation(),
    );
  }

  async scrub(): Promise<string[]> {
    return [FREED_LATER];
  }

  async read(stream: string, from: number, limit: number): Promise<string[]> {
    assertInteger('from', from, 0);
    assertInteger('limit', limit, 0);
    if (limit === 0) return [];
    const { name, streamPrefix } = this.#address;
    const stored = streamPrefix + stream;
    const events = await this.#track(() =>
      this.#link.run((session) => readStream(session, stored, { from, count: limit })),
    );
    if (events === 'missing') return [];
    if (events === 'deleted') throw this.#lost('has deleted', stored);
    if (events.length === 0 && from === 0) throw this.#lost('has lost the start of', stored);
    const first = events[0]?.revision.toNumber() ?? from;
    if (first > from && first > (await this.#track(() => this.#truncations.startOf(stream))))
      throw this.#lost('has lost the start of', stored);
    return events.map((event, index) => {
      const record = ownRecordOf(streamPrefix, event);
      if (record?.revision === first + index) return record.json;
      if (record) throw this.#lost('has lost the start of', stored);
      throw new UserError(
        `${name} holds another application's events in the stream ${stored}: add a streamPrefix to the URL.`,
      );
    });
  }

  async readAll(query: FeedQuery): Promise<FeedPage> {
    assertInteger('limit', query.limit, 1);
    return this.#track(() => this.#feed.page(query));
  }

  quietSpell(): number | undefined {
    return this.#closing ? undefined : this.#doorbell.quietSpell();
  }

  close(): Promise<void> {
    this.#closing ??= Promise.allSettled(this.#inHand).then(() => this.#link.close());
    return this.#closing;
  }

  #lost(how: string, stream: string): Error {
    const advice = "Belay's streams must not be deleted, truncated or left to expire, so restore it";
    return new LostStreamError(`${this.#address.name} ${how} the stream ${stream}: ${advice}.`);
  }

  async #track<Result>(start: () => Promise<Result>): Promise<Result> {
    if (this.#closing !== undefined) throw new StoreUnavailableError('The store is closed.');
    const call = start();
    this.#inHand.add(call);
    try {
      return await call;
    } finally {
      this.#inHand.delete(call);
    }
  }
}
