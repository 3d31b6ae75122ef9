import { randomUUID } from 'node:crypto';
import type { Logger } from '@belay/contracts';
import {
  errors,
  headers as newHeaders,
  type Msg,
  type MsgHdrs,
  type NatsConnection,
  type RequestOptions,
  type Subscription as NatsSubscription,
} from '@nats-io/transport-node';
import { BusUnavailableError } from '../bus.ts';
import { reasonOf } from '../reason.ts';
import { NodeWatch } from './node-watch.ts';
import { assertStored } from './pub-ack.ts';
import { Replies } from './replies.ts';
import { subjects } from './subjects.ts';
import { within } from './within.ts';

const FLUSH_TIMEOUT_MS = 2_000;
const PUBLISH_TIMEOUT_MS = 5_000;
const DEFAULT_MAX_PAYLOAD_BYTES = 1024 * 1024;
export const HEADER_BYTES = 256;

/** The connection to NATS, and whether it is up. The client reconnects and resubscribes by itself. */
export class Link {
  readonly connection: NatsConnection;
  readonly where: string;
  readonly logger: Logger;
  readonly node: NodeWatch;
  readonly #changeListeners = new Set<(up: boolean) => void>();
  readonly #inboxPrefix: string;
  #replies: Replies | undefined;
  #unsent: Parameters<NatsConnection['publish']>[] = [];
  #up = true;
  #lastComplaint: string | undefined;

  constructor(
    connection: NatsConnection,
    where: string,
    logger: Logger,
    inboxPrefix: string = subjects.inboxes,
  ) {
    this.#inboxPrefix = inboxPrefix;
    this.connection = connection;
    this.where = where;
    this.logger = logger;
    this.node = new NodeWatch(connection, logger);
    void this.#followStatus();
  }

  get closed(): boolean {
    return this.connection.isClosed();
  }

  get up(): boolean {
    return this.#up && !this.closed;
  }

  get maxPayloadBytes(): number {
    return this.connection.info?.max_payload ?? DEFAULT_MAX_PAYLOAD_BYTES;
  }

  /** For a message with a few headers, which the server counts toward its max_payload. */
  get maxBodyBytes(): number {
    return this.maxPayloadBytes - HEADER_BYTES;
  }

  /** The client's own names count up, so whoever saw one could send to the others. */
  createInbox(): string {
    return `${this.#inboxPrefix}.${randomUUID()}`;
  }

  problem(): string | undefined {
    if (this.closed) return 'The bus is closed.';
    return this.#up ? undefined : `The connection to ${this.where} is lost.`;
  }

  assertUp(): void {
    if (!this.up) throw new BusUnavailableError(this.problem());
  }

  assertOpen(): void {
    if (this.closed) throw new BusUnavailableError(this.problem());
  }

  /** Returns the function that removes the listener. */
  onChange(listener: (up: boolean) => void): () => void {
    this.#changeListeners.add(listener);
    return () => void this.#changeListeners.delete(listener);
  }

  /**
   * Drops the message while the link is down, as the client would after buffering it. All that is sent in one turn of
   * the event loop goes in one write.
   */
  send(
    subject: string,
    payload: Uint8Array | string = '',
    options?: Parameters<NatsConnection['publish']>[2],
  ): void {
    this.#assertFits(payload);
    if (this.up && this.#unsent.push([subject, payload, options]) === 1) setImmediate(() => this.#write());
  }

  /**
   * Resolves once a stream holds the message. One with an `id` that the stream has just seen is not stored again.
   * The client's own `publish` would cost a stack trace for each message, as `Replies` explains.
   */
  async publish(subject: string, payload: Uint8Array, id?: string): Promise<void> {
    const headers = id === undefined ? undefined : headersWithId(id);
    assertStored(await this.request(subject, payload, { timeout: PUBLISH_TIMEOUT_MS, headers }));
  }

  /** Fails as soon as the connection is lost. */
  async request(
    subject: string,
    payload: Uint8Array | string,
    { timeout, headers }: RequestOptions,
  ): Promise<Msg> {
    this.assertUp();
    this.#replies ??= this.#listenForReplies();
    return await this.#replies.expect(subject, timeout, (reply) =>
      this.send(subject, payload, { reply, headers }),
    );
  }

  subscribe(subject: string, receive: (message: Msg) => void, queue?: string): NatsSubscription {
    this.assertOpen();
    const callback = (refusal: Error | null, message: Msg): void => {
      // An exception that reached the client would end its read loop for good.
      try {
        if (!refusal) receive(message);
      } catch (error) {
        this.logger.error({ err: error, subject }, 'A listener failed.');
      }
    };
    return this.connection.subscribe(subject, { callback, queue });
  }

  /** Waits a little for the server to have all that was sent. If it cannot, there is nothing to be done. */
  async flush(): Promise<void> {
    this.#write();
    if (this.up) await within(FLUSH_TIMEOUT_MS, this.connection.flush()).catch(() => undefined);
  }

  /** Unsubscribes, but still receives what is on its way. */
  async drain(subscription: NatsSubscription): Promise<void> {
    this.#write();
    if (this.up) await within(FLUSH_TIMEOUT_MS, subscription.drain()).catch(() => undefined);
    subscription.unsubscribe();
  }

  async close(): Promise<void> {
    await this.flush();
    await this.connection.close();
  }

  #assertFits(payload: Uint8Array | string): void {
    if (Buffer.byteLength(payload) > this.maxPayloadBytes)
      throw new RangeError('The message exceeds the max_payload of NATS.');
  }

  #write(): void {
    for (const [subject, payload, options] of this.#unsent.splice(0)) {
      try {
        if (this.up) this.connection.publish(subject, payload, options);
      } catch (error) {
        this.#complain(reasonOf(error));
        this.#replies?.fail(new BusUnavailableError(reasonOf(error)), subject);
      }
    }
  }

  #listenForReplies(): Replies {
    const replies = new Replies(this.createInbox());
    this.subscribe(replies.subject, (message) => replies.receive(message));
    this.onChange(() => replies.fail(new BusUnavailableError(this.problem())));
    void this.connection.closed().then(() => replies.fail(new BusUnavailableError(this.problem())));
    return replies;
  }

  async #followStatus(): Promise<void> {
    for await (const status of this.connection.status()) {
      if (status.type === 'disconnect') this.#change(false);
      if (status.type === 'reconnect') this.#change(true);
      if (status.type !== 'error') continue;
      this.#complain(reasonOf(status.error));
      if (status.error instanceof errors.PermissionViolationError)
        this.#replies?.fail(status.error, status.error.subject);
    }
  }

  #complain(reason: string): void {
    if (reason !== this.#lastComplaint) this.logger.error({}, `${this.where} reports an error: ${reason}.`);
    this.#lastComplaint = reason;
  }

  #change(up: boolean): void {
    if (up === this.#up) return;
    this.#up = up;
    this.node.reset();
    this.#lastComplaint = undefined;
    if (up) this.logger.info({}, `Reconnected to ${this.where}.`);
    else this.logger.warn({}, `Lost the connection to ${this.where}; reconnecting.`);
    for (const listener of this.#changeListeners) listener(up);
  }
}

export function headersWithId(id: string): MsgHdrs {
  const headers = newHeaders();
  headers.set('Nats-Msg-Id', id);
  return headers;
}

/** NATS does not check a reply subject against permissions, so an asker could have the answer published anywhere. */
export function isInbox(subject: string | undefined): subject is string {
  return subject?.startsWith('_INBOX.') ?? false;
}
