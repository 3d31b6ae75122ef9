import { backoffMs, isGone, refuse, RefusedError } from '@belay/contracts';
import type { Decider } from '@belay/core';
import { Batch, type Pending } from './batch.ts';
import { Fold, type Loaded, type StoredEvent } from './fold.ts';
import { SharedReads } from './shared-reads.ts';
import { StreamCache } from './stream-cache.ts';
import { appendChained, READ_PAGE, readEvents } from './stream-io.ts';
import type { Choose, Executed, Hooks, Log } from './stream.ts';

const MOST_CONFLICTS = 64;
const CONFLICT_BACKOFF = { firstMs: 4, longestMs: 50 };
const LONGEST_LANE = 10_000;

/**
 * Load, decide, append at the expected revision. Commands for one stream wait in a lane, and all that gathered
 * during one append are decided in order and share the next, so a busy stream costs one sync for many.
 */
export class Journal<State, Command, Event extends StoredEvent> {
  readonly #log: Log;
  readonly #decider: Decider<State, Command, Event>;
  readonly #hooks: Hooks<State, Event>;
  readonly #fold: Fold<State, Event>;
  readonly #cache: StreamCache<Loaded<State, Event>>;
  readonly #reads = new SharedReads((stream) =>
    this.#read(stream).catch((error: unknown) => {
      if (isGone(error)) this.#cache.delete(stream);
      throw error;
    }),
  );
  readonly #lanes = new Map<string, Pending<State>[]>();

  constructor(log: Log, decider: Decider<State, Command, Event>, hooks: Hooks<State, Event> = {}) {
    this.#log = log;
    this.#decider = decider;
    this.#hooks = hooks;
    this.#fold = new Fold(decider, log.contents, hooks.resolve);
    this.#cache = new StreamCache(
      ({ state }) => decider.isDormant?.(state) ?? false,
      (loaded) => this.#fold.weigh(loaded),
    );
    log.caches?.add(this.#cache);
  }

  /** Resolves after the sync. It throws `RefusedError` only after reading the store, never because of a stale cache. */
  execute(stream: string, command: Command): Promise<Executed<State>> {
    return this.executeChosen(stream, () => command);
  }

  /** The same, for a command that depends on the state that it meets. */
  executeChosen(stream: string, choose: Choose<State, Command>): Promise<Executed<State>> {
    const decide: Pending<State>['decide'] = (state, now) =>
      this.#decider.decide(state, choose(state, now), now);
    return new Promise((resolve, reject) => {
      const lane = this.#lanes.get(stream);
      if (lane === undefined) void this.#drain(stream, [{ decide, resolve, reject }]);
      else if (lane.length < LONGEST_LANE) lane.push({ decide, resolve, reject });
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

  /** The stream with every event that was stored before this call. */
  load(stream: string): Promise<Loaded<State, Event>> {
    return this.#reads.get(stream);
  }

  async #read(stream: string): Promise<Loaded<State, Event>> {
    const { store, checkpoints } = this.#log;
    const limit = (this.#decider.checkpoint && checkpoints?.every) ?? READ_PAGE;
    let loaded = this.#cache.get(stream) ?? this.#fold.empty;
    for (let pages = 0, more = true; more; pages++) {
      const page = await readEvents(store, this.#decider.schema, {
        stream,
        from: loaded.head.seq + 1,
        limit,
      });
      more = page.isFull;
      // Most reads end within one page, and then there is no need to search for a checkpoint.
      const ahead =
        more && pages === 0
          ? await checkpoints?.after(this.#fold, stream, loaded.head.seq + limit)
          : undefined;
      loaded = ahead ?? (await this.#fold.extend(loaded, page));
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
      const batch = new Batch(this.#log, this.#fold, stream, before);
      await batch.take(waiting);
      if (batch.chained.length === 0) {
        // No append will show whether the cache was behind, so look before answering.
        const latest = before === cached ? await this.load(stream) : before;
        if (latest.head.seq === before.head.seq) return batch.answers;
        before = latest;
        continue;
      }
      if ((await appendChained(this.#log.store, stream, before.head.seq, batch.chained)) === 'appended') {
        this.#cache.advance(
          stream,
          this.#log.checkpoints?.takeIfDue(this.#fold, stream, batch.after) ?? batch.after,
        );
        this.#hooks.onCommit?.({ before: before.state, after: batch.after });
        return batch.answers;
      }
      // A first conflict most often shows only that the cache was behind.
      if (conflicts > 0) await this.#backOff(conflicts, batch);
      before = await this.load(stream);
    }
    throw new RefusedError(refuse('unavailable', `Other ledgers kept changing ${stream}.`));
  }

  /** The jitter comes from the hash of the batch that lost, which differs between rivals and needs no randomness. */
  #backOff(conflicts: number, { after }: Batch<State, Event>): Promise<void> {
    const jitter = Number.parseInt(after.head.hash?.slice(0, 4) ?? '0', 16) / 0x1_00_00;
    const ms = Math.ceil(jitter * backoffMs(CONFLICT_BACKOFF, conflicts));
    return new Promise((resolve) => void this.#log.clock.after(ms, resolve));
  }
}
