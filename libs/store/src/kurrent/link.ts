import { setTimeout as sleep } from 'node:timers/promises';
import { messageOf } from '@belay/contracts';
import { NotLeaderError } from '@kurrent/kurrentdb-client';
import { StoreUnavailableError } from '../event-store.ts';
import { invalid, type Address } from './address.ts';
import { explain, isServerAnswer } from './failures.ts';
import { Session } from './session.ts';

type Call<Result> = (session: Session) => Promise<Result>;

/** During an outage, calls wait for the next connection rather than each making its own. */
const RECONNECT_MS = 500;

/**
 * Calls the server, with a deadline: the client has none for appends, or for finding a node. A client
 * whose connection failed is replaced, because one that has once failed to discover a cluster never tries again.
 */
export class Link {
  readonly #address: Address;
  /** How many calls each session has in hand. One that has been replaced is closed after its last. */
  readonly #calls = new Map<Session, number>();
  #session: Session;
  /** Set from a failure until the next session is open. */
  #reopening: Promise<void> | undefined;
  #spent = false;
  #closed = false;
  #leader: string | undefined;

  constructor(address: Address) {
    this.#address = address;
    try {
      this.#session = new Session(address, undefined);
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
  close(): void {
    this.#closed = true;
    this.#session.close();
  }

  async #attempt<Result>(call: Call<Result>): Promise<Result> {
    while (this.#spent) await (this.#reopening ??= this.#reopen());
    const session = this.#session;
    this.#calls.set(session, (this.#calls.get(session) ?? 0) + 1);
    try {
      return await this.#inTime(call(session));
    } catch (error) {
      if (session === this.#session && !this.#spent && !isServerAnswer(error)) {
        this.#spent = true;
        this.#leader =
          error instanceof NotLeaderError ? `${error.leader.address}:${error.leader.port}` : undefined;
      }
      throw error;
    } finally {
      this.#release(session);
    }
  }

  #release(session: Session): void {
    const left = (this.#calls.get(session) ?? 1) - 1;
    if (left > 0) return void this.#calls.set(session, left);
    this.#calls.delete(session);
    if (this.#spent || this.#closed || session !== this.#session) session.close();
  }

  async #reopen(): Promise<void> {
    await sleep(Math.max(0, this.#session.openedAt + RECONNECT_MS - performance.now()));
    this.#reopening = undefined;
    this.#session = new Session(this.#address, this.#leader);
    this.#spent = false;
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
