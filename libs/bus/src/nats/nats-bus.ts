import { randomUUID } from 'node:crypto';
import { jetstreamManager } from '@nats-io/jetstream';
import type {
  Bus,
  ConsumeOptions,
  EnqueueOptions,
  Queue,
  QueueLoad,
  RequestHandler,
  RequestOptions,
  Subscription,
  WorkHandler,
} from '../bus.ts';
import { decode, encode } from './codec.ts';
import { Link } from './link.ts';
import type { NatsBusOptions } from './options.ts';
import { Chunker } from './chunks.ts';
import { Requester } from './requester.ts';
import { Responder } from './responder.ts';
import { connectPatiently } from './start-up.ts';
import { StreamKeeper } from './stream-keeper.ts';
import { replicated, setUpStream, WORK_STREAM } from './streams.ts';
import { subjects } from './subjects.ts';
import { WorkStream } from './work-stream.ts';
import { Worker } from './worker.ts';

class NatsBus implements Bus {
  readonly id: string = randomUUID();
  readonly #link: Link;
  readonly #work: WorkStream;
  readonly #requester: Requester;
  readonly #responder: Responder;
  readonly #workers = new Set<Worker>();

  constructor(link: Link, work: WorkStream) {
    const chunker = new Chunker(link);
    this.#link = link;
    this.#work = work;
    this.#requester = new Requester(link, chunker);
    this.#responder = new Responder(link, chunker, this.id);
    const review = (): void => this.#workers.forEach((worker) => worker.review());
    link.onChange(review);
    work.keeper.onReset(review);
  }

  request(name: string, data: unknown, options: RequestOptions): Promise<unknown> {
    return this.#requester.request(name, data, options);
  }

  serve(name: string, handler: RequestHandler): Promise<Subscription> {
    return this.#responder.serve(name, handler);
  }

  enqueue(queue: Queue, id: string, data: unknown, options?: EnqueueOptions): Promise<void> {
    return this.#work.enqueue(queue, id, data, options);
  }

  queueLoads(): Promise<QueueLoad[]> {
    return this.#work.loads();
  }

  async consume(options: ConsumeOptions, handler: WorkHandler): Promise<Subscription> {
    this.#link.assertOpen();
    const worker = new Worker(this.#work, options, handler);
    this.#workers.add(worker);
    await worker.start();
    return {
      stop: async (): Promise<void> => {
        await worker.stop();
        this.#workers.delete(worker);
      },
    };
  }

  broadcast(topic: string, data: unknown): void {
    try {
      this.#link.send(subjects.signal(topic), encode(data));
    } catch (error) {
      this.#link.logger.warn({ err: error, topic }, 'Dropped a broadcast.');
    }
  }

  listen(topic: string, listener: (data: unknown) => void): Subscription {
    if (this.#link.closed) return { stop: () => Promise.resolve() };
    const subscription = this.#link.subscribe(subjects.signal(topic), ({ data }) => listener(decode(data)));
    return { stop: async (): Promise<void> => subscription.unsubscribe() };
  }

  onReset(listener: () => void): void {
    this.#work.keeper.onReset(listener);
  }

  problem(): string | undefined {
    const problem = this.#link.problem() ?? this.#work.keeper.problem();
    return problem ?? [...this.#workers].map((worker) => worker.problem()).find(Boolean);
  }

  async close(): Promise<void> {
    this.#work.keeper.stop();
    for (const worker of this.#workers) worker.abandon();
    await this.#link.close();
  }
}

export async function openNatsBus(options: NatsBusOptions): Promise<Bus> {
  const { logger, replicas, ackWaitMs } = options;
  const chosen = replicated(replicas);
  const inboxPrefix = options.privateInboxes ? subjects.privateInboxes : subjects.inboxes;
  return connectPatiently({ ...options, inboxPrefix }, async (connection, where) => {
    const manager = await jetstreamManager(connection, { checkAPI: false });
    const { created } = await setUpStream(manager, WORK_STREAM, chosen);
    const link = new Link(connection, where, logger, inboxPrefix);
    const keeper = new StreamKeeper(link, manager, { ...WORK_STREAM, ...chosen }, created);
    return new NatsBus(link, new WorkStream(link, manager, keeper, ackWaitMs));
  });
}
