import { setTimeout as sleep } from 'node:timers/promises';
import {
  AckPolicy,
  type ConsumerConfig,
  type ConsumerInfo,
  type ConsumerMessages,
  DeliverPolicy,
  type JetStreamManager,
  type JsMsg,
  type NextMsgRequest,
  type SeqMsgRequest,
} from '@nats-io/jetstream';
import { millis, type MsgHdrs, nanos } from '@nats-io/transport-node';
import { UserError } from '@belay/contracts';
import type { Subscription } from '../bus.ts';
import type { Incoming, IncomingHandler } from '../public-bus.ts';
import { reasonOf } from '../reason.ts';
import type { Link } from './link.ts';
import { ensureConsumer } from './streams.ts';

// A pull cannot be withdrawn without the risk of dropping a message on its way. The client allows none shorter.
const PULL_MS = 1_000;
const REOPEN_MS = 250;
const RETRY_STEP_MS = 500;
const LONGEST_RETRY_MS = 30_000;

export interface DurableOptions {
  readonly stream: string;
  readonly name: string;
  readonly subject: string;
  readonly concurrency: number;
  readonly ackWaitMs: number;
  readonly config: Partial<ConsumerConfig>;
  /**
   * For a work queue whose handler is safe to repeat. What a dead process had in hand would come again only after
   * `ackWaitMs`, behind later messages; this reads it from the stream first.
   */
  readonly unfinishedFirst?: boolean;
  /** Throws while no message may be taken. */
  readonly check?: () => void;
}

interface Stored {
  readonly subject: string;
  readonly seq: number;
  readonly data: Uint8Array;
}

/** A new stream numbers from 1 again, so the id holds the time at which the message was stored too. */
function incoming({ subject, seq, data }: Stored, storedAtMs: number, headers?: MsgHdrs): Incoming {
  const header = (name: string): string | undefined => headers?.get(name) || undefined;
  return { subject, payload: data, id: `${storedAtMs}-${seq}`, storedAtMs, header };
}

/** Feeds a handler from a JetStream consumer that processes share, and makes the consumer again if it is lost. */
export class DurableConsumer implements Subscription {
  readonly #link: Link;
  readonly #manager: JetStreamManager;
  readonly #options: DurableOptions;
  readonly #handler: IncomingHandler;
  /** By id, each with the way to say that it is still being worked on. */
  readonly #inHand = new Map<string, () => void>();
  readonly #done: Promise<void>;
  /** When the consumer was made. Undefined while it is not known to be the same one. */
  #incarnation: string | undefined;
  #pull: ConsumerMessages | undefined;
  #problem: string | undefined;
  #onFinish: (() => void) | undefined;
  #stopped = false;

  constructor(link: Link, manager: JetStreamManager, options: DurableOptions, handler: IncomingHandler) {
    this.#link = link;
    this.#manager = manager;
    this.#options = options;
    this.#handler = handler;
    this.#done = this.#run();
  }

  problem(): string | undefined {
    return this.#problem;
  }

  /** Gets the consumer ready. Throws a `UserError` if its name is taken by one for other subjects. */
  static async prepare(manager: JetStreamManager, options: DurableOptions): Promise<ConsumerInfo> {
    const { stream, name, subject, ackWaitMs, config } = options;
    const info = await ensureConsumer(manager, stream, {
      durable_name: name,
      filter_subject: subject,
      ack_policy: AckPolicy.Explicit,
      deliver_policy: DeliverPolicy.All,
      ack_wait: nanos(ackWaitMs),
      ...config,
    });
    if (info.config.filter_subject === subject) return info;
    const other = info.config.filter_subject ?? 'every subject';
    throw new UserError(`The consumer ${name} of ${stream} exists already, for ${other} and not ${subject}.`);
  }

  stop(): Promise<void> {
    this.#stopped = true;
    return this.#done;
  }

