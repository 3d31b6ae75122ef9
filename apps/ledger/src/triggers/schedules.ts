import type { DefinitionVersion, TriggerStatus } from '@belay/contracts';
import { definitionStream, dueSchedule, firingIdOf, iso, triggeredId, triggersOf } from '@belay/core';
import type { Parts } from '../parts.ts';
import type { Firings } from './firings.ts';
import type { LiveTrigger } from './intents.ts';

/** How soon to look again at a schedule that is due but held back. */
const HELD_BACK_MS = 500;
/** So that a jump of the clock, or a lost wake-up, delays no firing for long. */
const LONGEST_SLEEP_MS = 60_000;
const MOST_VERSIONS_BACK = 64;

/** Starts the firings of schedules, and tells how each trigger stands. */
export class Schedules {
  readonly #parts: Parts;
  readonly #firings: Firings;

  constructor(parts: Parts, firings: Firings) {
    this.#parts = parts;
    this.#firings = firings;
  }

  /** Fires what is due of one definition. `seq` is how far the index had seen its stream. */
  async look(name: string, seq: number): Promise<void> {
    const { catalog, views, platform } = this.#parts;
    const pinned = await catalog.latest(name);
    const wakes: number[] = [];
    for (const [triggerName, trigger] of pinned ? triggersOf(pinned.definition) : []) {
      if (pinned && trigger.kind === 'schedule')
        wakes.push(await this.#fire(pinned, triggerName, { definition: pinned.definition, trigger }));
    }
    const at = wakes.length === 0 ? 'never' : Math.min(platform.clock.now() + LONGEST_SLEEP_MS, ...wakes);
    views.setWakeup(definitionStream(name), { seq, at });
  }

  async status(name: string, hasSubjects: boolean): Promise<TriggerStatus[]> {
    const { definitions, views, control, platform } = this.#parts;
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
        ...(await views.triggerHistory(name, triggerName)),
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
    const { views, platform } = this.#parts;
    const { name: definition, timezone } = pinned.definition;
    const { lastFiring } = await views.triggerHistory(definition, name);
    const after = await this.#owedAfter(pinned, name, lastFiring ? Date.parse(lastFiring.dueAt) : 0);
    const now = platform.clock.now();
    const { fire, nextAt } = dueSchedule({ pattern: live.trigger.schedule, timezone }, after, now);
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

  /** Its last firing, or when it was published if that is later. A version that left it alone does not count. */
  async #owedAfter(latest: DefinitionVersion, name: string, firedAt: number): Promise<number> {
    const { catalog } = this.#parts;
    const { name: definition, timezone } = latest.definition;
    const floor = Math.max(await catalog.liveFrom(definition), latest.version - MOST_VERSIONS_BACK);
    let oldest = latest;
    while (oldest.version > floor && Date.parse(oldest.publishedAt) > firedAt) {
      const earlier = await catalog.version(definition, oldest.version - 1);
      if (earlier.definition.timezone !== timezone || !triggersOf(earlier.definition).has(name)) break;
      oldest = earlier;
    }
    return Math.max(firedAt, Date.parse(oldest.publishedAt));
  }
}
