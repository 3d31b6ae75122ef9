import { queueEvent, type QueueEvent } from '@belay/contracts';
import { decideQueue, EMPTY_QUEUE, evolveQueue, type QueueCommand, type QueueState } from '@belay/core';
import { Journal } from './log/journal.ts';
import type { Log } from './log/stream.ts';

/** The streams in which runs wait in line. */
export class Queues {
  readonly #journal: Journal<QueueState, QueueEvent>;

  constructor(log: Log) {
    this.#journal = new Journal<QueueState, QueueEvent>(log, {
      schema: queueEvent,
      initial: EMPTY_QUEUE,
      fold: (state, events) => events.reduce(evolveQueue, state),
      isDormant: ({ line }) => line.length === 0,
    });
  }

  async load(stream: string): Promise<QueueState> {
    return (await this.#journal.load(stream)).state;
  }

  async execute(stream: string, command: QueueCommand): Promise<QueueState> {
    return (await this.#journal.execute(stream, (queue) => ({ events: decideQueue(queue, command) }))).state;
  }
}
