import type { Logger } from '@belay/contracts';
import {
  BusUnavailableError,
  type ConsumeOptions,
  type Queue,
  type QueueLoad,
  type Subscription,
  takesFrom,
  type WorkHandler,
} from '../bus.ts';
import { InFlight } from '../in-flight.ts';
import { sumByPool } from '../queue-loads.ts';
import { Slots } from '../slots.ts';
import { MAX_QUEUED_WORK, retryDelayMs } from '../work-policy.ts';
import { Fifo } from './fifo.ts';

interface Job {
  readonly id: string;
  readonly data: unknown;
  readonly queuedAt: number;
  count: number;
}

interface QueueState {
  readonly queue: Queue;
  readonly key: string;
  readonly waiting: Fifo<Job>;
  /** Of jobs that wait, run, or rest before a retry. */
  readonly ids: Set<string>;
  inHand: number;
}

interface Worker extends ConsumeOptions {
  readonly handler: WorkHandler;
  readonly running: InFlight;
  readonly slots: Slots;
}

/** Work queues within one process. */
export class LocalWork {
  readonly #logger: Logger;
  readonly #queues = new Map<string, QueueState>();
  /** Queues with waiting jobs, the least recently served first. */
  readonly #ready = new Set<QueueState>();
  readonly #workers = new Set<Worker>();
  readonly #retries = new Set<NodeJS.Timeout>();
  #jobCount = 0;
  #dispatchScheduled = false;
  #closed = false;

  constructor(logger: Logger) {
    this.#logger = logger;
  }

  enqueue({ kind, pool, share }: Queue, id: string, data: unknown): void {
    const key = `${kind} ${pool} ${share?.agent ?? ''} ${share?.tool ?? ''}`;
    const state = this.#queues.get(key) ?? {
      key,
      queue: { kind, pool, share },
      waiting: new Fifo<Job>(),
      ids: new Set(),
      inHand: 0,
    };
    if (state.ids.has(id)) return;
    if (this.#jobCount >= MAX_QUEUED_WORK) throw new BusUnavailableError('The work queue is full.');
    this.#queues.set(key, state);
    this.#jobCount += 1;
    state.ids.add(id);
    this.#offer(state, { id, data, queuedAt: performance.now(), count: 0 });
  }

  consume(options: ConsumeOptions, handler: WorkHandler): Subscription {
    const slots = new Slots(options.concurrency, () => this.#scheduleDispatch());
    const worker: Worker = { ...options, handler, running: new InFlight(), slots };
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
    const loads = [...this.#queues.values()].map(({ queue, ids, inHand, waiting }) => ({
      ...queue,
      waiting: ids.size - inHand,
      inHand,
      oldestMs: now - (waiting.first?.queuedAt ?? now),
    }));
    return sumByPool(loads);
  }

  close(): void {
    this.#closed = true;
    this.#workers.clear();
    for (const timer of this.#retries) clearTimeout(timer);
  }

  #offer(state: QueueState, job: Job): void {
    state.waiting.push(job);
    this.#ready.add(state);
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

  #dispatch(): void {
    for (let turn = this.#nextTurn(); turn; turn = this.#nextTurn()) {
      const { worker, state } = turn;
      const job = state.waiting.shift();
      this.#ready.delete(state);
      if (!state.waiting.empty) this.#ready.add(state);
      if (job) void this.#run(worker, state, job);
    }
  }

  /** The least busy worker that can start something, and the queue whose turn it is there. */
  #nextTurn(): { worker: Worker; state: QueueState } | undefined {
    if (this.#ready.size === 0) return undefined;
    let turn: { worker: Worker; state: QueueState } | undefined;
    for (const worker of this.#workers) {
      if (turn && turn.worker.slots.inUse <= worker.slots.inUse) continue;
      const state = worker.slots.next([...this.#ready].filter(({ queue }) => takesFrom(worker, queue)));
      if (state) turn = { worker, state };
    }
    return turn;
  }

  async #run(worker: Worker, state: QueueState, job: Job): Promise<void> {
    const { queue } = state;
    worker.running.begin();
    worker.slots.take(queue);
    state.inHand += 1;
    job.count += 1;
    try {
      await worker.handler(queue.kind, { data: job.data, count: job.count }, worker.slots.slotFor(queue));
      this.#jobCount -= 1;
      state.ids.delete(job.id);
      if (state.ids.size === 0) this.#queues.delete(state.key);
    } catch (error) {
      const fields = { err: error, kind: queue.kind, pool: queue.pool, id: job.id, count: job.count };
      this.#logger.warn(fields, 'A work handler failed; the work will be delivered again.');
      this.#retryLater(state, job);
    }
    state.inHand -= 1;
    worker.slots.release(queue);
    worker.running.end();
    this.#scheduleDispatch();
  }

  #retryLater(state: QueueState, job: Job): void {
    if (this.#closed) return;
    const timer = setTimeout(() => {
      this.#retries.delete(timer);
      this.#offer(state, job);
    }, retryDelayMs(job.count));
    this.#retries.add(timer);
  }
}
