import { refuse, RefusedError } from '@belay/contracts';
import { slotStream, threadStream } from '@belay/core';
import type { Catalog } from '../definitions/catalog.ts';
import type { Queues } from './queues.ts';

export const MOST_QUEUED_RUNS = 10_000;

/** An overload that concerns one queue, and no other intent. */
export class QueueFullError extends RefusedError {
  readonly queue: 'thread' | 'concurrency';

  constructor(queue: QueueFullError['queue'], what: string) {
    super(refuse('overloaded', `${what}, which is the limit; send this intent again later.`));
    this.queue = queue;
  }
}

/** Bounds each queue by itself. Queued runs are not active, so that one long queue does not shut out other agents. */
export class QueueLimit {
  readonly #queues: Queues;
  readonly #catalog: Catalog;
  readonly #most: number;

  constructor(queues: Queues, catalog: Catalog, most: number) {
    this.#queues = queues;
    this.#catalog = catalog;
    this.#most = most;
  }

  /** Undefined while every queue that the intent would join has room. */
  async obstacle({
    definition,
    thread,
  }: {
    definition: string;
    thread?: string | null;
  }): Promise<QueueFullError | undefined> {
    if (thread && (await this.#queues.holds(threadStream(definition, thread.toWellFormed()), this.#most + 1)))
      return new QueueFullError('thread', `${this.#most} runs are queued in this thread`);
    const slots = slotStream(definition);
    if (!(await this.#queues.holds(slots, this.#most))) return undefined;
    // The runs at the front of the line hold the places.
    const places = (await this.#catalog.latest(definition))?.definition.concurrency;
    if (places === undefined || !(await this.#queues.holds(slots, this.#most + places))) return undefined;
    return new QueueFullError(
      'concurrency',
      `${this.#most} runs are queued behind the concurrency of ${definition}`,
    );
  }
}
