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

type Answer = 'appended' | 'conflict';
type Append = Parameters<EventStore['append']>;

const FATES = ['is lost', 'commits, then times out', 'times out, then commits', 'is indexed late'];

/** The durable log, and each ledger's unreliable connection to it. */
export class SimulatedStore {
  readonly #world: World;
  readonly #watcher: StoreWatcher;
  readonly #streams = new Map<string, FeedRecord[]>();
  readonly #feed: FeedRecord[] = [];
  /** The first revision that is kept, of each stream that has been truncated. */
  readonly #starts = new Map<string, number>();
  /** By stream, the first id of an append that has won its revision, but cannot be read yet. */
  readonly #unindexed = new Map<string, string>();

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
          this.#offer(process, [stream, expected, records], resolve, reject);
        }),
      begin: () => Promise.reject(new Error('The simulation copies no store.')),
      truncate: (stream, before) =>
        process.step() ? this.#query(process, () => this.#truncate(stream, before)) : new Promise(() => {}),
      scrub: () => this.#query(process, () => []),
      read: (stream, from, limit) =>
        this.#query(process, () => {
          const first = Math.max(from, this.#starts.get(stream) ?? 0);
          return (this.#streams.get(stream) ?? []).slice(first, first + limit).map(({ json }) => json);
        }),
      readAll: (query) => this.#query(process, () => this.#page(query)),
      close: async () => {},
    };
  }

  /** The types of the events that a stream still has. */
  eventsKept(stream: string): string[] {
    return (this.#streams.get(stream) ?? []).filter((it) => this.#isKept(it)).map(({ type }) => type);
  }

  /** An append that has been sent goes on, whatever becomes of its sender. */
  #offer(
    process: Process,
    append: Append,
    resolve: (answer: Answer) => void,
    reject: (error: Error) => void,
  ): void {
    const world = this.#world;
    const { random } = world;
    const timeOutAfter = (ms: number) =>
      world.after(ms, () => reject(new StoreUnavailableError('The store did not answer.')), process);
    if (!world.strikes('store')) {
      return void world.after(random.between(1, 8), () => {
        const answer = this.#receive(...append);
        if (!process.step()) return;
        if (answer === undefined) timeOutAfter(random.between(10, 300));
        else world.after(random.between(1, 8), () => resolve(answer), process);
      });
    }
    const timeoutMs = random.between(10, 300);
    const fate = random.pick(FATES);
    world.count(`append ${fate}`);
    const lateMs = timeoutMs + random.between(1, 1500);
    if (fate === 'is indexed late') this.#indexAfter(lateMs, append);
    else if (fate !== 'is lost')
      world.surelyAfter(fate === 'commits, then times out' ? 1 : lateMs, () => this.#receive(...append));
    timeOutAfter(timeoutMs);
  }

  #indexAfter(ms: number, [stream, expected, records]: Append): void {
    if (this.#unindexed.has(stream) || (this.#streams.get(stream)?.length ?? 0) - 1 !== expected) return;
    this.#unindexed.set(stream, records[0].id);
    this.#world.surelyAfter(ms, () => {
      this.#unindexed.delete(stream);
      this.#append(stream, expected, records);
    });
  }

  /** Undefined for no answer. A resend that overtakes its original meets either fate that the port allows. */
  #receive(...[stream, expected, records]: Append): Answer | undefined {
    const unindexed = this.#unindexed.get(stream);
    if (unindexed === undefined || expected < (this.#streams.get(stream)?.length ?? 0) - 1)
      return this.#append(stream, expected, records);
    if (unindexed !== records[0].id) return 'conflict';
    const answer = this.#world.random.pick(['conflict', undefined] as const);
    this.#world.count(`overtaking resend ${answer ? 'conflicts' : 'times out'}`);
    return answer;
  }

  #query<Found>(process: Process, read: () => Found): Promise<Found> {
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

  #append(stream: string, expected: number, records: readonly NewRecord[]): Answer {
    const stored = this.#streams.get(stream) ?? [];
    if (stored.length - 1 !== expected)
      return records.every(({ id }, index) => stored[expected + 1 + index]?.id === id) &&
        this.#isKept(stored[expected + 1])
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

  #truncate(stream: string, before: number): void {
    if (!this.#streams.get(stream)?.[before] || before <= (this.#starts.get(stream) ?? 0)) return;
    this.#starts.set(stream, before);
    this.#world.trace(`${stream} truncated before ${before}`);
  }

  #isKept({ stream, revision }: FeedRecord): boolean {
    return revision >= (this.#starts.get(stream) ?? 0);
  }

  /** Pages are sometimes cut short, as the port allows. */
  #page({ after, types, limit }: FeedQuery): FeedPage {
    const from = Number(after ?? 0);
    const page = this.#feed.slice(from, from + Math.min(limit, this.#world.random.pick([20, limit, limit])));
    const to = from + page.length;
    return {
      records: page.filter((it) => this.#isKept(it) && (types?.includes(it.type) ?? true)),
      position: to === 0 ? undefined : String(to),
      atEnd: to === this.#feed.length,
      passed: page.length,
      remaining: this.#feed.length - to,
    };
  }
}
