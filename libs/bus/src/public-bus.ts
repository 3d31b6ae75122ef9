import type { Subscription } from './bus.ts';

/** Stored messages that all ledgers share the handling of. */
export interface Inlet {
  /** Names the place that the bus keeps in them, so it must never change. */
  readonly name: string;
  /** Among the subjects of the stream of intents. No two inlets may overlap. */
  readonly subject: string;
  readonly concurrency: number;
}

/** A message from a stranger: nothing about it has been checked. */
export interface Incoming {
  readonly subject: string;
  readonly payload: Uint8Array;
  /** The same on every delivery of this message, and shared with no other, before or after a wipe. */
  readonly id: string;
  readonly storedAtMs: number;
  header(name: string): string | undefined;
}

export type IncomingHandler = (message: Incoming) => Promise<void>;

/** Takes the messages on a subject that is not Belay's own. All ledgers share the handling of them. */
export interface Follower {
  /** Letters and digits. Names the place that the bus keeps in them, so it must never change. */
  readonly name: string;
  /** May have wildcards, and may overlap that of another follower. */
  readonly subject: string;
  /** What the log calls it. */
  readonly title: string;
  /** The time of the first message wanted from a stream that the follower has not read before. */
  startIn(streamMadeAtMs: number): Promise<number>;
  /** A message comes again if this throws or the process dies. */
  take(message: Incoming): Promise<void>;
}

export type ReadFollowers = (which: 'known' | 'latest') => Promise<readonly Follower[]>;

export interface Outgoing {
  readonly subject: string;
  readonly json: string;
  /** The bus drops a message whose id it has seen lately. */
  readonly id: string;
}

/** How the ledger meets other programs. An embedded runtime has none. */
export interface PublicBus {
  /** The most that one message's JSON may weigh. */
  readonly maxBytes: number;

  /** Records that the bus serves this store, now and after every wipe. Throws a `UserError` if it serves another. */
  join(storeId: string): Promise<void>;

  /**
   * Calls `handler` in the order of publication, without waiting for earlier calls to finish. A message leaves
   * the bus when its call resolves, and comes again if the call throws or the process dies.
   */
  consume(inlet: Inlet, handler: IncomingHandler): Subscription;
  /**
   * Keeps the messages of every follower that `read` gives until they are taken, whether or not a ledger is up. It asks
   * often to see whether they have changed, and then an answer may lag a little. Before it makes or forgets one it asks
   * for the `latest`, which must not.
   */
  follow(read: ReadFollowers): Subscription;

  /** Resolves once the message is stored. Throws `BusUnavailableError` in an outage, and another error if it is refused. */
  publish(message: Outgoing): Promise<void>;
  /** Deletes the events and the outcome that were published of a run. */
  purge(definition: string, runId: string): Promise<void>;
  /** Tells whoever listens now. May be lost. */
  notify(subject: string, json: string): void;
  /** Changes when published outcomes have been lost. Throws `BusUnavailableError` while that is not known. */
  outcomesEpoch(): Promise<string>;

  /** Why the public side cannot be used now, or undefined if it can. */
  problem(): string | undefined;
  close(): Promise<void>;
}
