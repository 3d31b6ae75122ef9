import {
  refuse,
  RefusedError,
  type AttachedOutcome,
  type OutcomeClaim,
  type OutcomeReport,
  type RequestOf,
  type Within,
} from '@belay/contracts';
import { outcomeClaimDecider, outcomeStream, reportHashOf, type ClaimOutcome } from '@belay/core';
import { Journal, type Log } from '@belay/journal';
import type { Masks } from '../masking/masks.ts';
import type { Lookups } from '../projections/lookups.ts';
import type { Runs } from '../runs/runs.ts';
import type { Names } from '../store/names.ts';

/** Attaches business outcomes to runs, once for each id. */
export class BusinessOutcomes {
  readonly #claims: Journal<OutcomeClaim | undefined, ClaimOutcome, OutcomeClaim>;
  readonly #runs: Runs;
  readonly #lookups: Lookups;
  readonly #names: Names;
  readonly #masks: Masks;

  constructor(log: Log, runs: Runs, lookups: Lookups, names: Names, masks: Masks) {
    this.#masks = masks;
    this.#names = names;
    this.#claims = new Journal(log, outcomeClaimDecider);
    this.#runs = runs;
    this.#lookups = lookups;
  }

  /** The id is claimed first. A crash after that leaves the sender without an answer, and its resend finishes the job. */
  async attach({ report, actor, within }: RequestOf<'record_business_outcome'>): Promise<AttachedOutcome> {
    const stream = await this.#names.stream(outcomeStream(report.id.toWellFormed()));
    const { state: earlier } = await this.#claims.load(stream);
    const found = earlier?.runId ?? (await this.#find(report, within));
    // It covers what is masked, so it is keyed, unless it was claimed before the store had a naming key.
    const plain = reportHashOf(report);
    const reportHash = earlier?.reportHash === plain ? plain : this.#names.digest(plain);
    const { state: claim } = await this.#claims.execute(stream, { id: report.id, runId: found, reportHash });
    const runId = claim?.runId ?? found;
    if (!(await this.#reaches(runId, within))) throw notFound(report);
    const { runId: _given, ...outcome } = report;
    await this.#runs.execute(runId, { type: 'record_business_outcome', outcome, by: actor.name });
    return { ...outcome, runId };
  }

  /** If several runs have the same ref, the first is chosen: it created the record, and the others only found it. */
  async #find(report: OutcomeReport, within: Within): Promise<string> {
    const { runId, ref = '' } = report;
    for (const candidate of runId === undefined ? await this.#runsWith(ref) : [runId]) {
      if (await this.#reaches(candidate, within)) return candidate;
    }
    throw notFound(report);
  }

  async #runsWith(ref: string): Promise<string[]> {
    const plain = await this.#lookups.runsWithRef(ref);
    if (plain.length > 0) return plain;
    const [, ...masked] = await this.#masks.formsOf(ref, 'ref');
    return (await Promise.all(masked.map((form) => this.#lookups.runsWithRef(form)))).flat();
  }

  async #reaches(runId: string, within: Within): Promise<boolean> {
    try {
      await this.#runs.load(runId, within);
      return true;
    } catch (error) {
      if (error instanceof RefusedError && error.refusal.code === 'not_found') return false;
      throw error;
    }
  }
}

function notFound({ runId, ref }: OutcomeReport): RefusedError {
  const what =
    runId === undefined ? `whose tools gave the ref ${JSON.stringify(ref)}` : JSON.stringify(runId);
  return new RefusedError(refuse('not_found', `There is no run ${what}.`));
}
