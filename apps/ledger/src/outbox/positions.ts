import { decodeEvent, outboxEvent, type OutboxEvent, type OutboxEventBody } from '@belay/contracts';
import { EMPTY_HEAD, chain } from '@belay/core';
import { appendChained, lastEvent, type Log } from '@belay/journal';

const MOST_RECENT = 1024;

/** One channel's positions. Only the last counts, so the stream is searched, never read through. */
export class Positions {
  readonly #log: Log;
  readonly #stream: string;
  #last: OutboxEvent | undefined;

  constructor(log: Log, channel: string) {
    this.#log = log;
    this.#stream = `outbox-${channel}`;
  }

  async last(): Promise<OutboxEvent | undefined> {
    this.#last = await lastEvent(this.#log.store, outboxEvent, { stream: this.#stream, known: this.#last });
    return this.#last;
  }

  lastBefore(time: number): Promise<OutboxEvent | undefined> {
    return lastEvent(this.#log.store, outboxEvent, {
      stream: this.#stream,
      matches: ({ at }) => Date.parse(at) < time,
    });
  }

  /** The `lastHash` of the latest positions before the one that was last read. */
  async recentHashes(): Promise<string[]> {
    const from = Math.max(0, (this.#last?.seq ?? 0) - MOST_RECENT);
    const texts = await this.#log.store.read(this.#stream, from, MOST_RECENT);
    return texts.flatMap((json) => decodeEvent(outboxEvent, json).lastHash ?? []);
  }

  /** Undefined if another ledger wrote first. */
  async append(after: OutboxEvent | undefined, body: OutboxEventBody): Promise<OutboxEvent | undefined> {
    const head = after ?? EMPTY_HEAD;
    const chained = chain(
      body,
      { stream: this.#stream },
      head,
      new Date(this.#log.clock.now()).toISOString(),
    );
    if ((await appendChained(this.#log.store, this.#stream, head.seq, [chained])) === 'conflict')
      return undefined;
    this.#last = chained.event;
    return chained.event;
  }
}
