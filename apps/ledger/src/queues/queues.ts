import type { QueueEvent } from '@belay/contracts';
import { queueDecider, type QueueCommand, type QueueState } from '@belay/core';
import { Journal, type Log } from '@belay/journal';

/** The streams in which runs wait in line. */
export class Queues {
  readonly #journal: Journal<QueueState, QueueCommand, QueueEvent>;

  constructor(log: Log) {
    this.#journal = new Journal(log, queueDecider);
  }

  async load(stream: string): Promise<QueueState> {
    return (await this.#journal.load(stream)).state;
  }

  /** Whether the line has at least this many entries. The store is read only if the cached line is that long. */
  async holds(stream: string, entries: number): Promise<boolean> {
    const seen = this.#journal.inMemory(stream)?.state.line.length ?? 0;
    return seen >= entries && (await this.load(stream)).line.length >= entries;
  }

  async execute(stream: string, command: QueueCommand): Promise<QueueState> {
    return (await this.#journal.execute(stream, command)).state;
  }
}
