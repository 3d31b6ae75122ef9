import { setTimeout as sleep } from 'node:timers/promises';
import { DeliverPolicy, JetStreamApiError, type JetStreamManager } from '@nats-io/jetstream';
import type { Msg, Subscription as NatsSubscription } from '@nats-io/transport-node';
import type { Subscription } from '../bus.ts';
import type { Follower, ReadFollowers } from '../public-bus.ts';
import { reasonOf } from '../reason.ts';
import { DurableConsumer, type DurableOptions } from './durable-consumer.ts';
import { keyOf, listSources, type Source, sourcesFor } from './follower-sources.ts';
import { capture, type Holder, holdersOf, holdsAll, listHolders } from './follower-streams.ts';
import { headersWithId, type Link } from './link.ts';
import { subjects } from './subjects.ts';

export interface FollowersOptions {
  readonly read: ReadFollowers;
  readonly ackWaitMs: number;
  readonly replicas: number | undefined;
  /** Throws while nothing may be taken or changed. */
  readonly check: () => void;
}

const READ_EVERY_MS = 250;
const LIST_EVERY_MS = 2000;
/** When a subject's stream is deleted, its owner has this long to make another before Belay's takes its place. */
const VACANCY_MS = 5 * 60_000;
const CONCURRENCY = 64;

/** Keeps streams and consumers in step with the followers that are wanted. Any number of processes may do so at once. */
export class Followers implements Subscription {
  readonly #link: Link;
  readonly #manager: JetStreamManager;
  readonly #options: FollowersOptions;
  readonly #stopping = new AbortController();
  readonly #consumers = new Map<string, DurableConsumer>();
  /** By follower, for the parts of its subject that no stream can give it. */
  readonly #forwarders = new Map<string, NatsSubscription>();
  /** When each subject was last seen to have a stream. */
  #lastHeld = new Map<string, { readonly at: number; readonly own: boolean }>();
  /** The last line logged about each follower, and under '' about all. */
  readonly #said = new Map<string, string>();
  readonly #done: Promise<void>;
  #holders: readonly Holder[] = [];
  #listedAt = -Infinity;
  /** What was wanted and found when everything was last in step. */
  #arranged = '';
  #looked = false;

  constructor(link: Link, manager: JetStreamManager, options: FollowersOptions) {
    this.#link = link;
    this.#manager = manager;
    this.#options = options;
    this.#done = this.#run();
  }

  /** A follower that cannot be set up is only logged, since the rest of the ledger works without it. */
  problem(): string | undefined {
    return this.#looked ? undefined : 'The subjects of triggers are not followed yet.';
  }

  stop(): Promise<void> {
    this.#stopping.abort();
    return this.#done;
  }

