/** Nobody answered in time, or the bus is down. The message may still have been handled. */
export class BusUnavailableError extends Error {
  override readonly name: string = 'BusUnavailableError';
}

export interface Subscription {
  /** Takes no more messages, and resolves once those being handled are done. */
  stop(): Promise<void>;
}

/** Whose work it is. A worker shares its slots fairly between agents, and between tools. */
export interface Share {
  readonly agent: string;
  readonly tool?: string | undefined;
}

/** One kind of work for one pool of workers. Both are single subject tokens. Each share has a queue of its own. */
export interface Queue {
  readonly kind: string;
  readonly pool: string;
  readonly share?: Share | undefined;
}

/** Over all the shares of a kind and pool. */
export interface QueueLoad extends Omit<Queue, 'share'> {
  readonly waiting: number;
  readonly inHand: number;
  /** How long the oldest work that waits has been queued. */
  readonly oldestMs: number;
}

export interface Delivery {
  readonly data: unknown;
  /** From 1. Above that, an earlier handler threw or went silent, or a full or stopping worker handed it back. */
  readonly count: number;
}

/** The part of its worker's `concurrency` that a handler holds. */
export interface Slot {
  /** Lets other work use the slot until `wait` settles, and resolves once the handler has one again. */
  vacateDuring(wait: Promise<unknown>): Promise<void>;
}

export interface ConsumeOptions {
  /** Kinds that share one allowance of `concurrency`. */
  readonly kinds: readonly string[];
  readonly pools: readonly string[] | 'all';
  readonly concurrency: number;
}

export interface EnqueueOptions {
  /** False saves the bus's answer, so a refusal may go unnoticed. For work that is announced again if it is lost. */
  readonly confirm?: boolean;
  /**
   * The same work with more in it, to save its worker a request. It is sent instead if it is still small, but not by a
   * bus on which a request costs next to nothing.
   */
  readonly fuller?: unknown;
}

export interface RequestOptions {
  readonly timeoutMs: number;
  /** The `id` of the bus whose server should answer. Any other does if that one is gone. */
  readonly prefer?: string;
}

export function takesFrom({ kinds, pools }: ConsumeOptions, { kind, pool }: Queue): boolean {
  return kinds.includes(kind) && (pools === 'all' || pools.includes(pool));
}

export type RequestHandler = (data: unknown) => Promise<unknown>;
export type WorkHandler = (kind: string, delivery: Delivery, slot: Slot) => Promise<void>;

/** How services reach each other. Messages are JSON values, which nobody changes after sending or receiving. */
export interface Bus {
  /** Names this connection among all others. */
  readonly id: string;

  /** Asks one server of `name`. Request and reply may each be as large as `LIMITS.messageBytes`. */
  request(name: string, data: unknown, options: RequestOptions): Promise<unknown>;
  /** A handler that throws fails its request with `BusUnavailableError`. */
  serve(name: string, handler: RequestHandler): Promise<Subscription>;

  /**
   * Queues a small message for one worker. While work with this `id` (a subject token) is in this queue or being
   * handled, this does nothing; afterwards it queues it anew. So announcing twice is always safe.
   */
  enqueue(queue: Queue, id: string, data: unknown, options?: EnqueueOptions): Promise<void>;
  /**
   * Work is done when its handler resolves. It is handed on if the handler throws or its process goes silent,
   * and never merely because the handler is slow.
   */
  consume(options: ConsumeOptions, handler: WorkHandler): Promise<Subscription>;

  /** A queue that holds nothing may be left out. */
  queueLoads(): Promise<QueueLoad[]>;

  /** Tells everyone who listens now. May be lost, so it only ever saves a wait. */
  broadcast(topic: string, data: unknown): void;
  listen(topic: string, listener: (data: unknown) => void): Subscription;

  /** Calls `listener` whenever queued work may have been lost, once the bus works again. */
  onReset(listener: () => void): void;
  /** Why the bus cannot be used now, or undefined if it can. */
  problem(): string | undefined;
  /** Does not wait for running handlers: stop their subscriptions first. */
  close(): Promise<void>;
}
