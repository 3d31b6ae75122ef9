import type { Follower, Incoming, PublicBus, Subscription } from '@belay/bus';
import {
  boundedObject,
  describeIssues,
  LIMITS,
  messageOf,
  RefusedError,
  sha256,
  type Definition,
  type DefinitionVersion,
  type JsonObject,
} from '@belay/contracts';
import { firingIdOf, iso, MOST_SKEW_MS, triggeredId, triggersOf } from '@belay/core';
import { keyOf, type Masker } from '@belay/policy';
import { Loop, type Platform } from '@belay/service';
import type { WakeupIndex } from '@belay/projections';
import { untilAnswered } from '../intake/patience.ts';
import { readMessage } from '../intake/read-message.ts';
import type { Firings } from './firings.ts';
import { triggerScope, type LiveTrigger } from './intents.ts';
import { publishedSince } from './published.ts';
import type { Repeats } from './repeats.ts';
import type { Catalog } from '../definitions/catalog.ts';
import type { Capacity } from '../admission/capacity.ts';
import type { QueueLimit } from '../queues/queue-limit.ts';
import type { Names } from '../store/names.ts';

const WARN_EVERY_MS = 250;
const messageBody = boundedObject(LIMITS.intentBytes);

interface Dependencies {
  readonly platform: Platform;
  readonly index: WakeupIndex;
  readonly catalog: Catalog;
  readonly names: Names;
  readonly repeats: Repeats;
  readonly capacity: Capacity;
  readonly queueLimit: QueueLimit;
}

/** Starts a firing for each message on the subject of a published trigger. A message leaves the bus only then. */
export class Subjects {
  readonly #deps: Dependencies;
  readonly #firings: Firings;
  readonly #bus: PublicBus | undefined;
  readonly #loop: Loop;
  #warned: readonly Follower[] = [];
  #known: { readonly versions: string; readonly followers: readonly Follower[] } | undefined;
  #following: Subscription | undefined;

  constructor(deps: Dependencies, firings: Firings, bus: PublicBus | undefined) {
    this.#deps = deps;
    this.#firings = firings;
    this.#bus = bus;
    this.#loop = new Loop(deps.platform.clock);
  }

  get hasBus(): boolean {
    return this.#bus !== undefined;
  }

  start(): void {
    if (this.#bus) this.#following = this.#bus.follow((which) => this.#followers(which));
    else this.#loop.start(() => this.#warnOfIdle());
  }

  async stop(): Promise<void> {
    await Promise.all([this.#loop.stop(), this.#following?.stop()]);
  }

  async #warnOfIdle(): Promise<number> {
    const warned = this.#warned;
    // The sweeper meets the same failure, and reports it.
    this.#warned = await this.#followers('known').catch(() => warned);
    for (const { name, title, subject } of this.#warned === warned ? [] : this.#warned) {
      if (!warned.some((it) => it.name === name))
        this.#deps.platform.logger.warn(
          { definition: title, subject },
          `The trigger of ${title} on ${subject} is idle without BELAY_NATS_URL.`,
        );
    }
    return WARN_EVERY_MS;
  }

  async #followers(which: 'known' | 'latest'): Promise<readonly Follower[]> {
    const { index, catalog } = this.#deps;
    const latest = which === 'latest' ? await index.latestVersions() : index.knownVersions();
    const versions = JSON.stringify(latest);
    if (versions === this.#known?.versions) return this.#known.followers;
    const followers: Follower[] = [];
    for (const { name: definition, version } of latest) {
      const pinned = await catalog.version(definition, version);
      for (const [trigger, spec] of triggersOf(pinned.definition)) {
        if (spec.kind !== 'subject') continue;
        followers.push({
          name: sha256(`${definition} ${trigger}`).slice(0, 24),
          subject: spec.subject,
          title: definition,
          startIn: (streamMadeAtMs) => this.#startIn(pinned, trigger, streamMadeAtMs),
          take: (message) =>
            untilAnswered(this.#deps.platform.clock, this.#loop.stopping, () =>
              this.#store(definition, trigger, message),
            ),
        });
      }
    }
    this.#known = { versions, followers };
    return followers;
  }

  /**
   * The time from which a new consumer reads: normally the trigger's publication. If the stream already existed at the
   * last firing, reading starts after that firing. Earlier messages have had their runs, and those that were received
   * outside a stream, as in release 0.1.0, left no id by which to recognise them.
   */
  async #startIn(pinned: DefinitionVersion, trigger: string, streamMadeAtMs: number): Promise<number> {
    const { index, catalog } = this.#deps;
    const { lastFiring } = await index.triggerHistory(pinned.definition.name, trigger);
    const firedAt = lastFiring ? Date.parse(lastFiring.dueAt) : 0;
    const keeps = (earlier: Definition): boolean => triggersOf(earlier).has(trigger);
    return publishedSince(catalog, pinned, streamMadeAtMs > firedAt ? 0 : firedAt + MOST_SKEW_MS, keeps);
  }

  /** A halt holds back the firing, not the message. Under overload, messages wait on the bus. */
  async #store(definition: string, trigger: string, message: Incoming): Promise<void> {
    const { refusal } = this.#deps.capacity;
    if (refusal) throw new RefusedError(refusal);
    const queueFull = await this.#deps.queueLimit.obstacle({ definition });
    if (queueFull) throw queueFull;
    const live = await this.#firings.live(definition, trigger);
    if (live === undefined) return;
    const dueAt = iso(message.storedAtMs);
    const masker = this.#deps.names.masker(live.definition);
    const { input = {}, id = message.id, error } = read(live, masker, message, dueAt);
    const intentId = triggeredId(trigger, id);
    const hasList = live.trigger.forEach !== undefined;
    const idFor = (cause: string): Promise<string> =>
      this.#deps.names.firingId(firingIdOf(definition, cause));
    for (const other of await this.#deps.repeats.maskersOf(live.definition)) {
      const former = triggeredId(trigger, read(live, other, message, dueAt).id ?? id);
      if (former === intentId) continue;
      const wasHandled = hasList
        ? (await this.#firings.read(await idFor(former)))?.items
        : await this.#deps.repeats.hasRun(definition, former);
      if (wasHandled) return;
    }
    const sharedId = await idFor(intentId);
    const earlier = hasList ? await this.#firings.read(sharedId) : undefined;
    // A message that was refused, or whose list could not be read, may be sent again. Runs' own ids stop repeats.
    const standsAlone = !hasList || (earlier?.ended && !earlier.items);
    const firingId = standsAlone ? await idFor(`${trigger} ${message.id}`) : sharedId;
    await this.#firings.start(
      firingId,
      { definition, trigger, dueAt, intentId, input, hasList },
      error && masker.text(error),
    );
  }
}

interface Reading {
  readonly input?: JsonObject;
  readonly id?: string;
  readonly error?: string;
}

function read(
  { definition, trigger }: LiveTrigger,
  masker: Masker,
  message: Incoming,
  dueAt: string,
): Reading {
  const parsed = readMessage(message.payload);
  if ('mistake' in parsed) return { error: parsed.mistake };
  const { data: given, error: flaw } = messageBody.safeParse(parsed.body);
  if (given === undefined) return { error: `The message is not valid: ${describeIssues(flaw)}.` };
  const input = masker.object(given);
  if (trigger.kind !== 'subject' || trigger.id === undefined)
    return { input, id: message.header('Nats-Msg-Id') };
  try {
    return { input, id: keyOf(trigger.id, triggerScope(definition, { input, dueAt })) };
  } catch (error) {
    return { input, error: `The trigger's id has no value for a message: ${messageOf(error)}.` };
  }
}
