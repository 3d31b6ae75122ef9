import { eventIn, runEvent, type Definition, type EventOf } from '@belay/contracts';
import { LINKS, restore, runStream } from '@belay/core';
import { readTexts, type Log } from '@belay/journal';
import type { WakeupIndex } from '@belay/projections';
import { subjectIfAny } from '../admission/subject.ts';
import type { Catalog } from '../definitions/catalog.ts';
import type { Masks } from '../masking/masks.ts';
import type { Lookups } from '../projections/lookups.ts';

export type Start = EventOf<'run_started'>;

/** Finds the runs that belong to a person or to each other, by the index and each run's first events. */
export class RunFinder {
  readonly #log: Log;
  readonly #lookups: Lookups;
  readonly #catalog: Catalog;
  readonly #index: WakeupIndex;
  readonly #masks: Masks;

  constructor(log: Log, lookups: Lookups, catalog: Catalog, index: WakeupIndex, masks: Masks) {
    this.#masks = masks;
    this.#log = log;
    this.#lookups = lookups;
    this.#catalog = catalog;
    this.#index = index;
  }

  /** The definitions that say whose data a run holds, retired ones included. */
  async assigning(): Promise<Definition[]> {
    const all = await this.#index.everyLastVersion();
    const definitions = await Promise.all(all.map(({ name }) => this.#today(name)));
    return definitions.filter(({ privacy }) => privacy?.subject !== undefined);
  }

  /** The subject, and each form in which a mask may have stored it. */
  formsOf(subject: string): Promise<string[]> {
    return this.#masks.formsOf(subject);
  }

  /** Runs that began before their definition had a subject are read one by one, under today's expression. */
  async ofSubject(subject: string): Promise<string[]> {
    const forms = await this.#masks.formsOf(subject);
    const found = await this.#runsUnder(forms.map(LINKS.subject));
    for (const definition of await this.assigning()) {
      for (const runId of await this.#runsUnder([LINKS.unassigned(definition.name)]))
        if (forms.includes((await this.#subjectOf(runId, definition)) ?? '')) found.push(runId);
    }
    return found;
  }

  /** These runs and all that came from them. With `withThreads`, also their threads' turns that are nobody else's. */
  async family(runIds: readonly string[], withThreads: boolean): Promise<string[]> {
    const found = new Set(runIds);
    const threads = new Set<string>();
    for (let fresh = [...found]; fresh.length > 0;) {
      const next = await this.cameFrom(fresh);
      for (const runId of withThreads ? fresh : []) next.push(...(await this.#turnsBeside(runId, threads)));
      fresh = [...new Set(next)].filter((it) => !found.has(it));
      for (const runId of fresh) found.add(runId);
    }
    return [...found];
  }

  /** The runs that came directly from these. */
  cameFrom(runIds: readonly string[]): Promise<string[]> {
    return this.#runsUnder(runIds.map(LINKS.origin));
  }

  /** Its own, or else what today's expression comes to. */
  async subjectOf(runId: string): Promise<string | undefined> {
    const start = await this.start(runId);
    if (start === undefined || start.subject !== undefined) return start?.subject;
    return this.#subjectOf(runId, await this.#today(start.definition));
  }

  /** Undefined for a run that never began, or whose events are deleted. */
  async start(runId: string): Promise<Start | undefined> {
    const [json = ''] = await readTexts(this.#log.store, runStream(runId), 0, 1);
    const event = eventIn(runEvent, json);
    return event?.type === 'run_started' ? event : undefined;
  }

  async #turnsBeside(runId: string, seen: Set<string>): Promise<string[]> {
    const start = await this.start(runId);
    if (start === undefined || start.thread === null) return [];
    const today = await this.#today(start.definition);
    const subject = await this.#subjectOf(runId, today);
    const key = LINKS.turn(start.definition, start.thread);
    const look = JSON.stringify([key, subject]);
    if (seen.has(look)) return [];
    seen.add(look);
    const turns: string[] = [];
    for (const turn of await this.#runsUnder([key]))
      if (((await this.#subjectOf(turn, today)) ?? subject) === subject) turns.push(turn);
    return turns;
  }

  async #subjectOf(runId: string, today: Definition): Promise<string | undefined> {
    const { store, contents } = this.#log;
    const texts = await readTexts(store, runStream(runId), 0, 2);
    const [start, intent] = texts.map((json) => eventIn(runEvent, json));
    if (start?.type !== 'run_started' || intent?.type !== 'user_intent') return undefined;
    if (start.subject !== undefined || today.privacy?.subject === undefined) return start.subject;
    const { input } = await restore(intent, (hash) => contents.get(hash));
    return subjectIfAny(today, { input, runId, requester: start.requester });
  }

  /** The latest version, or the last one of a definition that is retired. */
  async #today(name: string): Promise<Definition> {
    const latest = await this.#catalog.latest(name);
    return (latest ?? (await this.#catalog.version(name, await this.#catalog.lastVersion(name)))).definition;
  }

  async #runsUnder(keys: string[]): Promise<string[]> {
    return (await this.#lookups.linked(keys)).flat().map((stream) => stream.slice('run-'.length));
  }
}
