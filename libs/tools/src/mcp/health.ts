import { setTimeout as sleep } from 'node:timers/promises';
import { NO_TIMEOUT, type Session } from './session.ts';

const PROBE_MS = 3000;
const MOST_UNANSWERED = 3;

/** Tells a server that hangs from one that is slow at a call. */
export class Health {
  /** The calls that were given up one after another, with no answer to any call in between. */
  readonly #unanswered = new Set<string>();
  #givenUp = 0;
  /** While a probe has no answer: resolves when it has one, or has had its time. */
  #probe: Promise<unknown> | undefined;

  /** Notes whether `call` is answered before `signal` fires. */
  async watch<Result>(
    session: Session,
    { callId, signal }: { callId: string; signal: AbortSignal },
    call: Promise<Result>,
  ): Promise<Result> {
    const givenUpBefore = this.#givenUp;
    const onAbort = (): void => {
      // Calls that were slow side by side count once, and so do the attempts at one call.
      if (this.#givenUp++ === givenUpBefore) this.#unanswered.add(callId);
      this.#probe ??= this.#sendProbe(session);
    };
    signal.addEventListener('abort', onAbort, { once: true });
    try {
      const result = await call;
      this.#unanswered.clear();
      return result;
    } catch (error) {
      // An error is an answer too, unless it only says that the wait was given up.
      if (!signal.aborted) this.#unanswered.clear();
      throw error;
    } finally {
      signal.removeEventListener('abort', onAbort);
    }
  }

  /** Ask only when a call needs the server: one that was busy may have answered its probe by then. */
  async isHung(): Promise<boolean> {
    const probe = this.#probe;
    await probe;
    return (probe !== undefined && probe === this.#probe) || this.#unanswered.size >= MOST_UNANSWERED;
  }

  #sendProbe({ client }: Session): Promise<unknown> {
    const options = { timeout: NO_TIMEOUT };
    // The newest revision has no ping. An error is an answer too.
    const reply = client.getProtocolEra() === 'modern' ? client.discover(options) : client.ping(options);
    const answered = reply.catch(() => {}).then(() => (this.#probe = undefined));
    return Promise.race([answered, sleep(PROBE_MS, undefined, { ref: false })]);
  }
}
