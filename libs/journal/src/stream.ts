import type { Clock } from '@belay/contracts';
import type { EventStore } from '@belay/store';
import type { Checkpoints } from './checkpoints.ts';
import type { Contents } from './contents.ts';
import type { Loaded, Resolve } from './fold.ts';
import type { Caches } from './stream-cache.ts';

export interface Log {
  readonly store: EventStore;
  readonly contents: Contents;
  readonly clock: Clock;
  /** Without them, every stream is folded from its first event. */
  readonly checkpoints?: Checkpoints;
  readonly caches?: Caches;
}

/** What a journal needs that a pure decider cannot give. */
export interface Hooks<State, Event> {
  readonly resolve?: Resolve<Event>;
  /** Called once for each append that this ledger made, after the sync. */
  onCommit?(commit: { before: State; after: Loaded<State, Event> }): void;
}

/** Picks the command at the moment of deciding, and again after a conflict. */
export type Choose<State, Command> = (state: State, now: number) => Command;

export interface Executed<State> {
  readonly state: State;
  readonly changed: boolean;
}
