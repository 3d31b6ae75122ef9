import {
  AckPolicy,
  type ConsumerInfo,
  DeliverPolicy,
  JetStreamApiError,
  type JetStreamManager,
} from '@nats-io/jetstream';
import { nanos } from '@nats-io/transport-node';
import { LRUCache } from 'lru-cache';
import { BusUnavailableError, type EnqueueOptions, type Queue, type QueueLoad } from '../bus.ts';
import { sumByPool } from '../queue-loads.ts';
import { reasonOf } from '../reason.ts';
import { MAX_QUEUED_WORK } from '../work-policy.ts';
import { encode } from './codec.ts';
import type { Link } from './link.ts';
import type { StreamKeeper } from './stream-keeper.ts';
import { ensureConsumer, WORK_STREAM } from './streams.ts';
import { consumerName, queueOfConsumer, subjects } from './subjects.ts';

const MAX_WAITING_WORKERS = 4_096;
const MAX_REMEMBERED_QUEUES = 1_000;
/** A sender tells workers of a queue that it uses at least this often. */
export const REMEMBER_QUEUE_MS = 10_000;
/** NATS then deletes a share's consumer, though not its work. The next announcement makes it again. */
const UNUSED_CONSUMER_MS = 3_600_000;
/** The work stream then has room for more than 10,000 messages of the largest size. */
const FULLER_WORK_BYTES = 8 * 1024;
const STORE_FAILED = 10077;

/** A taken subject and a full stream share one error code, so only the text tells them apart. */
function unlessAlreadyQueued(error: unknown): void {
  const wasNotStored = error instanceof JetStreamApiError && error.code === STORE_FAILED;
  if (!wasNotStored || !/per subject/.test(error.message)) throw error;
}

/** The work stream and its consumers: one for each queue, shared by all workers. */
export class WorkStream {
  readonly link: Link;
  readonly keeper: StreamKeeper;
  readonly ackWaitMs: number;
  readonly #manager: JetStreamManager;
  readonly #advertised = new LRUCache<string, Promise<unknown>>({
    max: MAX_REMEMBERED_QUEUES,
    ttl: REMEMBER_QUEUE_MS,
    // Otherwise each look sets a timer, which wakes an idle process.
    ttlResolution: 0,
  });

  constructor(link: Link, manager: JetStreamManager, keeper: StreamKeeper, ackWaitMs: number) {
    this.link = link;
    this.keeper = keeper;
    this.ackWaitMs = ackWaitMs;
    this.#manager = manager;
    keeper.onReset(() => this.#advertised.clear());
  }

  async enqueue(
    queue: Queue,
    id: string,
    data: unknown,
    { confirm = true, fuller }: EnqueueOptions = {},
  ): Promise<void> {
    this.link.assertUp();
    const subject = subjects.work(queue, id);
    const payload = this.#encodeIfSmall(fuller) ?? encode(data);
    if (payload.length > this.link.maxBodyBytes) {
      throw new RangeError(`Work of ${payload.length} bytes exceeds the max_payload of NATS.`);
    }
    try {
      if (confirm) await this.link.publish(subject, payload).catch(unlessAlreadyQueued);
      else this.link.send(subject, payload);
      await this.#advertise(queue);
    } catch (error) {
      const reason = error instanceof JetStreamApiError ? error.message : 'the work stream did not answer';
      throw new BusUnavailableError(`Could not queue work: ${reason}.`, { cause: error });
    }
  }

  /** Gets a queue's consumer ready for a worker, whose `ackWaitMs` counts. Gives the time it was made. */
  async prepare(queue: Queue): Promise<string> {
    await this.keeper.check();
    const problem = this.link.problem() ?? this.keeper.problem();
    if (problem) throw new BusUnavailableError(problem);
    const { name, config, created } = await this.#ensureConsumer(queue);
    const ackWait = nanos(this.ackWaitMs);
    if (config.ack_wait !== ackWait) {
      await this.#manager.consumers.update(WORK_STREAM.name, name, { ack_wait: ackWait });
    }
    return created;
  }

  /** Queues that have a consumer. Work in a worker's hands counts, since that worker may have died. */
  async queues(which: 'all' | 'with work'): Promise<Queue[]> {
    const found: Queue[] = [];
    try {
      for await (const consumer of this.#manager.consumers.list(WORK_STREAM.name)) {
        if (which === 'with work' && consumer.num_pending + consumer.num_ack_pending === 0) continue;
        const queue = queueOfConsumer(consumer.name);
        if (queue) found.push(queue);
      }
    } catch (error) {
      this.link.logger.debug({ reason: reasonOf(error) }, 'Could not list the work queues.');
    }
    return found;
  }

  async loads(): Promise<QueueLoad[]> {
    this.link.assertUp();
    const loads: QueueLoad[] = [];
    for await (const consumer of this.#manager.consumers.list(WORK_STREAM.name)) {
      const queue = queueOfConsumer(consumer.name);
      if (queue === undefined) continue;
      const { num_pending: waiting, num_ack_pending: inHand, delivered } = consumer;
      const next = { seq: delivered.stream_seq + 1, next_by_subj: subjects.queue(queue) };
      const oldest = waiting > 0 ? await this.#manager.streams.getMessage(WORK_STREAM.name, next) : null;
      loads.push({
        ...queue,
        waiting,
        inHand,
        oldestMs: oldest ? Math.max(0, Date.now() - oldest.time.getTime()) : 0,
      });
    }
    return sumByPool(loads);
  }

  #encodeIfSmall(work: unknown): Uint8Array | undefined {
    if (work === undefined) return undefined;
    const payload = encode(work);
    return payload.length <= Math.min(FULLER_WORK_BYTES, this.link.maxBodyBytes) ? payload : undefined;
  }

  /** Workers pull only from queues in use, so whoever queues work sees to it that they know of this one. */
  #advertise(queue: Queue): Promise<unknown> {
    const name = consumerName(queue);
    const known = this.#advertised.get(name);
    if (known) return known;
    const attempt = this.#ensureConsumer(queue).then(() => this.link.send(subjects.queueInUse, name));
    attempt.catch(() => this.#advertised.delete(name));
    this.#advertised.set(name, attempt);
    return attempt;
  }

  #ensureConsumer(queue: Queue): Promise<ConsumerInfo> {
    return ensureConsumer(this.#manager, WORK_STREAM.name, {
      durable_name: consumerName(queue),
      filter_subject: subjects.queue(queue),
      ack_policy: AckPolicy.Explicit,
      deliver_policy: DeliverPolicy.All,
      ack_wait: nanos(this.ackWaitMs),
      // Both limits are shared by all workers, and their defaults would cap the cluster.
      max_ack_pending: MAX_QUEUED_WORK,
      max_waiting: MAX_WAITING_WORKERS,
      ...(queue.share && { inactive_threshold: nanos(UNUSED_CONSUMER_MS) }),
    });
  }
}
