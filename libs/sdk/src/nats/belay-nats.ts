import { randomUUID } from 'node:crypto';
import { EventEmitter, on, once, setMaxListeners } from 'node:events';
import { connectNatsPublicClient, natsFilesIn, type Feed, type PublicClient } from '@belay/bus';
import {
  definitionName,
  describeIssues,
  eventMessage,
  intent as intentSchema,
  outcomeMessage,
  RUN_ID,
  signalReport,
  STREAMS,
  SUBJECTS,
  UserError,
  type EventMessage,
  type Intent,
  type Logger,
  type OutcomeMessage,
  type PublishedSummary,
  type SignalReceipt,
  type SignalReport,
  type Summary,
} from '@belay/contracts';
import type { z } from 'zod';
import type { AgentName, DeclaredName, IntentFor, OutcomeOf, PublishedRun } from '../agents.ts';
import { BelayError } from '../client/belay-error.ts';
import type { CallOptions } from '../client/types.ts';
import { sendUntilAnswered, SignalRejectedError } from './signal-sending.ts';
import { decode, IntentRejectedError, Submission } from './submission.ts';
import type { Consumer, EventConsumerOptions, NatsClientOptions, OutcomeConsumerOptions } from './types.ts';

const DEFAULT_URL = 'nats://127.0.0.1:4222';
const DEFAULT_PATIENCE_MS = 30_000;
const DEFAULT_CONCURRENCY = 16;

const toStderr = (_fields: object, message: string): void => console.error(`belay: ${message}`);
const STDERR: Logger = { debug() {}, info() {}, warn: toStderr, error: toStderr };

/** Belay's public subjects. It connects when first used, reconnects by itself, and must be closed. */
export class BelayNats {
  readonly #options: NatsClientOptions;
  readonly #logger: Logger;
  readonly #closing = new AbortController();
  readonly #consumers = new Set<Consumer>();
  #client: Promise<PublicClient> | undefined;

