import { UserError } from '@belay/contracts';
import { NO_STREAM, WrongExpectedVersionError } from '@kurrent/kurrentdb-client';
import { assertAppend, assertInteger } from '../arguments.ts';
import type { AppendResult } from '../commit.ts';
import {
  StoreUnavailableError,
  type EventStore,
  type FeedPage,
  type FeedQuery,
  type NewRecord,
} from '../event-store.ts';
import type { Address } from './address.ts';
import { AppendSlots } from './append-slots.ts';
import { decode, encode, ownStreamOf } from './codec.ts';
import { StoreDeniedError } from './failures.ts';
import { readFeedPage } from './feed.ts';
import { Link } from './link.ts';
import { ON_THE_LEADER, probe, readStream } from './reads.ts';

export class KurrentStore implements EventStore {
  readonly #address: Address;
  readonly #link: Link;
  readonly #slots: AppendSlots;
  readonly #inHand = new Set<Promise<unknown>>();
  #closing: Promise<void> | undefined;

  constructor(address: Address) {
    this.#address = address;
    this.#link = new Link(address);
    this.#slots = new AppendSlots(address);
  }

  /** Throws a `StoreUnavailableError` if waiting may help, and a `UserError` if the credentials are refused. */
  async check(): Promise<void> {
    await this.#track(() => this.#link.run(probe)).catch((error: unknown) => {
      throw error instanceof StoreDeniedError ? new UserError(error.message) : error;
    });
  }

  async append(stream: string, expected: number, records: readonly NewRecord[]): Promise<AppendResult> {
    assertAppend(stream, expected, records);
    const events = records.map((record) => encode(stream, record));
    const options = {
      ...ON_THE_LEADER,
      streamState: expected === -1 ? NO_STREAM : BigInt(expected),
    } as const;
    const send = (): Promise<AppendResult> =>
      this.#link.run(async (client) => {
        try {
          await client.appendToStream(this.#address.streamPrefix + stream, events, options);
          return 'appended';
        } catch (error) {
          if (error instanceof WrongExpectedVersionError) return 'conflict';
          throw error;
        }
      });
    return this.#track(() => this.#slots.run(send));
  }

  async read(stream: string, from: number, limit: number): Promise<string[]> {
    assertInteger('from', from, 0);
    assertInteger('limit', limit, 0);
    if (limit === 0) return [];
    const { name, streamPrefix } = this.#address;
    const stored = streamPrefix + stream;
    const events = await this.#track(() =>
      this.#link.run((client) => readStream(client, stored, { from, count: limit })),
    );
    return events.map((event, index) => {
      const record = ownStreamOf(streamPrefix, event) === stream ? decode(stream, event) : undefined;
      if (record?.revision === from + index) return record.json;
      throw new UserError(
        record
          ? `${name} has lost the start of the stream ${stored}: Belay's streams must not expire or be truncated.`
          : `${name} holds another application's events in the stream ${stored}: add a streamPrefix to the URL.`,
      );
    });
  }

  async readAll(query: FeedQuery): Promise<FeedPage> {
    assertInteger('limit', query.limit, 1);
    return this.#track(() => readFeedPage(this.#link, this.#address.streamPrefix, query));
  }

  close(): Promise<void> {
    this.#closing ??= Promise.allSettled(this.#inHand).then(() => this.#link.close());
    return this.#closing;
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
