import { refuse, RefusedError, type Envelope, type EventBody } from '@belay/contracts';
import { EMPTY_HEAD } from '@belay/core';
import { Batch, type Pending } from './batch.ts';
import { StreamCache } from './stream-cache.ts';
import { appendSealed, READ_PAGE, readEvents } from './stream-io.ts';
import { extend, type Decider, type Executed, type Loaded, type Log, type StreamKind } from './stream.ts';

const MOST_CONFLICTS = 64;
const LONGEST_LANE = 10_000;

/**
 * Load, decide, append at the expected revision. Commands for one stream wait in a lane, and all that gathered
 * during one append are decided in order and share the next, so a busy stream costs one sync for many.
 */
export class Journal<State, Event extends EventBody & Envelope> {
  readonly #log: Log;
  readonly #kind: StreamKind<State, Event>;
  readonly #cache: StreamCache<Loaded<State, Event>>;
  readonly #lanes = new Map<string, Pending<State>[]>();

  constructor(log: Log, kind: StreamKind<State, Event>) {
    this.#log = log;
    this.#kind = kind;
    this.#cache = new StreamCache(({ state }) => kind.isDormant?.(state) ?? false);
  }

  /** Resolves after the sync. Throws `RefusedError`, and only on the strength of the stream as it really is. */
  execute(stream: string, decider: Decider<State>): Promise<Executed<State>> {
    return new Promise((resolve, reject) => {
      const lane = this.#lanes.get(stream);
      if (lane === undefined) void this.#drain(stream, [{ decider, resolve, reject }]);
      else if (lane.length < LONGEST_LANE) lane.push({ decider, resolve, reject });
      else reject(new RefusedError(refuse('unavailable', `Too many commands are waiting for ${stream}.`)));
    });
  }

  inMemory(stream: string): Loaded<State, Event> | undefined {
    return this.#cache.get(stream);
  }

  /** The stream as this ledger last saw it, which another ledger may have moved on from. */
  async cached(stream: string): Promise<Loaded<State, Event>> {
    return this.#cache.get(stream) ?? this.load(stream);
  }

  /** The stream as it is now. */
  async load(stream: string): Promise<Loaded<State, Event>> {
    let loaded = this.#cache.get(stream) ?? {
      state: this.#kind.initial,
      head: EMPTY_HEAD,
      at: 0,
      bytes: 0,
      recent: [],
    };
    for (let more = true; more;) {
      const page = await readEvents(this.#log.store, this.#kind.schema, {
        stream,
        from: loaded.head.seq + 1,
      });
      loaded = await extend(this.#kind, loaded, page);
      more = page.events.length === READ_PAGE;
    }
    this.#cache.advance(stream, loaded);
    return loaded;
  }

  async #drain(stream: string, lane: Pending<State>[]): Promise<void> {
    this.#lanes.set(stream, lane);
    while (lane.length > 0) {
      try {
        const answers = await this.#commit(stream, [...lane]);
        lane.splice(0, answers.length);
        for (const answer of answers) answer();
      } catch (error) {
        for (const { reject } of lane.splice(0)) reject(error);
      }
    }
    this.#lanes.delete(stream);
  }

  async #commit(stream: string, waiting: readonly Pending<State>[]): Promise<(() => void)[]> {
    const cached = this.#cache.get(stream);
    let before = cached ?? (await this.load(stream));
    for (let conflicts = 0; conflicts < MOST_CONFLICTS; conflicts++) {
      const batch = new Batch(this.#log, this.#kind, stream, before);
      await batch.take(waiting);
      if (batch.sealed.length === 0) {
        // No append will show whether the cache was behind, so look before answering.
        const latest = before === cached ? await this.load(stream) : before;
        if (latest.head.seq === before.head.seq) return batch.answers;
        before = latest;
        continue;
      }
      if ((await appendSealed(this.#log.store, stream, before.head.seq, batch.sealed)) === 'appended') {
        this.#cache.advance(stream, batch.after);
        this.#kind.onCommit?.({ before: before.state, after: batch.after });
        return batch.answers;
      }
      before = await this.load(stream);
    }
    throw new RefusedError(refuse('unavailable', `Other ledgers kept changing ${stream}.`));
  }
}
