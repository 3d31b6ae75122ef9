import { type Msg, nanos, type Subscription as NatsSubscription } from '@nats-io/transport-node';
import type { Queue } from '../bus.ts';
import { InFlight } from '../in-flight.ts';
import { reasonOf } from '../reason.ts';
import { Job } from './job.ts';
import { WORK_STREAM } from './streams.ts';
import { consumerName, subjects } from './subjects.ts';
import type { WorkStream } from './work-stream.ts';

// A pull cannot be withdrawn without the risk of dropping a message on its way, so it is kept short.
const WATCH_MS = 500;
const SILENCE_MS = 3_000;
const RECOVERY_PAUSE_MS = 250;
/** How long a queue that was seen empty is taken to be so. */
const EMPTY_FOR_MS = 50;
const NO_MESSAGES = 404;
const PULL_EXPIRED = 408;

export interface PullerOwner {
  /** `hasSlot`: one was set aside for it. */
  take(job: Job, hasSlot: boolean): void;
  /** Slots that were set aside for a fetch, and that it did not fill. */
  giveBack(count: number): void;
  /** The puller can be pulled from again. */
  wake(): void;
}

interface Pull {
  left: number;
  readonly reserving: boolean;
  readonly watchdog: NodeJS.Timeout;
}

/**
 * One worker's pulls from one queue, one at a time. It speaks the pull protocol itself, because the client's
 * consumers prefetch by a buffer each and cannot share one allowance.
 */
export class Puller {
  readonly queue: Queue;
  /** When the queue was last known to be in use, on the clock of `performance.now()`. */
  usedAt: number = performance.now();
  readonly #stream: WorkStream;
  readonly #owner: PullerOwner;
  readonly #pullSubject: string;
  readonly #pulling = new InFlight();
  #inbox: NatsSubscription | undefined;
  #incarnation: string | undefined;
  #consumerCreated: string | undefined;
  #pull: Pull | undefined;
  #backlog = 0;
  #seenAt = -Infinity;
  #problem: string | undefined;
  #reopenTimer: NodeJS.Timeout | undefined;
  #closed = false;

  constructor(stream: WorkStream, queue: Queue, owner: PullerOwner) {
    this.#stream = stream;
    this.queue = queue;
    this.#owner = owner;
    this.#pullSubject = `$JS.API.CONSUMER.MSG.NEXT.${WORK_STREAM.name}.${consumerName(queue)}`;
  }

  get available(): boolean {
    return this.#inbox !== undefined && this.#pull === undefined;
  }

  get problem(): string | undefined {
    return this.#problem;
  }

  /** How many messages are worth asking for. One, if the queue has not been looked at lately. */
  demand(now: number): number {
    return Math.max(this.#backlog, now - this.#seenAt > EMPTY_FOR_MS ? 1 : 0);
  }

  /** Never rejects: it tries again by itself. */
  async open(): Promise<void> {
    const { keeper, link } = this.#stream;
    try {
      const created = await this.#stream.prepare(this.queue);
      if (this.#closed) return;
      // Everyone sees a new stream for themselves, but only its workers see that a consumer was deleted.
      const remade = created !== this.#consumerCreated && this.#incarnation === keeper.incarnation;
      if (remade) link.send(subjects.workLost);
      this.#consumerCreated = created;
      const incarnation = keeper.incarnation;
      const inbox = link.subscribe(link.createInbox(), (message) =>
        this.#receive(message, inbox, incarnation),
      );
      this.#inbox = inbox;
      this.#incarnation = incarnation;
      this.#problem = undefined;
      this.#owner.wake();
    } catch (error) {
      if (this.#closed) return;
      const problem = `The queue ${consumerName(this.queue)} cannot be consumed (${reasonOf(error)}).`;
      if (link.up && !keeper.problem() && problem !== this.#problem) link.logger.warn({}, problem);
      this.#problem = problem;
      this.#reopenLater();
    }
  }

  /** Takes up to `count` messages that wait now. The caller has set slots aside for them. */
  fetch(count: number): void {
    if (this.review()) this.#send({ batch: count, no_wait: true }, true);
    else this.#owner.giveBack(count);
  }

  /** Waits for one message, without a slot set aside. */
  watch(): void {
    if (this.review()) this.#send({ batch: 1, expires: nanos(WATCH_MS) }, false);
  }

  /** Starts over if the connection or the stream was lost, and any pull with it. Says whether all is well. */
  review(): boolean {
    const { keeper, link } = this.#stream;
    const intact = link.up && keeper.incarnation === this.#incarnation;
    if (!intact) this.#recover();
    return intact;
  }

  /** Resolves when no more messages can arrive. */
  settled(): Promise<void> {
    return this.#pulling.idle();
  }

  close(): void {
    this.#closed = true;
    clearTimeout(this.#reopenTimer);
    this.#inbox?.unsubscribe();
    this.#inbox = undefined;
    this.#endPull();
  }

  #send(request: { batch: number; no_wait?: true; expires?: number }, reserving: boolean): void {
    const watchdog = setTimeout(() => this.#recover(), SILENCE_MS);
    this.#pull = { left: request.batch, reserving, watchdog };
    this.#pulling.begin();
    this.#stream.link.send(this.#pullSubject, JSON.stringify(request), { reply: this.#inbox?.getSubject() });
  }

  #receive(message: Msg, inbox: NatsSubscription, incarnation: string | undefined): void {
    const current = inbox === this.#inbox;
    const status = message.headers?.code ?? 0;
    if (status === 0) {
      const job = new Job(this.#stream, this.queue, message, incarnation);
      const hasSlot = current && this.#pull?.reserving === true;
      if (current) this.#count(job);
      this.#owner.take(job, hasSlot);
    } else if (current && (status === NO_MESSAGES || status === PULL_EXPIRED)) {
      this.#observe(0);
      this.#endPull();
    } else if (current) {
      this.#recover();
    }
  }

  #count(job: Job): void {
    this.#observe(job.backlog);
    this.usedAt = this.#seenAt;
    if (!this.#pull) return;
    this.#pull.left -= 1;
    if (this.#pull.left === 0) this.#endPull();
  }

  #observe(backlog: number): void {
    this.#backlog = backlog;
    this.#seenAt = performance.now();
  }

  #endPull(): void {
    if (!this.#pull) return;
    clearTimeout(this.#pull.watchdog);
    if (this.#pull.reserving) this.#owner.giveBack(this.#pull.left);
    this.#pull = undefined;
    this.#pulling.end();
    this.#owner.wake();
  }

  /** Starts over with a new inbox, so that a late answer to the old pull is not taken for the next one's. */
  #recover(): void {
    const inbox = this.#inbox;
    if (!inbox) return;
    this.#inbox = undefined;
    void this.#stream.link.drain(inbox);
    this.#endPull();
    this.#reopenLater();
  }

  #reopenLater(): void {
    this.#reopenTimer = setTimeout(() => void this.open(), RECOVERY_PAUSE_MS);
  }
}
