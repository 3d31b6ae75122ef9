import { outboxEvent, type OutboxEvent, type OutboxEventBody } from '@belay/contracts';
import { EMPTY_HEAD, chain } from '@belay/core';
import { appendChained, lastEvent, type Log } from '@belay/journal';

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
