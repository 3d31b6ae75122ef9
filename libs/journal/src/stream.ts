import type { Clock, Envelope, EventBody, Refusal } from '@belay/contracts';
import { refsToRestore, type Head } from '@belay/core';
import type { EventStore } from '@belay/store';
import type { z } from 'zod';
import type { Contents } from './contents.ts';
import type { Page } from './stream-io.ts';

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
  onCommit?(commit: { before: State; after: Loaded<State, Event> }): void;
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

/**
 * `stamp` holds the fields that tie each event to its stream; the default is `{ stream }`. `state` is what the events
 * lead to, from a decider that has folded them already.
 */
export type Decider<State> = (
  state: State,
  now: number,
) => { events: readonly (EventBody & Record<string, unknown>)[] | Refusal; stamp?: object; state?: State };

export interface Executed<State> {
  readonly state: State;
  readonly changed: boolean;
}

const RECENT_EVENTS = 24;

export async function extend<State, Event extends EventBody & Envelope>(
  kind: StreamKind<State, Event>,
  loaded: Loaded<State, Event>,
  { events, bytes }: Page<Event>,
  decided?: State,
): Promise<Loaded<State, Event>> {
  const last = events.at(-1);
  if (last === undefined) return loaded;
  return {
    state: decided ?? (await kind.fold(loaded.state, events)),
    head: { seq: last.seq, hash: last.hash },
    at: Date.parse(last.at),
    bytes: events.reduce((sum, event) => sum + referredBytes(event), loaded.bytes + bytes),
    recent: loaded.recent.concat(events).slice(-RECENT_EVENTS),
  };
}

function referredBytes(event: EventBody & Envelope): number {
  return event.refs ? refsToRestore(event).reduce((sum, [, { bytes }]) => sum + bytes, 0) : 0;
}
