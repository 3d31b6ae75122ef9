import { randomUUID } from 'node:crypto';
import { setTimeout as sleep } from 'node:timers/promises';
import { BusUnavailableError, type PublicClient } from '@belay/bus';
import {
  backoffMs,
  hasEnded,
  outcomeMessage,
  RECEIPT_HEADER,
  SUBJECTS,
  type Intent,
  type OutcomeMessage,
  type PublishedSummary,
} from '@belay/contracts';
import { BelayError } from '../client/belay-error.ts';
import { exactText } from '../exact-text.ts';

const UNSENT_RETRY_MS = 250;
const RESENDS = { firstMs: 2000, longestMs: 30_000 };

/** Belay will not run this intent, however often it is sent. */
export class IntentRejectedError extends BelayError {
  override readonly name: string = 'IntentRejectedError';

  override get transient(): boolean {
    return false;
  }
}

export function decode(payload: Uint8Array): unknown {
  return JSON.parse(new TextDecoder().decode(payload));
}

/** One intent on its way: it is sent again until a ledger answers, since the bus may lose it. */
export class Submission {
  readonly #client: PublicClient;
  readonly #intent: Intent & { readonly id: string };
  readonly #token = randomUUID();
  #receipt: OutcomeMessage | undefined;
  #outcome: OutcomeMessage | undefined;
  #wake = new AbortController();
  /** Why the last attempt is not on the bus. */
  unsent: string | undefined;

  constructor(client: PublicClient, intent: Intent & { readonly id: string }) {
    this.#client = client;
    this.#intent = intent;
  }

  /** `untilAccepted` counts only until a ledger has answered. */
  async settle(
    until: 'accepted' | 'ended',
    signal: AbortSignal,
    untilAccepted: AbortSignal,
  ): Promise<PublishedSummary> {
    const { definition } = this.#intent;
    const hearOutcome = (runId: string): (() => void) =>
      this.#hear(SUBJECTS.outcome(definition, runId), (message) => (this.#outcome = message));
    let awaited: string | undefined;
    const listeners = [
      this.#client.onReconnect(() => this.#wake.abort()),
      this.#hear(SUBJECTS.receipt(this.#token), (message) => (this.#receipt = message)),
    ];
    try {
      for (let sends = 1, resend = true; ;) {
        const answer = this.#answer(until);
        if (answer) return answer;
        // Only a receipt tells the run's id. If the run ends before this listens, a last receipt tells that too.
        if (this.#receipt && this.#receipt.status !== 'rejected' && this.#receipt.runId !== awaited) {
          awaited = this.#receipt.runId;
          listeners.push(hearOutcome(awaited));
        }
        const ending = this.#receipt ? signal : AbortSignal.any([signal, untilAccepted]);
        ending.throwIfAborted();
        const before = [this.#receipt, this.#outcome];
        this.#wake = new AbortController();
        if (resend) await this.#send();
        const resendMs = this.#receipt ? RESENDS.longestMs : backoffMs(RESENDS, sends);
        const pauseMs = this.unsent ? UNSENT_RETRY_MS : resendMs;
        await sleep(pauseMs, undefined, { signal: AbortSignal.any([ending, this.#wake.signal]) }).catch(
          () => {},
        );
        if (!this.unsent) sends++;
        resend = before[0] === this.#receipt && before[1] === this.#outcome;
      }
    } finally {
      for (const remove of listeners) remove();
    }
  }

  /** An outcome counts only after the receipt: it may belong to another intent that took the same id. */
  #answer(until: 'accepted' | 'ended'): PublishedSummary | undefined {
    const receipt = this.#receipt;
    if (receipt?.status === 'rejected') throw new IntentRejectedError(receipt.reason);
    if (receipt === undefined || until === 'accepted' || hasEnded(receipt.status)) return receipt;
    const outcome = this.#outcome;
    return outcome?.status !== 'rejected' && outcome?.runId === receipt.runId ? outcome : undefined;
  }

  #hear(subject: string, keep: (message: OutcomeMessage) => void): () => void {
    return this.#client.listen(subject, (payload) => {
      keep(outcomeMessage.parse(decode(payload)));
      this.#wake.abort();
    });
  }

  async #send(): Promise<void> {
    const json = exactText(this.#intent);
    const { maxBytes } = this.#client;
    if (Buffer.byteLength(json) > maxBytes) {
      throw new IntentRejectedError(`The intent is larger than the ${maxBytes} bytes that NATS takes.`);
    }
    try {
      await this.#client.send(SUBJECTS.intent(this.#intent.definition), json, {
        [RECEIPT_HEADER]: this.#token,
      });
      this.unsent = undefined;
    } catch (error) {
      if (!(error instanceof BusUnavailableError)) throw error;
      this.unsent = error.message;
    }
  }
}