  get #running(): boolean {
    return !this.#stopped && !this.#link.closed;
  }

  async #run(): Promise<void> {
    const forget = this.#link.onChange(() => {
      this.#incarnation = undefined;
      this.#pull?.stop();
    });
    let heartbeat: NodeJS.Timeout | undefined;
    while (this.#running) {
      try {
        this.#link.assertUp();
        this.#options.check?.();
        const info = await DurableConsumer.prepare(this.#manager, this.#options);
        this.#link.node.reset();
        clearInterval(heartbeat);
        const everyMs = millis(info.config.ack_wait ?? nanos(this.#options.ackWaitMs)) / 3;
        heartbeat = setInterval(() => this.#inHand.forEach((working) => working()), everyMs);
        await this.#drink(info);
      } catch (error) {
        this.#incarnation = undefined;
        this.#link.node.noteFailure(error);
        this.#complain(error);
        await sleep(REOPEN_MS);
      }
    }
    await this.#untilHolding(0);
    clearInterval(heartbeat);
    forget();
  }

  async #drink(info: ConsumerInfo): Promise<void> {
    const { concurrency, unfinishedFirst, check } = this.#options;
    const consumer = this.#manager.jetstream().consumers.getConsumerFromInfo(info);
    const intact = (): boolean => this.#running && this.#incarnation === info.created;
    this.#incarnation = info.created;
    this.#problem = undefined;
    if (unfinishedFirst && info.num_ack_pending > 0) await this.#takeUnfinished(info);
    for (;;) {
      await this.#untilHolding(Math.floor(concurrency / 2));
      if (!intact()) return;
      check?.();
      this.#pull = await consumer.fetch({ max_messages: concurrency - this.#inHand.size, expires: PULL_MS });
      for await (const message of this.#pull) this.#receive(message, info.created);
    }
  }

  /** It cannot acknowledge them. That is done when the server delivers them again. */
  async #takeUnfinished({ delivered }: ConsumerInfo): Promise<void> {
    const { stream, subject, concurrency } = this.#options;
    for (let seq = 1; this.#running;) {
      await this.#untilHolding(concurrency - 1);
      const next: SeqMsgRequest & NextMsgRequest = { seq, next_by_subj: subject };
      const stored = await this.#manager.streams.getMessage(stream, next);
      if (stored === null || stored.seq > delivered.stream_seq) return;
      seq = stored.seq + 1;
      void this.#handle(incoming(stored, stored.time.getTime(), stored.header), () => {});
    }
  }

  #receive(message: JsMsg, incarnation: string): void {
    // An acknowledgement that reached a consumer made anew would remove another message.
    const say = (word: () => void): void => {
      if (this.#incarnation === incarnation && this.#link.up) word();
    };
    const storedAtMs = Number(message.timestampNanos / 1_000_000n);
    const retryMs = Math.min(LONGEST_RETRY_MS, RETRY_STEP_MS * message.info.deliveryCount);
    void this.#handle(
      incoming(message, storedAtMs, message.headers),
      () => say(() => message.working()),
      (handled) => say(() => (handled ? message.ack() : message.nak(retryMs))),
    );
  }

  /** A message that is in hand already is left to come again. */
  async #handle(message: Incoming, working: () => void, settle?: (handled: boolean) => void): Promise<void> {
    if (this.#inHand.has(message.id)) return settle?.(false);
    this.#inHand.set(message.id, working);
    try {
      await this.#handler(message);
      settle?.(true);
    } catch (error) {
      const { subject } = message;
      this.#link.logger.warn({ subject }, `A message stays on the bus, to come again: ${reasonOf(error)}`);
      settle?.(false);
    } finally {
      this.#inHand.delete(message.id);
      this.#onFinish?.();
    }
  }

  async #untilHolding(most: number): Promise<void> {
    while (this.#inHand.size > most) await new Promise<void>((resolve) => (this.#onFinish = resolve));
  }

  #complain(error: unknown): void {
    const problem = `${this.#options.subject} cannot be consumed (${reasonOf(error)}).`;
    if (this.#link.up && problem !== this.#problem) this.#link.logger.warn({}, problem);
    this.#problem = problem;
  }
}
