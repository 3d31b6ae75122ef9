import type { BacklogEvent, BacklogEventBody, LogPlace } from '@belay/contracts';
import { backlogDecider, placeKey, type BacklogState } from '@belay/core';
import { Journal, type Log } from '@belay/journal';

/** The events that one channel's saved position has passed and that have not arrived yet. */
export class Backlog {
  readonly #journal: Journal<BacklogState, BacklogEventBody, BacklogEvent>;
  readonly #stream: string;

  constructor(log: Log, channel: string) {
    this.#journal = new Journal(log, backlogDecider);
    this.#stream = `outbox-${channel}-backlog`;
  }

  /** As this ledger last saw them. */
  get entries(): BacklogState['entries'] {
    return (this.#journal.inMemory(this.#stream)?.state ?? backlogDecider.initialState).entries;
  }

  async read(): Promise<BacklogState> {
    return (await this.#journal.load(this.#stream)).state;
  }

  /** False if it is full. */
  async add({ source, revision }: LogPlace): Promise<boolean> {
    const { state } = await this.#journal.execute(this.#stream, {
      type: 'delivery_deferred',
      source,
      revision,
    });
    return state.entries.has(placeKey({ source, revision }));
  }

  async remove(
    { source, revision }: LogPlace,
    type: Exclude<BacklogEventBody['type'], 'delivery_deferred'>,
  ): Promise<void> {
    await this.#journal.execute(this.#stream, { type, source, revision });
  }
}
