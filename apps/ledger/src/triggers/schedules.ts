import type { DefinitionVersion, TriggerStatus } from '@belay/contracts';
import {
  definitionStream,
  dueSchedule,
  firingIdOf,
  isFromTheFuture,
  iso,
  triggeredId,
  triggersOf,
  type ScheduleDue,
} from '@belay/core';
import { LRUCache } from 'lru-cache';
import type { Platform } from '@belay/service';
import type { WakeupIndex } from '@belay/projections';
import type { Firings } from './firings.ts';
import type { LiveTrigger } from './intents.ts';
import { publishedSince } from './published.ts';
import type { Catalog } from '../definitions/catalog.ts';
import type { Control } from '../control/control.ts';
import type { DefinitionApi } from '../definitions/definition-api.ts';

/** How soon to look again at a schedule that is due but held back. */
const HELD_BACK_MS = 500;
/** So that a jump of the clock, or a lost wake-up, delays no firing for long. */
const LONGEST_SLEEP_MS = 60_000;
const MOST_FIRED_EARLY = 64;

interface Dependencies {
  readonly platform: Platform;
  readonly index: WakeupIndex;
  readonly catalog: Catalog;
  readonly control: Control;
  readonly definitions: DefinitionApi;
}

/** Starts the firings of schedules, and tells how each trigger stands. */
export class Schedules {
  readonly #deps: Dependencies;
  readonly #firings: Firings;
  /** For a schedule whose publication is dated in the future: when this ledger first saw it. */
  readonly #firstSeen = new LRUCache<string, number>({ max: 4096 });

  constructor(deps: Dependencies, firings: Firings) {
    this.#deps = deps;
    this.#firings = firings;
  }

  /** Fires what is due of one definition. `seq` is how far the index had seen its stream. */
  async look(name: string, seq: number): Promise<void> {
    const { catalog, index, platform } = this.#deps;
    const pinned = await catalog.latest(name);
    const wakes: number[] = [];
    for (const [triggerName, trigger] of pinned ? triggersOf(pinned.definition) : []) {
      if (pinned && trigger.kind === 'schedule')
        wakes.push(await this.#fire(pinned, triggerName, { definition: pinned.definition, trigger }));
    }
    const at = wakes.length === 0 ? 'never' : Math.min(platform.clock.now() + LONGEST_SLEEP_MS, ...wakes);
    index.setWakeup(definitionStream(name), { seq, at });
  }

  async status(name: string, hasSubjects: boolean): Promise<TriggerStatus[]> {
    const { definitions, index, control, platform } = this.#deps;
    const { definition } = await definitions.read({ name });
    await control.read();
    const now = platform.clock.now();
    const statuses: TriggerStatus[] = [];
    for (const [triggerName, trigger] of triggersOf(definition)) {
      const { kind } = trigger;
      const schedule = kind === 'schedule' && { pattern: trigger.schedule, timezone: definition.timezone };
      const nextAt = schedule ? dueSchedule(schedule, now, now).nextAt : null;
      const active = this.#firings.isHalted({ definition, trigger }) ? 'halted' : 'live';
      statuses.push({
        trigger: triggerName,
        kind,
        state: schedule || hasSubjects ? active : 'idle',
        nextAt: nextAt === null ? null : iso(nextAt),
        ...(await index.triggerHistory(name, triggerName)),
      });
    }
    return statuses;
  }

  /** Gives the time to look again. */
  async #fire(
    pinned: DefinitionVersion,
    name: string,
    live: LiveTrigger & { trigger: { schedule: string } },
  ): Promise<number> {
    const { index, platform } = this.#deps;
    const definition = pinned.definition.name;
    const { lastFiring } = await index.triggerHistory(definition, name);
    const firedAt = lastFiring ? Date.parse(lastFiring.dueAt) : 0;
    const now = platform.clock.now();
    const { fire, nextAt } = await this.#due(pinned, name, live.trigger.schedule, firedAt);
    if (fire === undefined) return nextAt ?? Infinity;
    // Times that come meanwhile are missed, as in an outage, so nothing piles up.
    if (lastFiring?.endedAt === null || this.#firings.isHalted(live)) return now + HELD_BACK_MS;

    const dueAt = iso(fire.at);
    const intentId = triggeredId(name, dueAt);
    const skippedFrom = fire.skippedFrom === undefined ? undefined : iso(fire.skippedFrom);
    const hasList = live.trigger.forEach !== undefined;
    const cause = { definition, trigger: name, dueAt, intentId, input: {}, hasList, skippedFrom };
    if ((await this.#firings.start(firingIdOf(definition, intentId), cause)) && skippedFrom) {
      platform.logger.warn(
        { definition, trigger: name },
        `A schedule of ${definition} fires for ${dueAt}, and skips the times that it missed from ${skippedFrom} on.`,
      );
    }
    return nextAt ?? Infinity;
  }

  async #due(
    pinned: DefinitionVersion,
    name: string,
    pattern: string,
    firedAt: number,
  ): Promise<ScheduleDue> {
    const { name: definition, timezone } = pinned.definition;
    const schedule = { pattern, timezone };
    const now = this.#deps.platform.clock.now();
    if (isFromTheFuture(firedAt, now)) {
      // The clock has been set back, so it is not known which times have fired. That is safe: a time's firing starts
      // only once.
      const { fire, nextAt } = dueSchedule(schedule, await this.#owedAfter(pinned, name, 0), now);
      return { fire: fire && { at: fire.at }, nextAt };
    }
    let due = dueSchedule(schedule, await this.#owedAfter(pinned, name, firedAt), now);
    // A time that fired early, under a clock that ran ahead, is not being skipped.
    for (let left = MOST_FIRED_EARLY; left > 0 && due.fire?.skippedFrom !== undefined; left--) {
      const { skippedFrom } = due.fire;
      if (!(await this.#firings.read(firingIdOf(definition, triggeredId(name, iso(skippedFrom)))))) break;
      due = dueSchedule(schedule, skippedFrom, now);
    }
    return due;
  }

  /** The time after which the schedule owes firings: its last firing, or its publication if that is later. */
  async #owedAfter(latest: DefinitionVersion, name: string, firedAt: number): Promise<number> {
    const { catalog, platform } = this.#deps;
    const { name: definition, timezone } = latest.definition;
    const since = await publishedSince(
      catalog,
      latest,
      firedAt,
      (earlier) => earlier.timezone === timezone && triggersOf(earlier).has(name),
    );
    const now = platform.clock.now();
    const key = `${definition} ${name} ${since}`;
    if (isFromTheFuture(since, now) && !this.#firstSeen.has(key)) {
      this.#firstSeen.set(key, now);
      platform.logger.warn(
        { definition, trigger: name },
        `A schedule of ${definition} was published under a clock that ran ahead. It counts from now.`,
      );
    }
    const seenAt = this.#firstSeen.get(key);
    return seenAt === undefined ? since : firedAt || seenAt;
  }
}
