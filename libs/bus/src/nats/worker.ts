import { type ConsumeOptions, type Queue, takesFrom, type WorkHandler } from '../bus.ts';
import { InFlight } from '../in-flight.ts';
import { Slots } from '../slots.ts';
import { retryDelayMs } from '../work-policy.ts';
import { parse } from './codec.ts';
import type { Job } from './job.ts';
import { Puller } from './puller.ts';
import { type Discovery, followQueues } from './pool-discovery.ts';
import { consumerName } from './subjects.ts';
import { REMEMBER_QUEUE_MS, type WorkStream } from './work-stream.ts';

/** Leaves some of a burst to other workers. */
const MAX_BATCH = 64;
/** How long a job may wait for a slot before it goes back to the queue. */
const HOLD_MS = 200;
// Frequent even with a long ack wait of our own, since another worker may have shortened the shared one.
const LONGEST_HEARTBEAT_MS = 2_000;
/** A share's queue is no longer watched after this. Its next sender says that it is in use again. */
const UNUSED_QUEUE_MS = 2 * REMEMBER_QUEUE_MS;

/**
 * Shares one allowance of slots among several queues.
 *
 * Queues with a backlog are fetched from as `Slots` says, into slots set aside for that one round trip. If slots are
 * left, each empty queue is watched for one message, with none set aside, so that idle queues cost busy ones
 * nothing. A watch may thus bring a job after its last slot was taken: it waits briefly, then goes back.
 */
export class Worker {
  readonly #stream: WorkStream;
  readonly #options: ConsumeOptions;
  readonly #handler: WorkHandler;
  /** The least recently fetched from comes first. */
  readonly #pullers = new Map<string, Puller>();
  readonly #running = new Map<string, Job>();
  readonly #held = new Map<Job, NodeJS.Timeout>();
  readonly #handlers = new InFlight();
  readonly #opening = new InFlight();
  readonly #heartbeat: NodeJS.Timeout;
  readonly #slots: Slots;
  readonly #discovery: Discovery;
  #refillScheduled = false;
  #started = false;
  #stopping = false;

  constructor(stream: WorkStream, options: ConsumeOptions, handler: WorkHandler) {
    this.#stream = stream;
    this.#options = options;
    this.#handler = handler;
    this.#slots = new Slots(options.concurrency, () => this.#scheduleRefill());
    this.#discovery = followQueues(stream, (queue) => this.#addPuller(queue));
    const beat = (): void => this.#running.forEach((job) => job.working());
    this.#heartbeat = setInterval(beat, Math.min(stream.ackWaitMs / 4, LONGEST_HEARTBEAT_MS));
  }

