import { messageOf, type RequestOf, type Rollout } from '@belay/contracts';
import { Tally, watchOf, whyWorse } from '@belay/core';
import type { Views } from '@belay/projections';
import { Loop, type Platform } from '@belay/service';
import type { Catalog } from '../definitions/catalog.ts';

const LOOK_EVERY_MS = 1000;
/** A look reads all of a rollout's threads, so a large one is looked at less often. */
const REST_PER_WORK = 30;
const LONGEST_REST_MS = 30_000;
const WATCHER = 'rollout.watch';

/** Compares the sides of each rollout, and rolls back a candidate that is worse. Any number of ledgers may do so at once. */
export class Rollouts {
  readonly #platform: Platform;
  readonly #catalog: Catalog;
  readonly #views: Views;
  readonly #loop: Loop;

  constructor(platform: Platform, catalog: Catalog, views: Views) {
    this.#platform = platform;
    this.#catalog = catalog;
    this.#views = views;
    this.#loop = new Loop(platform.clock);
  }

  start(): void {
    this.#loop.start(() => this.#look(), { delayMs: LOOK_EVERY_MS });
  }

  stop(): Promise<void> {
    return this.#loop.stop();
  }

  async list({ names }: RequestOf<'list_rollouts'>): Promise<Rollout[]> {
    return (await Promise.all(names.map((name) => this.#read(name)))).filter((it) => it !== undefined);
  }

  async #read(name: string): Promise<Rollout | undefined> {
    const { rollout } = await this.#catalog.versions(name);
    if (rollout?.state !== 'running') return rollout && { name, ...rollout };
    const tally = new Tally(watchOf((await this.#catalog.version(name, rollout.version)).definition));
    // Taken first, so that no window counts as closed before its outcomes are folded.
    const now = this.#platform.clock.now();
    await this.#views.eachThread(name, rollout.version, (thread) => tally.add(thread, now));
    return { name, ...rollout, measures: tally.measures() };
  }

  async #look(): Promise<number> {
    const { clock, logger } = this.#platform;
    const began = clock.elapsed();
    try {
      await Promise.all(this.#views.knownRollouts().map((name) => this.#judge(name)));
    } catch (error) {
      logger.error({}, `The ledger cannot compare the sides of a rollout: ${messageOf(error)}`);
    }
    return Math.min(LONGEST_REST_MS, Math.max(LOOK_EVERY_MS, REST_PER_WORK * (clock.elapsed() - began)));
  }

  async #judge(name: string): Promise<void> {
    const rollout = await this.#read(name);
    const reason = rollout?.state === 'running' ? whyWorse(rollout.measures) : undefined;
    if (rollout === undefined || reason === undefined) return;
    const { version, measures: evidence } = rollout;
    const command = { type: 'roll_back', name, version, by: WATCHER, reason, evidence } as const;
    if (!(await this.#catalog.switchVersion(command)).changed) return;
    const fields = { definition: name, definitionVersion: version };
    this.#platform.logger.warn(fields, `Rolled back version ${version} of ${name}. ${reason}`);
  }
}
