import type { Logger } from '@belay/contracts';
import {
  BusUnavailableError,
  type ConsumeOptions,
  type Queue,
  type QueueLoad,
  type Subscription,
  type WorkHandler,
} from '../bus.ts';
import { InFlight } from '../in-flight.ts';
import { MAX_QUEUED_WORK, retryDelayMs } from '../work-policy.ts';
import { Fifo } from './fifo.ts';

interface Job {
  readonly id: string;
  readonly data: unknown;
  readonly queuedAt: number;
  count: number;
}

interface Lane extends Queue {
  readonly key: string;
  readonly waiting: Fifo<Job>;
  /** Of jobs that wait, run, or rest before a retry. */
  readonly ids: Set<string>;
  inHand: number;
}

interface Worker extends ConsumeOptions {
  readonly handler: WorkHandler;
  readonly running: InFlight;
}

/** Work queues within one process. */
export class LocalWork {
  readonly #logger: Logger;
  readonly #lanes = new Map<string, Lane>();
  /** Lanes with waiting jobs, the least recently served first. */
  readonly #ready = new Set<Lane>();
  readonly #workers = new Set<Worker>();
  readonly #retries = new Set<NodeJS.Timeout>();
  #jobCount = 0;
  #dispatchScheduled = false;
  #closed = false;

  constructor(logger: Logger) {
    this.#logger = logger;
  }

  enqueue({ kind, pool }: Queue, id: string, data: unknown): void {
    const key = `${kind}.${pool}`;
    const lane = this.#lanes.get(key) ?? {
      key,
      kind,
      pool,
      waiting: new Fifo<Job>(),
      ids: new Set(),
      inHand: 0,
    };
    if (lane.ids.has(id)) return;
    if (this.#jobCount >= MAX_QUEUED_WORK) throw new BusUnavailableError('The work queue is full.');
    this.#lanes.set(key, lane);
    this.#jobCount += 1;
    lane.ids.add(id);
    this.#offer(lane, { id, data, queuedAt: performance.now(), count: 0 });
  }

  consume(options: ConsumeOptions, handler: WorkHandler): Subscription {
    const worker: Worker = { ...options, handler, running: new InFlight() };
    this.#workers.add(worker);
    this.#scheduleDispatch();
    return {
      stop: (): Promise<void> => {
        this.#workers.delete(worker);
        return worker.running.idle();
      },
    };
  }

  loads(): QueueLoad[] {
    const now = performance.now();
    return [...this.#lanes.values()].map(({ kind, pool, ids, inHand, waiting }) => {
      return {
        kind,
        pool,
        waiting: ids.size - inHand,
        inHand,
        oldestMs: now - (waiting.first?.queuedAt ?? now),
      };
    });
  }

  close(): void {
    this.#closed = true;
    this.#workers.clear();
    for (const timer of this.#retries) clearTimeout(timer);
  }

  #offer(lane: Lane, job: Job): void {
    lane.waiting.push(job);
    this.#ready.add(lane);
    this.#scheduleDispatch();
  }

  // Not a microtask: work that queues more work would never let I/O through.
  #scheduleDispatch(): void {
    if (this.#dispatchScheduled || this.#ready.size === 0) return;
    this.#dispatchScheduled = true;
    setImmediate(() => {
      this.#dispatchScheduled = false;
      this.#dispatch();
    });
  }

  /** A lane that is added again comes round again, so lanes take turns until the slots or jobs run out. */
  #dispatch(): void {
    for (const lane of this.#ready) {
      const worker = this.#leastBusyWorker(lane);
      const job = worker && lane.waiting.shift();
      if (!worker || !job) continue;
      this.#ready.delete(lane);
      if (!lane.waiting.empty) this.#ready.add(lane);
      void this.#run(worker, lane, job);
    }
  }

  #leastBusyWorker({ kind, pool }: Queue): Worker | undefined {
    let best: Worker | undefined;
    for (const worker of this.#workers) {
      if (worker.running.count >= worker.concurrency || !worker.kinds.includes(kind)) continue;
      if (worker.pools !== 'all' && !worker.pools.includes(pool)) continue;
      if (!best || worker.running.count < best.running.count) best = worker;
    }
    return best;
  }

  async #run(worker: Worker, lane: Lane, job: Job): Promise<void> {
    worker.running.begin();
    lane.inHand += 1;
    job.count += 1;
    try {
      await worker.handler(lane.kind, { data: job.data, count: job.count });
      this.#jobCount -= 1;
      lane.ids.delete(job.id);
      if (lane.ids.size === 0) this.#lanes.delete(lane.key);
    } catch (error) {
      const fields = { err: error, kind: lane.kind, pool: lane.pool, id: job.id, count: job.count };
      this.#logger.warn(fields, 'A work handler failed; the work will be delivered again.');
      this.#retryLater(lane, job);
    }
    lane.inHand -= 1;
    worker.running.end();
    this.#scheduleDispatch();
  }

  #retryLater(lane: Lane, job: Job): void {
    if (this.#closed) return;
    const timer = setTimeout(() => {
      this.#retries.delete(timer);
      this.#offer(lane, job);
    }, retryDelayMs(job.count));
    this.#retries.add(timer);
  }
}
