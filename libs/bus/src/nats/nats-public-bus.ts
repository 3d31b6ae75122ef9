import { setTimeout as sleep } from 'node:timers/promises';
import { SUBJECTS, UserError } from '@belay/contracts';
import {
  JetStreamApiError,
  type JetStreamManager,
  jetstreamManager,
  type StreamConfig,
} from '@nats-io/jetstream';
import { errors } from '@nats-io/transport-node';
import { BusUnavailableError, type Subscription } from '../bus.ts';
import type { IncomingHandler, Inlet, Outgoing, PublicBus, ReadFollowers } from '../public-bus.ts';
import { reasonOf } from '../reason.ts';
import { DurableConsumer } from './durable-consumer.ts';
import { Followers } from './followers.ts';
import { HEADER_BYTES, Link } from './link.ts';
import type { NatsPublicBusOptions } from './options.ts';
import { chosenRetention, EVENTS_STREAM, INTENTS_STREAM, OUTCOMES_STREAM } from './public-streams.ts';
import { connectPatiently } from './start-up.ts';
import { claimForStore, STORE_STREAM } from './store-record.ts';
import { StreamKeeper } from './stream-keeper.ts';
import { replicated, setUpStream, type StreamSpec } from './streams.ts';
import { subjects } from './subjects.ts';

const MOST_UNACKNOWLEDGED = 16_384;
const CLAIM_EVERY_MS = 1_000;

type Keepers = Readonly<Record<'store' | 'intents' | 'outcomes' | 'events', StreamKeeper>>;

class NatsPublicBus implements PublicBus {
  readonly #link: Link;
  readonly #manager: JetStreamManager;
  readonly #keepers: Keepers;
  readonly #options: NatsPublicBusOptions;
  readonly #consumers = new Set<DurableConsumer | Followers>();
  #claimTimer: NodeJS.Timeout | undefined;
  /** Why nothing may be taken or published: the bus is not known to serve this ledger's store. */
  #doubt: string | undefined = 'The ledger has not joined the bus.';

  constructor(link: Link, manager: JetStreamManager, keepers: Keepers, options: NatsPublicBusOptions) {
    this.#link = link;
    this.#manager = manager;
    this.#keepers = keepers;
    this.#options = options;
  }

  get maxBytes(): number {
    const { outcomes, events } = this.#keepers;
    return (
      Math.min(this.#link.maxPayloadBytes, outcomes.maxMessageBytes, events.maxMessageBytes) - HEADER_BYTES
    );
  }

  async join(storeId: string): Promise<void> {
    while (!(await this.#claim(storeId))) {
      this.#link.assertOpen();
      this.#options.signal?.throwIfAborted();
      await sleep(CLAIM_EVERY_MS);
    }
    const claimAgain = (): void => void this.#claim(storeId).catch(this.#options.onDisplaced);
    this.#claimTimer = setInterval(claimAgain, CLAIM_EVERY_MS).unref();
    this.#keepers.store.onReset(claimAgain);
    this.#link.onChange(() => {
      this.#doubt = `It is not yet known which store ${this.#link.where} serves.`;
    });
  }

  consume(inlet: Inlet, handler: IncomingHandler): Subscription {
    const options = {
      ...inlet,
      stream: INTENTS_STREAM.name,
      ackWaitMs: this.#options.ackWaitMs,
      config: { max_ack_pending: MOST_UNACKNOWLEDGED },
      unfinishedFirst: true,
      check: (): void => this.#assertJoined(),
    };
    return this.#watch(new DurableConsumer(this.#link, this.#manager, options, handler));
  }

  follow(read: ReadFollowers): Subscription {
    const { ackWaitMs, replicas } = this.#options;
    const check = (): void => this.#assertJoined();
    return this.#watch(new Followers(this.#link, this.#manager, { read, ackWaitMs, replicas, check }));
  }

  async publish({ subject, json, id }: Outgoing): Promise<void> {
    this.#assertJoined();
    try {
      await this.#link.publish(subject, Buffer.from(json), id);
    } catch (error) {
      const message = `${this.#link.where} did not store a message (${reasonOf(error)}).`;
      throw isAboutOneMessage(error) ? new Error(message) : new BusUnavailableError(message);
    }
  }

  async purge(definition: string, runId: string): Promise<void> {
    this.#assertJoined();
    const { streams } = this.#manager;
    try {
      await streams.purge(EVENTS_STREAM.name, { filter: SUBJECTS.event(definition, runId, '*') });
      await streams.purge(OUTCOMES_STREAM.name, { filter: SUBJECTS.outcome(definition, runId) });
    } catch (error) {
      throw new BusUnavailableError(
        `${this.#link.where} did not delete a run's messages (${reasonOf(error)}).`,
      );
    }
  }

  notify(subject: string, json: string): void {
    this.#link.send(subject, json);
  }

  async outcomesEpoch(): Promise<string> {
    const { outcomes } = this.#keepers;
    if (outcomes.incarnation !== undefined) return outcomes.incarnation;
    throw new BusUnavailableError(this.#link.problem() ?? outcomes.problem());
  }

  problem(): string | undefined {
    const parts = [this.#link, ...Object.values(this.#keepers), ...this.#consumers];
    return parts.map((part) => part.problem()).find(Boolean) ?? this.#doubt;
  }

  async close(): Promise<void> {
    clearInterval(this.#claimTimer);
    for (const keeper of Object.values(this.#keepers)) keeper.stop();
    await this.#link.close();
  }

  #watch(consumer: DurableConsumer | Followers): Subscription {
    this.#consumers.add(consumer);
    return { stop: () => consumer.stop().finally(() => this.#consumers.delete(consumer)) };
  }

  #assertJoined(): void {
    this.#link.assertUp();
    if (this.#doubt !== undefined) throw new BusUnavailableError(this.#doubt);
  }

  /** False if the bus did not answer. */
  async #claim(storeId: string): Promise<boolean> {
    if (!this.#link.up) return false;
    try {
      await claimForStore(this.#manager, this.#link.where, storeId);
      this.#doubt = undefined;
      return true;
    } catch (error) {
      if (!(error instanceof UserError)) return false;
      this.#doubt = error.message;
      throw error;
    }
  }
}

function isAboutOneMessage(error: unknown): boolean {
  if (error instanceof JetStreamApiError) return error.status === 400;
  return error instanceof errors.PermissionViolationError || error instanceof RangeError;
}

export function openNatsPublicBus(options: NatsPublicBusOptions): Promise<PublicBus> {
  const retention = chosenRetention(options.retention);
  return connectPatiently({ ...options, inboxPrefix: subjects.inboxes }, async (connection, where) => {
    const manager = await jetstreamManager(connection, { checkAPI: false });
    const link = new Link(connection, where, options.logger);
    const setUp = async (spec: StreamSpec, kept?: Partial<StreamConfig>): Promise<() => StreamKeeper> => {
      const chosen = { ...replicated(options.replicas), ...kept };
      const { created } = await setUpStream(manager, spec, chosen);
      return () => new StreamKeeper(link, manager, { ...spec, ...chosen }, created);
    };
    // Keepers start only once nothing can fail any more, since each has a timer.
    const [store, intents, outcomes, events] = await Promise.all([
      setUp(STORE_STREAM),
      setUp(INTENTS_STREAM),
      setUp(OUTCOMES_STREAM, retention.outcomes),
      setUp(EVENTS_STREAM, retention.events),
    ]);
    const keepers = { store: store(), intents: intents(), outcomes: outcomes(), events: events() };
    return new NatsPublicBus(link, manager, keepers, options);
  });
}
