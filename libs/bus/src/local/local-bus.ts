import { randomUUID } from 'node:crypto';
import type { Logger } from '@belay/contracts';
import {
  type Bus,
  BusUnavailableError,
  type ConsumeOptions,
  type Queue,
  type QueueLoad,
  type RequestHandler,
  type RequestOptions,
  type Subscription,
  type WorkHandler,
} from '../bus.ts';
import { LocalRequests } from './local-requests.ts';
import { LocalWork } from './local-work.ts';

export interface LocalBusOptions {
  readonly logger: Logger;
}

interface Listening {
  readonly listener: (data: unknown) => void;
}

const CLOSED = 'The bus is closed.';

class LocalBus implements Bus {
  readonly id: string = randomUUID();
  readonly #logger: Logger;
  readonly #requests: LocalRequests;
  readonly #work: LocalWork;
  readonly #topics = new Map<string, Set<Listening>>();
  #closed = false;

  constructor(logger: Logger) {
    this.#logger = logger;
    this.#requests = new LocalRequests(logger);
    this.#work = new LocalWork(logger);
  }

  request(name: string, data: unknown, options: RequestOptions): Promise<unknown> {
    if (this.#closed) return Promise.reject(new BusUnavailableError(CLOSED));
    return this.#requests.request(name, data, options.timeoutMs);
  }

  async serve(name: string, handler: RequestHandler): Promise<Subscription> {
    this.#assertOpen();
    return this.#requests.serve(name, handler);
  }

  async enqueue(queue: Queue, id: string, data: unknown): Promise<void> {
    this.#assertOpen();
    this.#work.enqueue(queue, id, data);
  }

  async queueLoads(): Promise<QueueLoad[]> {
    return this.#work.loads();
  }

  async consume(options: ConsumeOptions, handler: WorkHandler): Promise<Subscription> {
    this.#assertOpen();
    return this.#work.consume(options, handler);
  }

  broadcast(topic: string, data: unknown): void {
    const listenings = this.#topics.get(topic);
    if (!listenings || this.#closed) return;
    const audience = [...listenings];
    queueMicrotask(() => {
      for (const listening of audience) {
        try {
          if (listenings.has(listening)) listening.listener(data);
        } catch (error) {
          this.#logger.error({ err: error, topic }, 'A listener failed.');
        }
      }
    });
  }

  listen(topic: string, listener: (data: unknown) => void): Subscription {
    const listening: Listening = { listener };
    const listenings = this.#topics.get(topic) ?? new Set();
    this.#topics.set(topic, listenings.add(listening));
    return {
      stop: async (): Promise<void> => {
        if (listenings.delete(listening) && listenings.size === 0) this.#topics.delete(topic);
      },
    };
  }

  onReset(): void {
    // This bus loses its work only together with its listeners.
  }

  problem(): string | undefined {
    return this.#closed ? CLOSED : undefined;
  }

  async close(): Promise<void> {
    this.#closed = true;
    this.#requests.close();
    this.#work.close();
  }

  #assertOpen(): void {
    if (this.#closed) throw new BusUnavailableError(CLOSED);
  }
}

/** The bus of the embedded runtime. Values pass by reference, and no handler runs inside its sender's call. */
export function createLocalBus({ logger }: LocalBusOptions): Bus {
  return new LocalBus(logger);
}
