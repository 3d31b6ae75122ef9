import type { Subscription } from './bus.ts';
import type { IncomingHandler, Inlet } from './public-bus.ts';

export interface Feed extends Inlet {
  readonly stream: string;
  /** One message at a time among all processes, each only after the one before has been handled. */
  readonly ordered: boolean;
  /** Whether the server forgets its place soon after the last process has left. */
  readonly temporary: boolean;
}

/** The other end of `PublicBus`, for users' programs. It makes no streams. */
export interface PublicClient {
  readonly maxBytes: number;
  /** Resolves once the message is stored. Throws `BusUnavailableError` if it may not be. */
  send(subject: string, json: string, headers: Readonly<Record<string, string>>): Promise<void>;
  /** Hears what is published from now on, while connected. Returns the function that ends that. */
  listen(subject: string, listener: (payload: Uint8Array) => void): () => void;
  /** Returns the function that removes the listener. */
  onReconnect(listener: () => void): () => void;
  /** Starts from the oldest message kept, and waits for a stream that is not there yet. */
  consume(feed: Feed, handler: IncomingHandler): Promise<Subscription>;
  close(): Promise<void>;
}
