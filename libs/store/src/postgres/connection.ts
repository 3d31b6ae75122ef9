import type { ConnectionOptions } from 'node:tls';
import { messageOf } from '@belay/contracts';
import { Client } from 'pg';
import { nameOf, type Address, type Host } from './address.ts';
import { failureOf } from './failures.ts';

/** One of an address's hosts, and how to talk to it. */
export interface Server extends Host {
  readonly address: Address;
  readonly tls: ConnectionOptions | false;
}

const KEEP_ALIVE_MS = 10_000;

/** One connection, on which nothing outlasts the deadline. It keeps no state in its session, so a pooler may share that. */
export class Connection {
  readonly name: string;
  readonly server: Server;
  readonly #client: Client;
  #unreplicated = false;

  private constructor(server: Server) {
    const { host, port, tls, address } = server;
    const { user, password, database, options } = address;
    this.name = `PostgreSQL at ${nameOf(server)}`;
    this.server = server;
    this.#client = new Client({
      host,
      port,
      user,
      password,
      database,
      // Without `host`, the certificate of a server that is named by its IP address is checked against localhost.
      ssl: tls && { ...tls, host },
      enableChannelBinding: true,
      application_name: options.application_name,
      keepAlive: true,
      keepAliveInitialDelayMillis: KEEP_ALIVE_MS,
    });
    // A query in hand fails with the same error, and `onEnd` tells of an idle connection's.
    this.#client.on('error', () => {});
    // If its wait for a standby is cancelled, a commit succeeds with no more than this warning.
    this.#client.on('notice', ({ routine }) => (this.#unreplicated ||= routine === 'SyncRepWaitForLSN'));
  }

  static async open(server: Server): Promise<Connection> {
    const connection = new Connection(server);
    try {
      await connection.#within(connection.#client.connect());
      return connection;
    } catch (error) {
      const { sslmode, sslrootcert } = server.address.options;
      const mayBePlain = server.tls !== false && sslmode === 'prefer' && sslrootcert === undefined;
      if (mayBePlain && /does not support SSL|pg_hba.conf/.test(messageOf(error))) {
        return Connection.open({ ...server, tls: false });
      }
      throw error;
    }
  }

  /** Any failure closes the connection, and is a `StoreUnavailableError`. */
  async query<Row extends unknown[]>(text: string, values: unknown[] = []): Promise<Row[]> {
    const answered = this.#client.query<Row>({ text, values, rowMode: 'array' }).then(({ rows }) => {
      if (this.#unreplicated) throw new Error('no synchronous standby has confirmed the commit');
      return rows;
    });
    return this.#within(answered);
  }

  onEnd(listener: () => void): void {
    this.#client.once('end', listener);
  }

  onNotification(listener: () => void): void {
    this.#client.on('notification', listener);
  }

  /** A pooler makes up the process id that it gives a client. */
  async isDirect(): Promise<boolean> {
    const [row] = await this.query<[number]>('SELECT pg_backend_pid()');
    return 'processID' in this.#client && row?.[0] === this.#client.processID;
  }

  /** Says goodbye, but does not wait for a server that may never answer. */
  close(): void {
    void this.#client.end();
    this.#client.connection.stream.destroy();
  }

  async #within<Result>(work: Promise<Result>): Promise<Result> {
    const { deadline } = this.server.address.options;
    let timer: NodeJS.Timeout | undefined;
    const late = new Promise<never>((_resolve, reject) => {
      timer = setTimeout(() => reject(new Error(`it did not answer within ${deadline} ms`)), deadline);
    });
    try {
      return await Promise.race([work, late]);
    } catch (error) {
      this.close();
      throw failureOf(this.name, error);
    } finally {
      clearTimeout(timer);
    }
  }
}
