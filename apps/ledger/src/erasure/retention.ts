import { hashOf, messageOf } from '@belay/contracts';
import { definitionStream, iso } from '@belay/core';
import type { WakeupIndex } from '@belay/projections';
import { Loop, sleep, type Platform } from '@belay/service';
import type { Catalog } from '../definitions/catalog.ts';
import type { Ownership } from '../dispatch/ownership.ts';
import type { Lookups } from '../projections/lookups.ts';
import type { Triggers } from '../triggers/triggers.ts';
import type { Erasures } from './erasures.ts';
import type { Expiry } from './expiry.ts';

/** Each erasure has a cost of its own, in the store and in the projections, so runs are left to gather. */
const PAUSE = { shortestMs: 5000, longestMs: 3_600_000, shareOfRetain: 0.1 };
const PAGE_RUNS = 500;
const POLL_MS = 100;
/** After this an erasure is left to the sweep, so that it holds up no other. */
const PATIENCE_MS = 60_000;

interface Dependencies {
  readonly platform: Platform;
  readonly index: WakeupIndex;
  readonly ownership: Ownership;
  readonly triggers: Triggers;
  readonly lookups: Lookups;
  readonly catalog: Catalog;
  readonly expiry: Expiry;
  readonly erasures: Erasures;
}

/**
 * Asks for an erasure of the runs that are too old. It stores no position: an erased run leaves the list of runs, so
 * after a restart, a rebuild or a restore, that list shows what is left to do.
 */
export class Retention {
  readonly #deps: Dependencies;
  readonly #loop: Loop;
  /** By definition: the version and the time of this ledger's last pass. */
  readonly #passes = new Map<string, { version: number; at: number }>();

  constructor(deps: Dependencies) {
    this.#deps = deps;
    this.#loop = new Loop(deps.platform.clock);
  }

  start(): void {
    this.#loop.start(() => this.#look(), { delayMs: PAUSE.shortestMs });
  }

  stop(): Promise<void> {
    return this.#loop.stop();
  }

  /** Erases what has expired of one definition, a page at a time. */
  async pass(definition: string): Promise<void> {
    const { platform, lookups, expiry } = this.#deps;
    const now = platform.clock.now();
    for (let cursor: string | undefined; !this.#loop.stopping.aborted;) {
      // Read for each page, so that a halt or a new version stops a long pass.
      const cutoff = (await expiry.cutoff(definition, now)) ?? -Infinity;
      if (cutoff < 0) return;
      const page = await lookups.endedRuns({ definition, before: iso(cutoff), limit: PAGE_RUNS, cursor });
      const runIds =
        page.runIds.length > 0 ? await expiry.expired(page.runIds, { definition, cutoff, now }) : [];
      if (runIds.length > 0) await this.#erase(runIds);
      if (page.nextCursor === null) return;
      cursor = page.nextCursor;
    }
  }

  async #look(): Promise<number> {
    // The ledger of a command fires no triggers, and deletes nothing unasked either.
    if (this.#deps.triggers.started)
      await this.#passOverAll().catch((error: unknown) => this.#warn({}, error));
    return PAUSE.shortestMs;
  }

  async #passOverAll(): Promise<void> {
    const { index, ownership } = this.#deps;
    for (const { name, version } of index.lastVersions()) {
      if (ownership.otherOwner(definitionStream(name)) !== undefined) continue;
      await this.#passIfDue(name, version).catch((error: unknown) => this.#warn({ definition: name }, error));
    }
  }

  async #passIfDue(name: string, version: number): Promise<void> {
    const { platform, catalog } = this.#deps;
    const retainMs = (await catalog.version(name, version)).definition.privacy?.retainMs;
    if (retainMs === undefined) return;
    const [last, at] = [this.#passes.get(name), platform.clock.elapsed()];
    const pauseMs = Math.min(PAUSE.longestMs, retainMs * PAUSE.shareOfRetain);
    if (last?.version === version && at - last.at < pauseMs) return;
    await this.pass(name);
    this.#passes.set(name, { version, at });
  }

  /** Ledgers that find the same runs ask for the same erasure. Two that only share some runs repeat a little work. */
  async #erase(runIds: string[]): Promise<void> {
    const { erasures, platform } = this.#deps;
    const { stopping } = this.#loop;
    const erasureId = hashOf(runIds).slice(0, 24);
    await erasures.request(erasureId, { by: 'retention', runIds, expired: true });
    for (let waitedMs = 0; waitedMs < PATIENCE_MS && !stopping.aborted; waitedMs += POLL_MS) {
      await sleep(platform.clock, POLL_MS, stopping);
      const state = await erasures.read(erasureId);
      if (state?.remaining || state?.waiting.length) return;
    }
  }

  #warn(about: object, error: unknown): void {
    this.#deps.platform.logger.warn(about, `Retention will be tried again: ${messageOf(error)}`);
  }
}