  /** Takes nothing until it knows every queue, or the first one to open would get the others' slots. */
  async start(): Promise<void> {
    const { kinds, pools } = this.#options;
    const named = pools === 'all' ? [] : kinds.flatMap((kind) => pools.map((pool) => ({ kind, pool })));
    await Promise.all([...named.map((queue) => this.#addPuller(queue)), this.#discovery.listAll()]);
    await this.#opening.idle();
    this.#started = true;
    this.#scheduleRefill();
  }

  problem(): string | undefined {
    return [...this.#pullers.values()].find((puller) => puller.problem)?.problem;
  }

  review(): void {
    for (const puller of this.#pullers.values()) puller.review();
    void this.#discovery.listAll();
  }

  async stop(): Promise<void> {
    this.#stopTaking();
    await Promise.all([...this.#pullers.values()].map((puller) => puller.settled()));
    await this.#handlers.idle();
    this.abandon();
    await this.#stream.link.flush();
  }

  /** Falls silent at once. What is still running is handed on after the ack wait. */
  abandon(): void {
    this.#stopTaking();
    clearInterval(this.#heartbeat);
    for (const puller of this.#pullers.values()) puller.close();
  }

  #stopTaking(): void {
    this.#stopping = true;
    this.#discovery.stop();
    for (const job of this.#held.keys()) this.#handBack(job);
  }

  async #addPuller(queue: Queue): Promise<void> {
    if (this.#stopping || !takesFrom(this.#options, queue)) return;
    const name = consumerName(queue);
    const known = this.#pullers.get(name);
    if (known) {
      known.usedAt = performance.now();
      return;
    }
    const puller = new Puller(this.#stream, queue, {
      take: (job, hasSlot) => this.#take(job, hasSlot),
      giveBack: (count) => this.#slots.release(queue, count),
      wake: () => this.#scheduleRefill(),
    });
    this.#pullers.set(name, puller);
    this.#opening.begin();
    await puller.open();
    this.#opening.end();
  }

  // Slots that come free in the same turn of the event loop share one pull.
  #scheduleRefill(): void {
    if (this.#refillScheduled) return;
    this.#refillScheduled = true;
    setImmediate(() => {
      this.#refillScheduled = false;
      if (this.#started && !this.#stopping) this.#refill();
    });
  }

  #refill(): void {
    for (const job of this.#held.keys()) {
      if (!this.#slots.admits(job.queue)) continue;
      this.#unhold(job);
      this.#slots.take(job.queue);
      void this.#run(job);
    }
    const now = performance.now();
    this.#fetchBacklogs(now);
    for (const [name, puller] of this.#pullers) {
      if (!puller.available || !this.#slots.admits(puller.queue)) continue;
      if (puller.queue.share && now - puller.usedAt > UNUSED_QUEUE_MS) {
        puller.close();
        this.#pullers.delete(name);
      } else puller.watch();
    }
  }

  /** Deals out the free slots one by one, and then asks each queue for as many messages as it was dealt. */
  #fetchBacklogs(now: number): void {
    const wanting = new Set([...this.#pullers.values()].filter((it) => it.available && it.demand(now) > 0));
    const dealt = new Map<Puller, number>();
    for (let puller = this.#slots.next(wanting); puller; puller = this.#slots.next(wanting)) {
      const count = (dealt.get(puller) ?? 0) + 1;
      dealt.set(puller, count);
      this.#slots.take(puller.queue);
      wanting.delete(puller);
      if (count < Math.min(puller.demand(now), MAX_BATCH)) wanting.add(puller);
    }
    for (const [puller, count] of dealt) {
      puller.fetch(count);
      const name = consumerName(puller.queue);
      this.#pullers.delete(name);
      this.#pullers.set(name, puller);
    }
  }

  #take(job: Job, hasSlot: boolean): void {
    // This process was only silent for a while. Starting again would repeat a model call, and count as a crash.
    const isInHand = this.#running.has(job.id) || [...this.#held.keys()].some(({ id }) => id === job.id);
    if (isInHand || this.#stopping) {
      if (!isInHand) job.handBack();
      if (hasSlot) this.#slots.release(job.queue);
    } else if (hasSlot || this.#slots.admits(job.queue)) {
      if (!hasSlot) this.#slots.take(job.queue);
      void this.#run(job);
    } else this.#hold(job);
  }

  #hold(job: Job): void {
    const holdMs = Math.min(HOLD_MS, this.#stream.ackWaitMs / 4);
    const timer = setTimeout(() => this.#handBack(job), holdMs);
    this.#held.set(job, timer);
  }

  #unhold(job: Job): void {
    clearTimeout(this.#held.get(job));
    this.#held.delete(job);
  }

  #handBack(job: Job): void {
    this.#unhold(job);
    job.handBack();
  }

  /** Its slot has been taken. */
  async #run(job: Job): Promise<void> {
    this.#running.set(job.id, job);
    this.#handlers.begin();
    await this.#handle(job);
    this.#running.delete(job.id);
    this.#slots.release(job.queue);
    this.#handlers.end();
    this.#scheduleRefill();
  }

  async #handle(job: Job): Promise<void> {
    const { logger } = this.#stream.link;
    const { subject, count } = job;
    let data: unknown;
    try {
      data = parse(job.payload);
    } catch {
      logger.error({ subject }, 'Discarded a work message that is not JSON.');
      job.discard();
      return;
    }
    try {
      await this.#handler(job.queue.kind, { data, count }, this.#slots.slotFor(job.queue));
      job.done();
    } catch (error) {
      logger.warn({ err: error, subject, count }, 'A work handler failed; the work will be delivered again.');
      job.retryAfter(retryDelayMs(count));
    }
  }
}
