import type { Incoming, PublicBus, Subscription } from '@belay/bus';
import { boundedObject, describeIssues, LIMITS, messageOf, sha256, type JsonObject } from '@belay/contracts';
import { firingIdOf, triggeredId, triggersOf } from '@belay/core';
import { keyOf } from '@belay/policy';
import { sleep } from '@belay/service';
import { untilAnswered } from '../intake/patience.ts';
import { readMessage } from '../intake/read-message.ts';
import type { Parts } from '../parts.ts';
import type { Firings } from './firings.ts';
import { triggerScope, type LiveTrigger } from './intents.ts';

type Message = Omit<Incoming, 'id'>;

interface Wanted {
  readonly definition: string;
  readonly trigger: string;
  readonly subject: string;
}

const FOLLOW_EVERY_MS = 250;
/** Core NATS cannot be asked to wait, so what comes beyond this much in hand is dropped. */
const MOST_BYTES_IN_HAND = 64 * 1024 * 1024;
const BYTES_PER_MESSAGE = 4096;
const messageBody = boundedObject(LIMITS.intentBytes);

/** Listens on the subjects of the published triggers. Ledgers share a queue group, so one of them gets each message. */
export class Subjects {
  readonly #parts: Parts;
  readonly #firings: Firings;
  readonly #bus: PublicBus | undefined;
  readonly #stopping = new AbortController();
  /** By queue group. Without NATS they hold nothing, and only keep a trigger from being reported twice. */
  readonly #listening = new Map<string, Subscription | undefined>();
  #followed = '';
  #loop: Promise<void> = Promise.resolve();
  #bytesInHand = 0;
  #dropped = 0;

  constructor(parts: Parts, firings: Firings, bus: PublicBus | undefined) {
    this.#parts = parts;
    this.#firings = firings;
    this.#bus = bus;
  }

  start(): void {
    this.#loop = this.#run();
  }

  async stop(): Promise<void> {
    this.#stopping.abort();
    await this.#loop;
    await this.#listenTo(new Map());
  }

  async #run(): Promise<void> {
    const { clock, logger } = this.#parts.platform;
    const { signal } = this.#stopping;
    while (!signal.aborted) {
      // The sweeper meets the same failure, and reports it.
      await this.#follow().catch((error: unknown) => logger.debug({}, messageOf(error)));
      await sleep(clock, FOLLOW_EVERY_MS, signal);
      if (this.#dropped > 0)
        logger.error({}, `Overload: ${this.#dropped} messages for triggers were dropped.`);
      this.#dropped = 0;
    }
  }

  async #follow(): Promise<void> {
    const { views, catalog } = this.#parts;
    const versions = await views.latestVersions();
    const published = JSON.stringify(versions);
    if (published === this.#followed) return;
    const wanted = new Map<string, Wanted>();
    for (const { name: definition, version } of versions) {
      for (const [trigger, spec] of triggersOf((await catalog.version(definition, version)).definition)) {
        const group = `belay-${sha256(`${definition} ${trigger}`).slice(0, 24)}`;
        if (spec.kind === 'subject') wanted.set(group, { definition, trigger, subject: spec.subject });
      }
    }
    await this.#listenTo(wanted);
    this.#followed = published;
  }

  async #listenTo(wanted: ReadonlyMap<string, Wanted>): Promise<void> {
    const { logger } = this.#parts.platform;
    for (const [group, it] of wanted) {
      if (this.#listening.has(group)) continue;
      this.#listening.set(
        group,
        this.#bus?.listen(it.subject, group, (message) => this.#hear(it, message)),
      );
      if (this.#bus) logger.info(it, `${it.definition} listens on ${it.subject}.`);
      else
        logger.warn(it, `The trigger of ${it.definition} on ${it.subject} is idle without BELAY_NATS_URL.`);
    }
    for (const [group, subscription] of this.#listening) {
      if (wanted.has(group)) continue;
      this.#listening.delete(group);
      await subscription?.stop();
    }
  }

  #hear(wanted: Wanted, message: Message): void {
    const { platform, chores } = this.#parts;
    const bytes = message.payload.length + BYTES_PER_MESSAGE;
    if (this.#bytesInHand + bytes > MOST_BYTES_IN_HAND) {
      this.#dropped++;
      return;
    }
    this.#bytesInHand += bytes;
    const heard = { uniqueId: platform.uniqueId(), dueAt: new Date(platform.clock.now()).toISOString() };
    const stored = untilAnswered(platform.clock, this.#stopping.signal, () =>
      this.#store(wanted, message, heard),
    )
      .catch((error: unknown) => platform.logger.error(wanted, `A message was lost: ${messageOf(error)}`))
      .finally(() => (this.#bytesInHand -= bytes));
    chores.start(wanted, stored);
  }

  async #store(
    { definition, trigger }: Wanted,
    message: Message,
    { uniqueId, dueAt }: { uniqueId: string; dueAt: string },
  ): Promise<void> {
    const live = await this.#firings.live(definition, trigger);
    if (live === undefined) return;
    // From the store, so that no message is dropped for a halt that another ledger has lifted.
    await this.#parts.control.read();
    const {
      input = {},
      id = uniqueId,
      error,
    }: Reading = this.#firings.isHalted(live)
      ? { error: 'A message was dropped, because a halt is in force.' }
      : read(live, message, dueAt);
    const intentId = triggeredId(trigger, id);
    const hasList = live.trigger.forEach !== undefined;
    // Without a list the run's own id stops a repeat, so a message that was refused may be sent again.
    const firingId = firingIdOf(definition, hasList ? intentId : uniqueId);
    await this.#firings.start(firingId, { definition, trigger, dueAt, intentId, input, hasList }, error);
  }
}

interface Reading {
  readonly input?: JsonObject;
  readonly id?: string;
  readonly error?: string;
}

function read({ definition, trigger }: LiveTrigger, message: Message, dueAt: string): Reading {
  const parsed = readMessage(message.payload);
  if ('mistake' in parsed) return { error: parsed.mistake };
  const { data: input, error: flaw } = messageBody.safeParse(parsed.body);
  if (input === undefined) return { error: `The message is not valid: ${describeIssues(flaw)}.` };
  if (trigger.kind !== 'subject' || trigger.id === undefined)
    return { input, id: message.header('Nats-Msg-Id') };
  try {
    return { input, id: keyOf(trigger.id, triggerScope(definition, { input, dueAt })) };
  } catch (error) {
    return { input, error: `The trigger's id has no value for a message: ${messageOf(error)}.` };
  }
}
