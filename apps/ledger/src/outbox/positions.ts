import { outboxEvent, type OutboxEvent, type OutboxEventBody } from '@belay/contracts';
import { EMPTY_HEAD, seal } from '@belay/core';
import { appendSealed, lastEvent, type Log } from '@belay/journal';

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
    const sealed = seal(body, { stream: this.#stream }, head, new Date(this.#log.clock.now()).toISOString());
    if ((await appendSealed(this.#log.store, this.#stream, head.seq, [sealed])) === 'conflict')
      return undefined;
    this.#last = sealed.event;
    return sealed.event;
  }
}
