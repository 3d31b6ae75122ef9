import {
  refuse,
  RefusedError,
  type Clock,
  type Envelope,
  type EventBody,
  type Refusal,
} from '@belay/contracts';
import { EMPTY_HEAD, refsToRestore, seal, type Head, type Sealed } from '@belay/core';
import type { EventStore } from '@belay/store';
import type { z } from 'zod';
import type { Contents } from './contents.ts';
import { StreamCache } from './stream-cache.ts';
import { appendSealed, READ_PAGE, readEvents } from './stream-io.ts';

export interface Log {
  readonly store: EventStore;
  readonly contents: Contents;
  readonly clock: Clock;
}

/** One family of streams: how to read its events, and what they add up to. */
export interface StreamKind<State, Event> {
  readonly schema: z.ZodType<Event>;
  readonly initial: State;
  fold(state: State, events: readonly Event[]): State | Promise<State>;
  /** Whether the stream is unlikely to be needed again soon. */
  isDormant?(state: State): boolean;
  /** Called once for each append that this ledger made, after the sync. */
  onCommit?(commit: { stream: string; before: State; after: Loaded<State, Event> }): void;
}

export interface Loaded<State, Event> {
  readonly state: State;
  readonly head: Head;
  /** The time of the last event. The next is never earlier, whatever this ledger's clock says. */
  readonly at: number;
  readonly bytes: number;
  /** The last few events, which is all that a worker usually lacks. */
  readonly recent: readonly Event[];
}

/** `stamp` holds the fields that tie each event to its stream. The default is `{ stream }`. */
export type Decider<State> = (
  state: State,
  now: number,
) => { events: readonly (EventBody & Record<string, unknown>)[] | Refusal; stamp?: object };

export interface Executed<State> {
  readonly state: State;
  readonly changed: boolean;
}

interface Pending<State> {
  readonly decider: Decider<State>;
  readonly resolve: (executed: Executed<State>) => void;
  readonly reject: (error: unknown) => void;
}

interface Batch<State, Event> {
  readonly after: Loaded<State, Event>;
  readonly sealed: Sealed<EventBody & Envelope>[];
  /** One for each command that the batch took from the front of the lane. */
  readonly answers: (() => void)[];
}

const RECENT_EVENTS = 24;
const MOST_CONFLICTS = 64;
const LONGEST_LANE = 10_000;
/** With one more decision on top, an append stays under the 1 MiB that every KurrentDB accepts. */
const BATCH_BYTES = 128 * 1024;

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
      const { events, bytes } = await readEvents(this.#log.store, this.#kind.schema, {
        stream,
        from: loaded.head.seq + 1,
      });
      loaded = await this.#extend(loaded, events, bytes);
      more = events.length === READ_PAGE;
    }
    this.#cache.advance(stream, loaded);
    return loaded;
  }

  async #drain(stream: string, lane: Pending<State>[]): Promise<void> {
    this.#lanes.set(stream, lane);
    while (lane.length > 0) {
      try {
        const answers = await this.#commit(stream, lane);
        lane.splice(0, answers.length);
        for (const answer of answers) answer();
      } catch (error) {
        for (const { reject } of lane.splice(0)) reject(error);
      }
    }
    this.#lanes.delete(stream);
  }

  async #commit(stream: string, lane: readonly Pending<State>[]): Promise<(() => void)[]> {
    const waiting = [...lane];
    const cached = this.#cache.get(stream);
    let before = cached ?? (await this.load(stream));
    for (let conflicts = 0; conflicts < MOST_CONFLICTS; conflicts++) {
      const { after, sealed, answers } = await this.#decide(stream, before, waiting);
      if (sealed.length === 0) {
        // No append will show whether the cache was behind, so look before answering.
        const latest = before === cached ? await this.load(stream) : before;
        if (latest.head.seq === before.head.seq) return answers;
        before = latest;
      } else if ((await appendSealed(this.#log.store, stream, before.head.seq, sealed)) === 'appended') {
        this.#cache.advance(stream, after);
        this.#kind.onCommit?.({ stream, before: before.state, after });
        return answers;
      } else {
        before = await this.load(stream);
      }
    }
    throw new RefusedError(refuse('unavailable', `Other ledgers kept changing ${stream}.`));
  }

  async #decide(
    stream: string,
    before: Loaded<State, Event>,
    waiting: Pending<State>[],
  ): Promise<Batch<State, Event>> {
    const sealed: Sealed<EventBody & Envelope>[] = [];
    const answers: (() => void)[] = [];
    let after = before;
    for (const { decider, resolve, reject } of waiting) {
      if (after.bytes - before.bytes > BATCH_BYTES) break;
      try {
        const made = this.#seal(stream, after, decider);
        for (const content of made.flatMap(({ contents }) => contents)) await this.#log.contents.put(content);
        // Parsing what is about to be stored keeps out any event that could not be read back.
        const events = made.map(({ event }) => this.#kind.schema.parse(event));
        after = await this.#extend(
          after,
          events,
          made.reduce((sum, { json }) => sum + json.length, 0),
        );
        sealed.push(...made);
        const executed = { state: after.state, changed: made.length > 0 };
        answers.push(() => resolve(executed));
      } catch (error) {
        answers.push(() => reject(error));
      }
    }
    return { after, sealed, answers };
  }

  #seal(
    stream: string,
    loaded: Loaded<State, Event>,
    decider: Decider<State>,
  ): Sealed<EventBody & Envelope>[] {
    const now = Math.max(this.#log.clock.now(), loaded.at);
    const { events, stamp = { stream } } = decider(loaded.state, now);
    if ('code' in events) throw new RefusedError(events);
    const at = new Date(now).toISOString();
    let { head } = loaded;
    return events.map((body) => {
      const sealed = seal(body, stamp, head, at);
      head = sealed.event;
      return sealed;
    });
  }

  async #extend(
    loaded: Loaded<State, Event>,
    events: readonly Event[],
    bytes: number,
  ): Promise<Loaded<State, Event>> {
    const last = events.at(-1);
    if (last === undefined) return loaded;
    return {
      state: await this.#kind.fold(loaded.state, events),
      head: { seq: last.seq, hash: last.hash },
      at: Date.parse(last.at),
      bytes: loaded.bytes + bytes + referredBytes(events),
      recent: [...loaded.recent, ...events].slice(-RECENT_EVENTS),
    };
  }
}

function referredBytes(events: readonly (EventBody & Envelope)[]): number {
  return events.flatMap(refsToRestore).reduce((sum, [, { bytes }]) => sum + bytes, 0);
}
