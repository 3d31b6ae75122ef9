import { setTimeout as sleep } from 'node:timers/promises';
import { messageOf } from '@belay/contracts';
import { KurrentDBClient, NotLeaderError } from '@kurrent/kurrentdb-client';
import { StoreUnavailableError } from '../event-store.ts';
import { invalid, type Address } from './address.ts';
import { explain, isServerAnswer } from './failures.ts';

type Call<Result> = (client: KurrentDBClient) => Promise<Result>;

interface Session {
  readonly client: KurrentDBClient;
  readonly openedAt: number;
  calls: number;
}

/** During an outage, calls wait for the next connection rather than each making its own. */
const RECONNECT_MS = 500;

/**
 * Calls the server, with a deadline: the client has none for appends, or for finding a node. A client
 * whose connection failed is replaced, because one that has once failed to discover a cluster never tries again.
 */
export class Link {
  readonly #address: Address;
  #session: Session;
  /** Set from a failure until the next session is open. */
  #reopening: Promise<void> | undefined;
  #spent = false;
  #leader: string | undefined;

  constructor(address: Address) {
    this.#address = address;
    try {
      this.#session = this.#open();
    } catch (error) {
      // The address is well-formed, so what is left to go wrong is a file that it names.
      throw invalid(`check tlsCAFile, userCertFile and userKeyFile (${messageOf(error).replace(/\.$/, '')})`);
    }
  }

  /** `call` must be safe to repeat: a follower's refusal sends it on to the leader. */
  async run<Result>(call: Call<Result>): Promise<Result> {
    try {
      return await this.#attempt(call).catch((error: unknown) => {
        if (error instanceof NotLeaderError) return this.#attempt(call);
        throw error;
      });
    } catch (error) {
      throw error instanceof StoreUnavailableError ? error : explain(error, this.#address);
    }
  }

  /** For when no call is left. */
  async close(): Promise<void> {
    await this.#session.client.dispose();
  }

  async #attempt<Result>(call: Call<Result>): Promise<Result> {
    while (this.#spent) await (this.#reopening ??= this.#reopen());
    const session = this.#session;
    session.calls += 1;
    try {
      return await this.#inTime(call(session.client));
    } catch (error) {
      if (session === this.#session && !this.#spent && !isServerAnswer(error)) {
        this.#spent = true;
        this.#leader =
          error instanceof NotLeaderError ? `${error.leader.address}:${error.leader.port}` : undefined;
      }
      throw error;
    } finally {
      session.calls -= 1;
      if (session.calls === 0 && (this.#spent || session !== this.#session)) void session.client.dispose();
    }
  }

  async #reopen(): Promise<void> {
    await sleep(Math.max(0, this.#session.openedAt + RECONNECT_MS - performance.now()));
    this.#reopening = undefined;
    this.#session = this.#open();
    this.#spent = false;
  }

  #open(): Session {
    const client = KurrentDBClient.connectionString(this.#address.connectionString(this.#leader));
    return { client, openedAt: performance.now(), calls: 0 };
  }

  #inTime<Result>(answer: Promise<Result>): Promise<Result> {
    const { name, deadlineMs } = this.#address;
    return new Promise((resolve, reject) => {
      const late = (): void =>
        reject(new StoreUnavailableError(`${name} did not answer in ${deadlineMs} ms.`));
      const timer = setTimeout(late, deadlineMs);
      void answer.then(resolve, reject).finally(() => clearTimeout(timer));
    });
  }
}
