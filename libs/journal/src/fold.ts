// From stored events to a state.
import type { Envelope, EventBody } from '@belay/contracts';
import { EMPTY_HEAD, evolveAll, refsToRestore, restore, type Decider, type Head } from '@belay/core';
import type { Contents } from './contents.ts';
import type { Page } from './stream-io.ts';

export type StoredEvent = EventBody & Envelope;

export interface Loaded<State, Event> {
  readonly state: State;
  readonly head: Head;
  /** The time of the last event. The next is never earlier, whatever this ledger's clock says. */
  readonly at: number;
  /** Where the last checkpoint that this ledger knows of stands, or -1. */
  readonly checkpointSeq: number;
  /** Of the events after `checkpointSeq`. */
  readonly bytes: number;
  /** The last few events, which is all that a worker usually lacks. None of a stream that never ends. */
  readonly recent: readonly Event[];
}

/** Fetches what events only refer to, so that `evolve` can be pure. */
export type Resolve<Event> = (events: readonly Event[]) => Promise<readonly Event[]>;

const RECENT_EVENTS = 24;

export class Fold<State, Event extends StoredEvent> {
  readonly decider: Decider<State, never, Event>;
  readonly empty: Loaded<State, Event>;
  readonly #resolve: Resolve<Event>;

  /** By default, events are resolved by making their large fields whole. */
  constructor(
    decider: Decider<State, never, Event>,
    contents: Pick<Contents, 'get'>,
    resolve?: Resolve<Event>,
  ) {
    this.decider = decider;
    this.empty = {
      state: decider.initialState,
      head: EMPTY_HEAD,
      at: 0,
      checkpointSeq: -1,
      bytes: 0,
      recent: [],
    };
    this.#resolve =
      resolve ??
      (async (events) =>
        decider.ignoresContent || !events.some(({ refs }) => refs)
          ? events
          : Promise.all(events.map((event) => restore(event, (hash) => contents.get(hash)))));
  }

  /** `decided` is the state that the events lead to, where that is known already. */
  async extend(
    before: Loaded<State, Event>,
    { events, bytes, marker }: Page<Event>,
    decided?: State,
  ): Promise<Loaded<State, Event>> {
    const loaded = marker ? this.#anewFrom(marker) : before;
    const last = events.at(-1);
    if (last === undefined) return loaded;
    return {
      state: decided ?? evolveAll(this.decider, loaded.state, await this.#resolve(events)),
      head: { seq: last.seq, hash: last.hash },
      at: Date.parse(last.at),
      checkpointSeq: loaded.checkpointSeq,
      bytes: events.reduce((sum, event) => sum + referredBytes(event), loaded.bytes + bytes),
      recent: this.decider.checkpoint ? [] : loaded.recent.concat(events).slice(-RECENT_EVENTS),
    };
  }

  #anewFrom({ seq, hash, at }: Envelope): Loaded<State, Event> {
    return { ...this.empty, head: { seq, hash }, at: Date.parse(at), checkpointSeq: seq };
  }

  /** Roughly what it takes in memory. The state of a stream that ends grows with its events. */
  weigh({ state, bytes }: Loaded<State, Event>): number {
    return this.decider.checkpoint?.weigh(state) ?? bytes;
  }
}

function referredBytes(event: StoredEvent): number {
  return event.refs ? refsToRestore(event).reduce((sum, [, { bytes }]) => sum + bytes, 0) : 0;
}
