import { StoreUnavailableError } from '../event-store.ts';
import type { Address } from './address.ts';
import { Connection, type Server } from './connection.ts';
import { RefusalError } from './failures.ts';
import { tlsOf } from './tls.ts';

/** Throws unless the primary at the other end can serve as the store. */
export type Admit = (connection: Connection) => Promise<void>;

interface Primary {
  readonly server: Server;
  readonly idle: Connection[];
  readonly lost: AbortController;
}

/** Connections to whichever host is the primary. After any failure it drops them all and looks for the primary again. */
export class Link {
  readonly #servers: readonly Server[];
  readonly #admit: Admit;
  #primary: Promise<Primary> | undefined;
  #closed = false;

  constructor(address: Address, admit: Admit) {
    const tls = tlsOf(address);
    this.#servers = address.hosts.map((host) => ({
      ...host,
      address,
      tls: !host.host.startsWith('/') && tls,
    }));
    this.#admit = admit;
  }

  /** Lends a connection. It opens one if none is idle, so callers must limit how many they use at once. */
  async use<Result>(work: (connection: Connection, lost: AbortSignal) => Promise<Result>): Promise<Result> {
    if (this.#closed) throw new StoreUnavailableError('The store is closed.');
    const primary = await (this.#primary ??= this.#find());
    let connection = primary.idle.pop();
    try {
      connection ??= this.#watched(await openPrimary(primary.server), primary);
      return await work(connection, primary.lost.signal);
    } catch (error) {
      if (error instanceof StoreUnavailableError) this.#drop(primary);
      throw error;
    } finally {
      if (primary.lost.signal.aborted) connection?.close();
      else if (connection) primary.idle.push(connection);
    }
  }

  async close(): Promise<void> {
    this.#closed = true;
    const primary = await this.#primary?.catch(() => undefined);
    if (primary) this.#drop(primary);
  }

  /** Asks all hosts at once, so that one that is cut off delays nothing. */
  async #find(): Promise<Primary> {
    const tries = this.#servers.map((server) => openPrimary(server, this.#admit));
    try {
      const first = await Promise.any(tries);
      for (const other of tries) other.then((each) => each === first || each.close()).catch(() => {});
      const primary: Primary = { server: first.server, idle: [], lost: new AbortController() };
      primary.idle.push(this.#watched(first, primary));
      return primary;
    } catch (error) {
      this.#primary = undefined;
      const errors: Error[] = error instanceof AggregateError ? error.errors : [];
      for (const each of errors) if (each instanceof RefusalError) throw each;
      throw new StoreUnavailableError(errors.map(({ message }) => message).join(' '));
    }
  }

  #watched(connection: Connection, primary: Primary): Connection {
    connection.onEnd(() => this.#drop(primary));
    return connection;
  }

  #drop(primary: Primary): void {
    if (primary.lost.signal.aborted) return;
    primary.lost.abort();
    this.#primary = undefined;
    for (const connection of primary.idle.splice(0)) connection.close();
  }
}

/** A standby would answer reads, but from the past. */
async function openPrimary(server: Server, admit?: Admit): Promise<Connection> {
  const connection = await Connection.open(server);
  try {
    const [row] = await connection.query<[boolean]>('SELECT pg_is_in_recovery()');
    if (row?.[0]) throw new StoreUnavailableError(`${connection.name} is a standby.`);
    await admit?.(connection);
    return connection;
  } catch (error) {
    connection.close();
    throw error;
  }
}
