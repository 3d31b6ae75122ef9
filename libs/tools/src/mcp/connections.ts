import { formatDuration, type Environment } from '@belay/contracts';
import { LRUCache } from 'lru-cache';
import type { Address } from './address.ts';
import { Health } from './health.ts';
import { openSession, type Session } from './session.ts';

const MAX_CONNECTIONS = 64;
/** A start outlives the call that caused it, so that a later attempt finds a slow server ready. */
const START_MS = 300_000;

/** One session, shared by the calls to one server. */
export class Connection {
  readonly session: Promise<Session>;
  readonly health: Health = new Health();
  readonly #starting = new AbortController();
  readonly #onClosed: () => void;
  #opened: Session | undefined;
  #calls = 0;
  #retired = false;
  #closing: Promise<void> | undefined;

  constructor(address: Address, environment: Environment, onClosed: () => void) {
    this.#onClosed = onClosed;
    const tooSlow = new Error(`it was not ready after ${formatDuration(START_MS)}`);
    const timer = setTimeout(() => this.#starting.abort(tooSlow), START_MS);
    this.session = openSession(address, environment, this.#starting.signal).finally(() =>
      clearTimeout(timer),
    );
    this.session.then(
      (session) => (this.#opened = session),
      () => this.retire(),
    );
  }

  get isUsable(): boolean {
    return !this.#retired && this.#opened?.transport.loss === undefined;
  }

  async during<Result>(call: () => Promise<Result>): Promise<Result> {
    this.#calls++;
    try {
      return await call();
    } finally {
      if (--this.#calls === 0 && this.#retired) void this.close();
    }
  }

  /** Takes no more calls, and closes after those under way. */
  retire(): void {
    this.#retired = true;
    if (this.#calls === 0) void this.close();
  }

  close(): Promise<void> {
    this.#starting.abort(new Error('the executor is stopping'));
    return (this.#closing ??= this.session
      .then(({ transport }) => transport.close())
      .catch(() => {})
      .then(this.#onClosed));
  }
}

/** An executor's connections: one for each address, made at first use. */
export class Connections {
  readonly #current = new LRUCache<string, Connection>({
    max: MAX_CONNECTIONS,
    dispose: (connection) => connection.retire(),
  });
  /** Also those that are retired, but still have calls. */
  readonly #unclosed = new Set<Connection>();
  readonly #environment: Environment;
  #closed = false;

  constructor(environment: Environment) {
    this.#environment = environment;
  }

  to(address: Address): Connection {
    if (this.#closed) throw new Error('the executor is stopping');
    const key = JSON.stringify(address);
    const known = this.#current.get(key);
    if (known?.isUsable) return known;
    const connection: Connection = new Connection(address, this.#environment, () =>
      this.#unclosed.delete(connection),
    );
    this.#unclosed.add(connection);
    this.#current.set(key, connection);
    return connection;
  }

  async close(): Promise<void> {
    this.#closed = true;
    await Promise.all([...this.#unclosed].map((connection) => connection.close()));
  }
}
