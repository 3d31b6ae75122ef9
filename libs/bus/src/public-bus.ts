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
  header(name: string): string | undefined;
}

export type IncomingHandler = (message: Incoming) => Promise<void>;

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
  /** Hears a subject that Belay does not store. One listener of each `group` gets each message, at most once. */
  listen(subject: string, group: string, listener: (message: Omit<Incoming, 'id'>) => void): Subscription;

  /** Resolves once the message is stored. Throws `BusUnavailableError` if it may not be. */
  publish(message: Outgoing): Promise<void>;
  /** Tells whoever listens now. May be lost. */
  notify(subject: string, json: string): void;
  /** Changes when published outcomes have been lost. Throws `BusUnavailableError` while that is not known. */
  outcomesEpoch(): Promise<string>;

  /** Why the public side cannot be used now, or undefined if it can. */
  problem(): string | undefined;
  close(): Promise<void>;
}
