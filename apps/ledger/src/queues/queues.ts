import type { QueueEvent } from '@belay/contracts';
import { queueDecider, type QueueCommand, type QueueState } from '@belay/core';
import { Journal, type Log } from '@belay/journal';
import type { Names } from '../store/names.ts';

/** The streams in which runs wait in line, by their plain names. */
export class Queues {
  readonly #journal: Journal<QueueState, QueueCommand, QueueEvent>;
  readonly #names: Names;

  constructor(log: Log, names: Names) {
    this.#names = names;
    this.#journal = new Journal(log, queueDecider);
  }

  async load(stream: string): Promise<QueueState> {
    return (await this.#journal.load(await this.#names.stream(stream))).state;
  }

  /** Whether the line has at least this many entries. The store is read only if the cached line is that long. */
  async holds(stream: string, entries: number): Promise<boolean> {
    const seen = this.#journal.inMemory(await this.#names.stream(stream))?.state.line.length ?? 0;
    return seen >= entries && (await this.load(stream)).line.length >= entries;
  }

  async execute(stream: string, command: QueueCommand): Promise<QueueState> {
    return (await this.#journal.execute(await this.#names.stream(stream), command)).state;
  }
}
