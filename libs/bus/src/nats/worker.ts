import type { ConsumeOptions, Queue, WorkHandler } from '../bus.ts';
import { InFlight } from '../in-flight.ts';
import { retryDelayMs } from '../work-policy.ts';
import { parse } from './codec.ts';
import type { Job } from './job.ts';
import { Lane } from './lane.ts';
import { followQueues } from './pool-discovery.ts';
import { consumerName } from './subjects.ts';
import type { WorkStream } from './work-stream.ts';

/** Leaves some of a burst to other workers. */
const MAX_BATCH = 64;
/** How long a job may wait for a slot before it goes back to the queue. */
const HOLD_MS = 200;
// Frequent even with a long ack wait of our own, since another worker may have shortened the shared one.
const LONGEST_HEARTBEAT_MS = 2_000;

/**
 * Shares one allowance of slots among several queues.
 *
 * Queues with a backlog are fetched from in turn, into slots set aside for that one round trip. If slots are
 * left, each empty queue is watched for one message, with none set aside, so that idle queues cost busy ones
 * nothing. A watch may thus bring a job after the last slot was taken: it waits briefly, then goes back.
 */
export class Worker {
  readonly #stream: WorkStream;
  readonly #options: ConsumeOptions;
  readonly #handler: WorkHandler;
  /** The least recently fetched from comes first. */
  readonly #lanes = new Map<string, Lane>();
  readonly #running = new Map<string, Job>();
  readonly #held = new Map<Job, NodeJS.Timeout>();
  readonly #handlers = new InFlight();
  readonly #heartbeat: NodeJS.Timeout;
  #stopDiscovery: (() => void) | undefined;
  #refillScheduled = false;
  #stopping = false;

  constructor(stream: WorkStream, options: ConsumeOptions, handler: WorkHandler) {
    this.#stream = stream;
    this.#options = options;
    this.#handler = handler;
    const beat = (): void => this.#running.forEach((job) => job.working());
    this.#heartbeat = setInterval(beat, Math.min(stream.ackWaitMs / 4, LONGEST_HEARTBEAT_MS));
  }

  async start(): Promise<void> {
    const { kinds, pools } = this.#options;
    if (pools === 'all') {
      const discovery = followQueues(this.#stream, (queue) => this.#addLane(queue));
      this.#stopDiscovery = discovery.stop;
      await discovery.started;
    } else {
      await Promise.all(kinds.flatMap((kind) => pools.map((pool) => this.#addLane({ kind, pool }))));
    }
  }

  problem(): string | undefined {
    return [...this.#lanes.values()].find((lane) => lane.problem)?.problem;
  }

  review(): void {
    for (const lane of this.#lanes.values()) lane.review();
  }

  async stop(): Promise<void> {
    this.#stopTaking();
    await Promise.all([...this.#lanes.values()].map((lane) => lane.settled()));
    await this.#handlers.idle();
    this.abandon();
    await this.#stream.link.flush();
  }

  /** Falls silent at once. What is still running is handed on after the ack wait. */
  abandon(): void {
    this.#stopTaking();
    clearInterval(this.#heartbeat);
    for (const lane of this.#lanes.values()) lane.close();
  }

  #stopTaking(): void {
    this.#stopping = true;
    this.#stopDiscovery?.();
    for (const job of this.#held.keys()) this.#handBack(job);
  }

  async #addLane(queue: Queue): Promise<void> {
    const name = consumerName(queue);
    if (this.#stopping || this.#lanes.has(name) || !this.#options.kinds.includes(queue.kind)) return;
    const lane = new Lane(this.#stream, queue, {
      take: (job) => this.#take(job),
      wake: () => this.#scheduleRefill(),
    });
    this.#lanes.set(name, lane);
    await lane.open();
  }

  // Slots that come free in the same turn of the event loop share one pull.
  #scheduleRefill(): void {
    if (this.#refillScheduled) return;
    this.#refillScheduled = true;
    setImmediate(() => {
      this.#refillScheduled = false;
      if (!this.#stopping) this.#refill();
    });
  }

  #refill(): void {
    const now = performance.now();
    let free = this.#options.concurrency - this.#running.size - this.#held.size;
    for (const lane of this.#lanes.values()) free -= lane.reserved;
    const wanting = [...this.#lanes].filter(([, lane]) => lane.available && lane.demand(now) > 0);
    for (const [index, [name, lane]] of wanting.entries()) {
      if (free <= 0) return;
      const share = Math.ceil(free / (wanting.length - index));
      lane.fetch(Math.min(share, lane.demand(now), MAX_BATCH));
      free -= lane.reserved;
      this.#lanes.delete(name);
      this.#lanes.set(name, lane);
    }
    if (free <= 0) return;
    for (const lane of this.#lanes.values()) if (lane.available) lane.watch();
  }

  #take(job: Job): void {
    // This process was only silent for a while. Starting again would repeat a model call, and count as a crash.
    if (this.#running.has(job.id) || [...this.#held.keys()].some(({ id }) => id === job.id)) return;
    if (this.#stopping) job.handBack();
    else if (this.#running.size < this.#options.concurrency) void this.#run(job);
    else this.#hold(job);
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

  async #run(job: Job): Promise<void> {
    this.#running.set(job.id, job);
    this.#handlers.begin();
    await this.#handle(job);
    this.#running.delete(job.id);
    const [next] = this.#held.keys();
    if (next) {
      this.#unhold(next);
      void this.#run(next);
    }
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
      await this.#handler(job.queue.kind, { data, count });
      job.done();
    } catch (error) {
      logger.warn({ err: error, subject, count }, 'A work handler failed; the work will be delivered again.');
      job.retryAfter(retryDelayMs(count));
    }
  }
}
