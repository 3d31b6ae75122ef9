import type { Incoming, PublicBus, Subscription } from '@belay/bus';
import {
  hasEnded,
  isFinalRefusal,
  messageOf,
  RECEIPT_HEADER,
  receiptToken,
  shorten,
  SUBJECTS,
  type Rejection,
  type Summary,
} from '@belay/contracts';
import type { Platform } from '@belay/service';
import type { Applicant } from '../admission/admission.ts';
import { summaryJson } from '../outbox/fitting.ts';
import { QueueFullError } from '../queues/queue-limit.ts';
import { LastReceipts } from './last-receipts.ts';
import { untilAnswered } from './patience.ts';
import { readIntent, type Reading } from './read-intent.ts';

type Submit = (applicant: Applicant) => Promise<Summary>;

const INLET = { name: 'intents', subject: SUBJECTS.allIntents, concurrency: 128 };
const ACTOR = { name: 'nats' };
const REASON_LENGTH = 1000;

/** Starts a run for each intent on the bus. An intent leaves the bus only once it is stored or rejected. */
export class Intake {
  readonly #platform: Platform;
  readonly #bus: PublicBus;
  readonly #submit: Submit;
  readonly #lastReceipts: LastReceipts;
  readonly #stopping = new AbortController();
  /** For each thread, the last of its intents that is being handled. */
  readonly #threads = new Map<string, Promise<unknown>>();
  readonly #subscription: Subscription;

  constructor(platform: Platform, bus: PublicBus, submit: Submit, read: (runId: string) => Promise<Summary>) {
    this.#lastReceipts = new LastReceipts(platform, bus, read);
    this.#platform = platform;
    this.#bus = bus;
    this.#submit = submit;
    this.#subscription = bus.consume(INLET, (message) => this.#take(message));
  }

  async stop(): Promise<void> {
    this.#stopping.abort();
    await this.#subscription.stop();
    this.#lastReceipts.stop();
  }

  async #take(message: Incoming): Promise<void> {
    const reading = readIntent(message);
    const answer =
      'mistake' in reading
        ? reading.mistake
        : await this.#inTurn({ intent: reading.intent, actor: ACTOR, derivedId: reading.intentId === null });
    const { data: token } = receiptToken.safeParse(message.header(RECEIPT_HEADER));
    if (token !== undefined && typeof answer !== 'string') this.#lastReceipts.follow(token, answer);
    const json =
      typeof answer === 'string'
        ? await this.#reject(message, reading, answer)
        : await this.#accept(message, answer);
    if (token !== undefined) this.#bus.notify(SUBJECTS.receipt(token), json);
  }

  /**
   * Returns the receipt. A producer that resends the intent of an ended run has missed its outcome, so that is
   * published again.
   */
  async #accept({ id }: Incoming, summary: Summary): Promise<string> {
    const json = summaryJson(summary, this.#bus.maxBytes);
    const subject = SUBJECTS.outcome(summary.definition, summary.runId);
    if (hasEnded(summary.status)) await this.#bus.publish({ subject, json, id: `answer-${id}` });
    return json;
  }

  async #reject({ id }: Incoming, { definition, intentId }: Reading, reason: string): Promise<string> {
    const rejection: Rejection = { status: 'rejected', intentId, reason: shorten(reason, REASON_LENGTH) };
    const json = JSON.stringify(rejection);
    const subject = SUBJECTS.rejection(/^[^\s.*>]{1,128}$/.test(definition) ? definition : '_');
    await this.#bus.publish({ subject, json, id: `answer-${id}` });
    return json;
  }

  /** If one intent of a thread goes back to the bus, so do those behind it. */
  #inTurn(applicant: Applicant): Promise<Summary | string> {
    const { intent } = applicant;
    if (typeof intent.thread !== 'string') return this.#start(applicant);
    const thread = `${intent.definition} ${intent.thread}`;
    const turn = (this.#threads.get(thread) ?? Promise.resolve()).then(() => this.#start(applicant));
    this.#threads.set(thread, turn);
    return turn.finally(() => {
      if (this.#threads.get(thread) === turn) this.#threads.delete(thread);
    });
  }

  /**
   * Returns the run, or the reason for rejecting the intent. Waiting here in an overload keeps the intent's place, and
   * stops more from being taken.
   */
  async #start(applicant: Applicant): Promise<Summary | string> {
    const submit = (): Promise<Summary | string> =>
      this.#submit(applicant).catch((error: unknown) => stepAside(error, applicant.intent.thread));
    try {
      return await untilAnswered(this.#platform.clock, this.#stopping.signal, submit);
    } catch (error) {
      if (isFinalRefusal(error)) return messageOf(error);
      throw error;
    }
  }
}

/**
 * Handles an intent whose queue is full. Waiting here would hold up the intents of every other queue, so it goes back
 * to the bus. An intent in a thread would lose its order that way, and a thread may stay full for days, so it is
 * rejected.
 */
function stepAside(error: unknown, thread: unknown): string {
  if (!(error instanceof QueueFullError)) throw error;
  if (error.queue === 'thread') return error.message;
  throw typeof thread === 'string' ? error : new Error(error.message);
}
