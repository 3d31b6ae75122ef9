import { haltCovering, isOver, liveBefore, liveVersion, type RunState } from '@belay/core';
import pLimit from 'p-limit';
import type { Control } from '../control/control.ts';
import type { Catalog } from '../definitions/catalog.ts';
import type { Messages } from '../queues/messages.ts';
import type { Runs } from '../runs/runs.ts';
import type { RunFinder } from './finder.ts';
import type { LegalHolds } from './legal-holds.ts';
import { RUNS_AT_ONCE, type Stopper } from './stopper.ts';

/** The time to notice a slip, such as 3d for 30d, before it deletes what was there. */
const GRACE_MS = 24 * 3_600_000;

interface Dependencies {
  readonly catalog: Catalog;
  readonly control: Control;
  readonly runs: Runs;
  readonly messages: Messages;
  readonly finder: RunFinder;
  readonly stopper: Stopper;
  readonly legalHolds: LegalHolds;
}

interface Pass {
  readonly definition: string;
  readonly cutoff: number;
  readonly now: number;
}

/** Says which runs are past their `privacy.retain`. The version that was last live decides for the runs of all its versions. */
export class Expiry {
  readonly #deps: Dependencies;

  constructor(deps: Dependencies) {
    this.#deps = deps;
  }

  /** The runs that ended before this time are too old. Undefined without `retain`, and `-Infinity` while it is suspended. */
  async cutoff(name: string, now: number): Promise<number | undefined> {
    const { catalog, control } = this.#deps;
    // A retirement changes nothing here. Nor does a candidate, or a version that was rolled back.
    const versions = { ...(await catalog.versions(name)), liveFrom: 1 };
    const retainOf = async (version: number): Promise<number> =>
      (await catalog.version(name, version)).definition.privacy?.retainMs ?? Infinity;
    let version = liveVersion(versions);
    const retainMs = version === undefined ? Infinity : await retainOf(version);
    if (retainMs === Infinity) return undefined;
    if (haltCovering(await control.read(), name, undefined)) return -Infinity;
    const isRecent = (at: string): boolean => now - Date.parse(at) < Math.min(retainMs, GRACE_MS);
    const { switched } = versions;
    if (switched && isRecent(switched.at) && (await retainOf(switched.from)) > retainMs) return -Infinity;
    while (version !== undefined && isRecent((await catalog.version(name, version)).publishedAt)) {
      version = liveBefore(versions, version);
      if (version !== undefined && (await retainOf(version)) > retainMs) return -Infinity;
    }
    return now - retainMs;
  }

  /** Those of the runs that can go now, each with all that came from it. It cancels nothing. */
  async expired(runIds: readonly string[], { definition, cutoff, now }: Pass): Promise<string[]> {
    const { finder, stopper, legalHolds } = this.#deps;
    const cutoffs = new Map([[definition, Promise.resolve(cutoff)]]);
    const cutoffOf = (name: string): Promise<number> => {
      // A child holds its parent's words, so without a `retain` of its own it goes with its parent.
      const found = cutoffs.get(name) ?? this.cutoff(name, now).then((it) => it ?? Infinity);
      cutoffs.set(name, found);
      return found;
    };
    // Most runs lead to no other, and one look shows that for all of them.
    const isAlone = (await finder.cameFrom(runIds)).length === 0;
    const limit = pLimit(RUNS_AT_ONCE);
    const families = await limit.map(runIds, async (it) => (isAlone ? [it] : finder.family([it], false)));
    const members = [...new Set(families.flat())];
    const old = await limit.map(members, async (it) => ((await this.#isOld(it, cutoffOf)) ? [it] : []));
    const free = new Set((await legalHolds.applyTo(await stopper.stop(old.flat()))).ready);
    return [...new Set(families.filter((family) => family.every((it) => free.has(it))).flat())];
  }

  async #isOld(runId: string, cutoffOf: (name: string) => Promise<number>): Promise<boolean> {
    const run = await this.#deps.runs.kept(runId);
    if (run === undefined || !isOver(run) || (await this.#hasOpenAncestor(run))) return false;
    const { definition, endedAt } = run.summary;
    const isPastCutoff = endedAt !== null && Date.parse(endedAt) < (await cutoffOf(definition));
    return isPastCutoff && !(await this.#deps.messages.followsOpenTurn(run));
  }

  /** The rules of a run that goes on still read the calls of its children. */
  async #hasOpenAncestor({ origin: { parent } }: RunState): Promise<boolean> {
    const above = parent && (await this.#deps.runs.kept(parent.runId));
    return above !== undefined && (!isOver(above) || this.#hasOpenAncestor(above));
  }
}