  constructor(options: NatsClientOptions = {}) {
    this.#options = options;
    this.#logger = options.logger ?? STDERR;
    setMaxListeners(0, this.#closing.signal);
  }

  /** Resolves once the run is stored. Throws `IntentRejectedError` if there will be none. */
  submit<Name extends string>(intent: IntentFor<Name>, options?: CallOptions): Promise<PublishedSummary>;
  submit(intent: Intent, { signal }: CallOptions = {}): Promise<PublishedSummary> {
    return this.#settle(intent, 'accepted', signal);
  }

  /** Starts a run and waits for its end, through any wait for a person. Aborting leaves the run going. */
  run<Name extends string>(intent: IntentFor<Name>, options?: CallOptions): Promise<PublishedRun<Name>>;
  run(intent: Intent, { signal }: CallOptions = {}): Promise<PublishedSummary> {
    return this.#settle(intent, 'ended', signal);
  }

  /** Resolves once the signal is in the store. Throws `SignalRejectedError` if Belay refuses it. Safe to send again. */
  async sendSignal(report: SignalReport, { signal }: CallOptions = {}): Promise<SignalReceipt> {
    const { error } = signalReport.safeParse(report);
    if (error) throw new SignalRejectedError(`The signal is not valid: ${describeIssues(error)}.`);
    const { ending, release } = this.#orClosing(signal);
    const impatience = new AbortController();
    const timer = setTimeout(
      () =>
        impatience.abort(new BelayError(`No ledger has answered the signal ${report.id}. Send it again.`)),
      this.#options.patienceMs ?? DEFAULT_PATIENCE_MS,
    );
    try {
      const either = AbortSignal.any([ending, impatience.signal]);
      return await sendUntilAnswered(await this.#connect(either), report, either);
    } finally {
      clearTimeout(timer);
      release();
    }
  }

  /** Each event that NATS has or gets of one run, once and in order, up to `run_ended`. */
  async *followRun(
    { definition, runId }: Pick<Summary, 'definition' | 'runId'>,
    { signal }: CallOptions = {},
  ): AsyncGenerator<EventMessage> {
    if (!RUN_ID.test(runId)) throw new TypeError(`${JSON.stringify(runId)} is not the id of a run.`);
    const subject = SUBJECTS.event(token('definition', definition), runId, '*');
    const feed = { name: `follow-${randomUUID()}`, subject, ordered: true, temporary: true, concurrency: 1 };
    const inbox = new EventEmitter();
    const keep = (event: EventMessage): void => void inbox.emit('event', event);
    const { ending, release } = this.#orClosing(signal);
    let consumer: Consumer | undefined;
    try {
      const arrivals: AsyncIterable<EventMessage[]> = on(inbox, 'event', { signal: ending });
      consumer = await this.#consume({ ...feed, stream: STREAMS.events }, eventMessage, keep, ending);
      let after = -1;
      for await (const [event] of arrivals) {
        if (event === undefined || event.seq <= after) continue;
        after = event.seq;
        yield event;
        if (event.type === 'run_ended') return;
      }
    } catch (error) {
      throw ending.aborted ? ending.reason : error;
    } finally {
      release();
      void consumer?.stop();
    }
  }

  /** Every outcome and rejection, at least once. One whose handler throws comes again later. */
  consumeOutcomes<Name extends string = DeclaredName>(
    options: Omit<OutcomeConsumerOptions, 'definition'> & { readonly definition?: AgentName<Name> },
    handler: (outcome: OutcomeOf<Name>) => unknown,
  ): Promise<Consumer>;
  async consumeOutcomes(
    { durable, definition, concurrency = DEFAULT_CONCURRENCY }: OutcomeConsumerOptions,
    handler: (outcome: OutcomeMessage) => unknown,
  ): Promise<Consumer> {
    if (!Number.isInteger(concurrency) || concurrency < 1) {
      throw new TypeError('concurrency must be a whole number from 1.');
    }
    const subject = SUBJECTS.outcome(token('definition', definition), '*');
    const feed = {
      name: token('durable', durable ?? ''),
      subject,
      ordered: false,
      temporary: false,
      concurrency,
    };
    return this.#consume({ ...feed, stream: STREAMS.outcomes }, outcomeMessage, handler);
  }

  /** Every event, at least once and one at a time. One whose handler throws comes again before the next. */
  async consumeEvents(
    { durable, definition, type }: EventConsumerOptions,
    handler: (event: EventMessage) => unknown,
  ): Promise<Consumer> {
    const subject = SUBJECTS.event(token('definition', definition), '*', token('type', type));
    const feed = {
      name: token('durable', durable ?? ''),
      subject,
      ordered: true,
      temporary: false,
      concurrency: 1,
    };
    return this.#consume({ ...feed, stream: STREAMS.events }, eventMessage, handler);
  }

  /** Lets handlers finish, fails the calls that still wait, and disconnects. */
  async close(): Promise<void> {
    await Promise.all([...this.#consumers].map((consumer) => consumer.stop()));
    this.#closing.abort(new BelayError('The NATS client was closed.'));
    await (await this.#client?.catch(() => undefined))?.close();
  }

  async #settle(
    intent: Intent,
    until: 'accepted' | 'ended',
    signal?: AbortSignal,
  ): Promise<PublishedSummary> {
    const parsed = intentSchema.safeParse(intent);
    if (!parsed.success)
      throw new IntentRejectedError(`The intent is not valid: ${describeIssues(parsed.error)}.`);
    const id = parsed.data.id ?? randomUUID();
    const { ending, release } = this.#orClosing(signal);
    const impatience = new AbortController();
    let submission: Submission | undefined;
    const timer = setTimeout(() => {
      const why = submission
        ? (submission.unsent ?? 'It is on the bus, and may still run.')
        : 'NATS cannot be reached.';
      impatience.abort(new BelayError(`No ledger has answered the intent ${id}. ${why}`));
    }, this.#options.patienceMs ?? DEFAULT_PATIENCE_MS);
    try {
      const client = await this.#connect(AbortSignal.any([ending, impatience.signal]));
      submission = new Submission(client, { ...parsed.data, id });
      return await submission.settle(until, ending, impatience.signal);
    } finally {
      clearTimeout(timer);
      release();
    }
  }

  async #consume<Message>(
    feed: Feed,
    schema: z.ZodType<Message>,
    handler: (message: Message) => unknown,
    signal = this.#closing.signal,
  ): Promise<Consumer> {
    const client = await this.#connect(signal);
    const subscription = await client.consume(feed, async ({ payload }) => {
      await handler(schema.parse(decode(payload)));
    });
    const consumer: Consumer = {
      stop: () => subscription.stop().finally(() => this.#consumers.delete(consumer)),
    };
    this.#consumers.add(consumer);
    return consumer;
  }

  /** `signal` ends this caller's wait, and not the attempt, which others share. */
  async #connect(signal: AbortSignal): Promise<PublicClient> {
    signal.throwIfAborted();
    const { url = process.env['BELAY_NATS_URL'] || DEFAULT_URL, files = natsFilesIn(process.env) } =
      this.#options;
    const options = { url, files, name: 'belay-harness', logger: this.#logger, signal: this.#closing.signal };
    this.#client ??= connectNatsPublicClient(options).catch((error: unknown) => {
      this.#client = undefined;
      throw error instanceof UserError ? new BelayError(error.message, { cause: error }) : error;
    });
    const done = new AbortController();
    const aborted = once(signal, 'abort', { signal: done.signal }).then(() => Promise.reject(signal.reason));
    return Promise.race([this.#client, aborted]).finally(() => done.abort());
  }

  /** `AbortSignal.any` on signals that live long would leave something behind for every call. */
  #orClosing(signal: AbortSignal | undefined): { ending: AbortSignal; release: () => void } {
    const sources = signal ? [signal, this.#closing.signal] : [this.#closing.signal];
    const controller = new AbortController();
    const abort = (): void => controller.abort(sources.find(({ aborted }) => aborted)?.reason);
    for (const source of sources) source.addEventListener('abort', abort);
    if (sources.some(({ aborted }) => aborted)) abort();
    const release = (): void => sources.forEach((source) => source.removeEventListener('abort', abort));
    return { ending: controller.signal, release };
  }
}

/** A name as part of a subject, or the wildcard in place of none. */
function token(field: string, name: string | undefined): string {
  const { error } = definitionName.optional().safeParse(name);
  if (error) throw new TypeError(`${field} is not valid: ${describeIssues(error)}.`);
  return name ?? '*';
}