  async #run(): Promise<void> {
    const { signal } = this.#stopping;
    const forget = this.#link.onChange(() => {
      this.#listedAt = -Infinity;
      // If Belay's own stream is missing now, it was wiped, and not deleted to make way.
      for (const [subject, { own }] of this.#lastHeld) if (own) this.#lastHeld.delete(subject);
    });
    while (!signal.aborted && !this.#link.closed) {
      await this.#look().catch((error: unknown) => {
        this.#listedAt = -Infinity;
        if (this.#link.up) this.#say('', 'warn', `Triggers cannot follow subjects (${reasonOf(error)}).`);
      });
      this.#looked = true;
      await sleep(READ_EVERY_MS, undefined, { signal }).catch(() => undefined);
    }
    forget();
    await Promise.all([
      ...[...this.#forwarders.values()].map((forwarder) => this.#link.drain(forwarder)),
      ...[...this.#consumers.values()].map((consumer) => consumer.stop()),
    ]);
  }

  async #look(): Promise<void> {
    this.#options.check();
    const followers = await this.#options.read('known');
    const isStale = followers.length > 0 && performance.now() - this.#listedAt >= LIST_EVERY_MS;
    if (isStale) await this.#list(followers);
    const situation = this.#situation(followers);
    if (situation === this.#arranged) return;
    await this.#list(followers);
    const existing = await listSources(this.#manager, this.#holders);
    // Read after the consumers, so that none is deleted whose follower this process has yet to hear of.
    const wanted = await this.#options.read('latest');
    const sources = await this.#arrange(wanted, existing);
    if (await this.#clearAway(wanted, sources, existing)) return;
    this.#said.delete('');
    // If the first answer lagged, what was arranged is not the situation that it showed.
    this.#arranged = namesOf(wanted) === namesOf(followers) ? situation : '';
  }

  #situation(followers: readonly Follower[]): string {
    return JSON.stringify([
      this.#holders,
      followers.map(({ name, subject }) => [name, this.#isVacated(subject)]),
    ]);
  }

  async #list(followers: readonly Follower[]): Promise<void> {
    this.#holders = await listHolders(this.#manager);
    this.#listedAt = performance.now();
    const before = this.#lastHeld;
    this.#lastHeld = new Map();
    for (const { subject } of followers) {
      const holders = holdersOf(this.#holders, subject);
      const own = holders.every((holder) => holder.own);
      const isHeld = !own || holders.some((holder) => holdsAll(holder, subject));
      const last = isHeld ? { at: this.#listedAt, own } : before.get(subject);
      if (last) this.#lastHeld.set(subject, last);
    }
  }

  #isVacated(subject: string): boolean {
    const at = this.#lastHeld.get(subject)?.at ?? -Infinity;
    return at < this.#listedAt && this.#listedAt - at < VACANCY_MS;
  }

  /** Gives the sources that are in use, by key. One follower's failure stops no other. */
  async #arrange(followers: readonly Follower[], existing: readonly Source[]): Promise<Map<string, Source>> {
    const sources = new Map<string, Source>();
    const failures: unknown[] = [];
    const tolerate = (follower: Follower, step: Promise<void>): Promise<unknown> =>
      step.catch((error: unknown) => failures.push(new Error(`${follower.subject}: ${reasonOf(error)}`)));
    for (const follower of followers) await tolerate(follower, this.#hold(follower));
    await this.#list(followers);
    for (const follower of followers) {
      const own = [
        ...existing.filter((it) => it.follower === follower.name),
        ...sourcesFor(follower, this.#holders),
      ];
      for (const source of own) sources.set(keyOf(source), source);
      await tolerate(follower, this.#consume(follower, own));
    }
    if (failures.length > 0) throw failures[0];
    return sources;
  }

  async #hold({ name, subject }: Follower): Promise<void> {
    const hold = async (wanted: string): Promise<void> => {
      this.#holders = await capture(this.#manager, this.#holders, wanted, this.#options.replicas);
    };
    if (!this.#isVacated(subject)) await hold(subject);
    if (!this.#isStored(subject)) await hold(subjects.forwarded(name));
  }

  #isStored(subject: string): boolean {
    return this.#holders.some((holder) => holdsAll(holder, subject));
  }

  async #consume(follower: Follower, sources: readonly Source[]): Promise<void> {
    const fresh = new Map<string, DurableOptions>();
    // All exist before any is read, since a message that is taken moves the start of those made after it.
    for (const source of sources.filter((it) => !this.#consumers.has(keyOf(it)))) {
      const options = await this.#optionsOf(follower, source);
      await DurableConsumer.prepare(this.#manager, options);
      fresh.set(keyOf(source), options);
    }
    for (const [key, options] of fresh) {
      // Two streams may store a message with the same number in the same millisecond.
      const consumer = new DurableConsumer(this.#link, this.#manager, options, (message) =>
        follower.take({ ...message, id: `${options.stream}-${message.id}` }),
      );
      this.#consumers.set(key, consumer);
    }
    const { name, subject, title } = follower;
    if (this.#isStored(subject)) return this.#say(name, 'info', `${title} listens on ${subject}.`);
    if (!this.#forwarders.has(name)) {
      const forward = (message: Msg): void => this.#forward(name, message);
      this.#forwarders.set(name, this.#link.subscribe(subject, forward, `belay-${name}`));
      await this.#link.flush();
    }
    const advice = 'Have one stream that is no work queue hold the whole subject.';
    const risk = 'but no stream that it can read holds it all, so it may miss messages while no ledger is up';
    this.#say(name, 'warn', `${title} listens on ${subject}, ${risk}. ${advice}`);
  }

  async #optionsOf(follower: Follower, { holder, name, subject }: Source): Promise<DurableOptions> {
    const { ackWaitMs, check } = this.#options;
    const startAt = await follower.startIn(Date.parse(holder.createdAt));
    const config = {
      deliver_policy: DeliverPolicy.StartTime,
      opt_start_time: new Date(startAt).toISOString(),
    };
    return { stream: holder.name, name, subject, concurrency: CONCURRENCY, ackWaitMs, config, check };
  }

  #forward(follower: string, { subject, data, headers }: Msg): void {
    if (this.#isStored(subject)) return;
    const id = headers?.get('Nats-Msg-Id');
    this.#link.send(subjects.forwarded(follower), data, { headers: id ? headersWithId(id) : undefined });
  }

  /** True if it stopped a consumer, which may have made itself again since the list, so another look is needed. */
  async #clearAway(
    followers: readonly Follower[],
    sources: ReadonlyMap<string, Source>,
    existing: readonly Source[],
  ): Promise<boolean> {
    for (const [name, forwarder] of this.#forwarders) {
      if (followers.some((follower) => follower.name === name && !this.#isStored(follower.subject))) continue;
      this.#forwarders.delete(name);
      await this.#link.drain(forwarder);
    }
    for (const name of this.#said.keys())
      if (name !== '' && !followers.some((follower) => follower.name === name)) this.#said.delete(name);
    const idle = [...this.#consumers].filter(([key]) => !sources.has(key));
    for (const [key] of idle) this.#consumers.delete(key);
    await Promise.all(idle.map(([, consumer]) => consumer.stop()));
    if (idle.length > 0) return true;

    const { consumers, streams } = this.#manager;
    for (const { holder, name } of existing.filter((it) => !sources.has(keyOf(it))))
      await consumers.delete(holder.name, name).catch(unlessGone);
    const used = new Set([...sources.values()].map(({ holder }) => holder.name));
    for (const { name } of this.#holders.filter((holder) => holder.own && !used.has(holder.name))) {
      const info = await streams.info(name).catch(unlessGone);
      if (info?.state.consumer_count === 0) await streams.delete(name).catch(unlessGone);
    }
    return false;
  }

  #say(about: string, level: 'info' | 'warn', line: string): void {
    if (this.#said.get(about) !== line) this.#link.logger[level]({}, line);
    this.#said.set(about, line);
  }
}

function namesOf(followers: readonly Follower[]): string {
  return followers.map(({ name }) => name).join();
}

/** Another ledger may have cleared it away first. */
function unlessGone(error: unknown): undefined {
  if (error instanceof JetStreamApiError && error.status === 404) return undefined;
  throw error;
}
