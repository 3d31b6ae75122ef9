import {
  legalHoldRecord,
  refuse,
  RefusedError,
  type LegalHold,
  type PlacedLegalHold,
  type RequestOf,
} from '@belay/contracts';
import { findLegalHold, type LegalHoldsState, type StoredLegalHold } from '@belay/core';
import type { RunFinder } from './finder.ts';
import type { LegalHolds } from './legal-holds.ts';
import type { Targets } from './targets.ts';

interface Dependencies {
  readonly targets: Targets;
  readonly finder: RunFinder;
  readonly legalHolds: LegalHolds;
}

/** Places, releases and lists legal holds. */
export class LegalHoldApi {
  readonly #deps: Dependencies;

  constructor(deps: Dependencies) {
    this.#deps = deps;
  }

  async place({ legalHoldId, request, actor }: RequestOf<'place_legal_hold'>): Promise<PlacedLegalHold> {
    const { targets, legalHolds } = this.#deps;
    const { subject, runId, reason } = request;
    const state = await legalHolds.change({
      type: 'legal_hold_placed',
      legalHoldId,
      ...(subject === undefined ? { runId } : await legalHolds.hashesOf(subject.toWellFormed())),
      ...(reason && { reason }),
      by: actor.name,
      runIds: await targets.runsOf(request),
    });
    const placed = required(state, legalHoldId);
    // An erasure may have come and gone since the runs were found.
    const runs = (await legalHolds.keeping(placed.runIds)).map((it) => it.runId);
    if (runId === undefined || runs.includes(runId))
      return { ...legalHoldRecord.parse(placed), subject, runs };
    await this.release({ legalHoldId, actor });
    throw new RefusedError(refuse('gone', `Run ${runId} is being erased, so nothing can keep it.`));
  }

  async release({ legalHoldId, actor }: RequestOf<'release_legal_hold'>): Promise<LegalHold> {
    const change = { type: 'legal_hold_released', legalHoldId, by: actor.name } as const;
    return this.#described(required(await this.#deps.legalHolds.change(change), legalHoldId));
  }

  async list(): Promise<LegalHold[]> {
    return Promise.all((await this.#deps.legalHolds.read()).placed.map((it) => this.#described(it)));
  }

  async #described(stored: StoredLegalHold): Promise<LegalHold> {
    const { finder, legalHolds } = this.#deps;
    const [first] = stored.runIds;
    const subject = first && stored.subjectHash && (await finder.subjectOf(first));
    const isTheirs =
      subject && [stored.subjectHash, ...(stored.maskedHashes ?? [])].includes(legalHolds.hashOf(subject));
    return { ...legalHoldRecord.parse(stored), ...(isTheirs && { subject }) };
  }
}

function required(state: LegalHoldsState, legalHoldId: string): StoredLegalHold {
  const found = findLegalHold(state, legalHoldId);
  if (found === undefined) throw new Error('A legal hold was changed, but never placed.');
  return found;
}
