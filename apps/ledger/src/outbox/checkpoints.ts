import { outboxEvent, type OutboxEvent, type OutboxEventBody } from '@belay/contracts';
import { EMPTY_HEAD, seal } from '@belay/core';
import type { Log } from '../log/journal.ts';
import { appendSealed, readEvents } from '../log/stream-io.ts';

/** One channel's checkpoints. Only the last counts, so the stream is searched, never read through. */
export class Checkpoints {
  readonly #log: Log;
  readonly #stream: string;
  #last: OutboxEvent | undefined;

  constructor(log: Log, channel: string) {
    this.#log = log;
    this.#stream = `outbox-${channel}`;
  }

  async last(): Promise<OutboxEvent | undefined> {
    this.#last = await this.#lastWhere(this.#last, () => true);
    return this.#last;
  }

  lastBefore(time: number): Promise<OutboxEvent | undefined> {
    return this.#lastWhere(undefined, ({ at }) => Date.parse(at) < time);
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

  /** Doubles its stride while events match, then halves it: one read if nothing is new. */
  async #lastWhere(
    known: OutboxEvent | undefined,
    matches: (event: OutboxEvent) => boolean,
  ): Promise<OutboxEvent | undefined> {
    let found = known;
    let growing = true;
    for (let stride = 1; stride >= 1; stride = growing ? stride * 2 : stride / 2) {
      const page = { stream: this.#stream, from: (found?.seq ?? -1) + stride, limit: 1 };
      const [event] = (await readEvents(this.#log.store, outboxEvent, page)).events;
      if (event && matches(event)) found = event;
      else growing = false;
    }
    return found;
  }
}
