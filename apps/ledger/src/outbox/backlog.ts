import { backlogEvent, type BacklogEvent, type BacklogEventBody, type LogPlace } from '@belay/contracts';
import { Journal, type Log } from '@belay/journal';

/** Beyond this, a channel waits, and its events stay in the log. */
export const MOST_SET_ASIDE = 1000;

export interface SetAside extends LogPlace {
  readonly since: number;
}

export interface BacklogState {
  /** By `keyOf`, oldest first. */
  readonly entries: ReadonlyMap<string, SetAside>;
  readonly dropped: number;
}

const EMPTY: BacklogState = { entries: new Map(), dropped: 0 };

export function keyOf({ source, revision }: LogPlace): string {
  return `${source} ${revision}`;
}

function fold(state: BacklogState, events: readonly BacklogEvent[]): BacklogState {
  const entries = new Map(state.entries);
  let { dropped } = state;
  for (const { type, source, revision, at } of events) {
    const key = keyOf({ source, revision });
    if (type === 'delivery_deferred') entries.set(key, { source, revision, since: Date.parse(at) });
    else entries.delete(key);
    if (type === 'delivery_dropped') dropped++;
  }
  return { entries, dropped };
}

/** The events that one channel's checkpoint has passed and that have not arrived yet. */
export class Backlog {
  readonly #journal: Journal<BacklogState, BacklogEvent>;
  readonly #stream: string;

  constructor(log: Log, channel: string) {
    this.#journal = new Journal(log, { schema: backlogEvent, initial: EMPTY, fold });
    this.#stream = `outbox-${channel}-backlog`;
  }

  /** As this ledger last saw them. */
  get entries(): BacklogState['entries'] {
    return (this.#journal.inMemory(this.#stream)?.state ?? EMPTY).entries;
  }

  async read(): Promise<BacklogState> {
    return (await this.#journal.load(this.#stream)).state;
  }

  /** False if it is full. */
  async add({ source, revision }: LogPlace): Promise<boolean> {
    const key = keyOf({ source, revision });
    const { state } = await this.#journal.execute(this.#stream, ({ entries }) => ({
      events:
        entries.has(key) || entries.size >= MOST_SET_ASIDE
          ? []
          : [{ type: 'delivery_deferred', source, revision }],
    }));
    return state.entries.has(key);
  }

  async remove(
    { source, revision }: LogPlace,
    type: Exclude<BacklogEventBody['type'], 'delivery_deferred'>,
  ): Promise<void> {
    await this.#journal.execute(this.#stream, ({ entries }) => ({
      events: entries.has(keyOf({ source, revision })) ? [{ type, source, revision }] : [],
    }));
  }
}
