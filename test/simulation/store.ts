import {
  StoreUnavailableError,
  type EventStore,
  type FeedPage,
  type FeedQuery,
  type FeedRecord,
  type NewRecord,
} from '@belay/store';
import type { Process, World } from './world.ts';

export interface StoreWatcher {
  /** A ledger has decided on these, and sends them. */
  offered(records: readonly NewRecord[]): void;
  committed(record: FeedRecord): void;
}

/** The durable log, and each ledger's unreliable connection to it. */
export class SimulatedStore {
  readonly #world: World;
  readonly #watcher: StoreWatcher;
  readonly #streams = new Map<string, FeedRecord[]>();
  readonly #feed: FeedRecord[] = [];

  constructor(world: World, watcher: StoreWatcher) {
    this.#world = world;
    this.#watcher = watcher;
  }

  connect(process: Process): EventStore {
    return {
      append: (stream, expected, records) =>
        new Promise((resolve, reject) => {
          if (!process.step()) return;
          this.#watcher.offered(records);
          this.#offer(process, () => this.#append(stream, expected, records), resolve, reject);
        }),
      read: (stream, from, limit) =>
        this.#query(process, () =>
          (this.#streams.get(stream) ?? []).slice(from, from + limit).map(({ json }) => json),
        ),
      readAll: (query) => this.#query(process, () => this.#page(query)),
      close: async () => {},
    };
  }

  /** An append that has been sent goes on, whatever becomes of its sender. */
  #offer<Answer>(
    process: Process,
    append: () => Answer,
    resolve: (answer: Answer) => void,
    reject: (error: Error) => void,
  ): void {
    const world = this.#world;
    const { random } = world;
    if (!world.strikes('store')) {
      return void world.after(random.between(1, 8), () => {
        const answer = append();
        if (process.step()) world.after(random.between(1, 8), () => resolve(answer), process);
      });
    }
    const timeoutMs = random.between(10, 300);
    const fate = random.pick(['is lost', 'commits, then times out', 'times out, then commits']);
    world.count(`append ${fate}`);
    if (fate !== 'is lost')
      world.surelyAfter(fate === 'commits, then times out' ? 1 : timeoutMs + random.between(1, 1500), append);
    world.after(timeoutMs, () => reject(new StoreUnavailableError('The store did not answer.')), process);
  }

  #query<Answer>(process: Process, read: () => Answer): Promise<Answer> {
    const world = this.#world;
    return new Promise((resolve, reject) => {
      const fails = world.random.chance(0.1) && world.strikes('store');
      // Read now and heard later, so that an answer can be out of date.
      const answer = read();
      const hear = () =>
        fails ? reject(new StoreUnavailableError('The store did not answer.')) : resolve(answer);
      world.after(world.random.between(1, 8), hear, process);
    });
  }

  #append(stream: string, expected: number, records: readonly NewRecord[]): 'appended' | 'conflict' {
    const stored = this.#streams.get(stream) ?? [];
    if (stored.length - 1 !== expected)
      return records.every(({ id }, index) => stored[expected + 1 + index]?.id === id)
        ? 'appended'
        : 'conflict';
    this.#streams.set(stream, stored);
    for (const record of records) {
      const entry = { ...record, stream, revision: stored.length };
      stored.push(entry);
      this.#feed.push(entry);
      this.#world.trace(`${stream} ${record.json}`);
      this.#watcher.committed(entry);
    }
    return 'appended';
  }

  /** Pages are sometimes cut short, as the port allows. */
  #page({ after, types, limit }: FeedQuery): FeedPage {
    const from = Number(after ?? 0);
    const page = this.#feed.slice(from, from + Math.min(limit, this.#world.random.pick([20, limit, limit])));
    const to = from + page.length;
    return {
      records: page.filter(({ type }) => types?.includes(type) ?? true),
      position: to === 0 ? undefined : String(to),
      atEnd: to === this.#feed.length,
      passed: page.length,
      remaining: this.#feed.length - to,
    };
  }
}
