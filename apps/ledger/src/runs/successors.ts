import type { Verdict } from '@belay/contracts';
import { findCall, liveVersion, takesRuns, type RunCommand, type RunState } from '@belay/core';
import { judge, type Successor } from '@belay/policy';
import type { Catalog } from '../definitions/catalog.ts';
import type { Runs } from './runs.ts';

/**
 * Applies the live version's denials to runs on versions that are out of service. The ledger does this because, as with budgets, the
 * guard sees only the run's own stream.
 */
export class Successors {
  readonly #catalog: Catalog;
  readonly #runs: Runs;

  constructor(catalog: Catalog, runs: Runs) {
    this.#catalog = catalog;
    this.#runs = runs;
  }

  /** Undefined while the run's own version is the live one, or the candidate of a rollout. */
  async of(runId: string): Promise<Successor | undefined> {
    const { definition, version } = (await this.#runs.cached(runId)).state.pinned;
    const versions = await this.#catalog.versions(definition.name);
    if (takesRuns(versions, version)) return undefined;
    const live = liveVersion(versions);
    return live === undefined ? 'retirement' : this.#catalog.version(definition.name, live);
  }

  /** The successor that must see these verdicts before they are stored, if any. */
  async over(state: RunState, verdicts: readonly Verdict[]): Promise<Successor | undefined> {
    const { name } = state.pinned.definition;
    // A grant that spends nothing has no effect before its claim, which asks the store for the latest version.
    const actsAtOnce = verdicts.some(
      ({ result, spend, needs }) => result === 'review' || needs !== undefined || spend.length > 0,
    );
    if (!actsAtOnce && takesRuns(await this.#catalog.versionsSeen(name), state.pinned.version))
      return undefined;
    return this.of(state.summary.runId);
  }
}

/** A grant that the successor overrules goes back to the guard, in place of its claim. */
export function overruledGrant(
  run: RunState,
  callId: string,
  successor: Successor,
  now: number,
): RunCommand | undefined {
  const call = findCall(run, callId);
  const isOverruled =
    call?.phase.is === 'granted' && judge(run, call, now, { successor }).overruledBy !== undefined;
  return isOverruled ? { type: 'lapse_grant', callId } : undefined;
}
