import { type HeldBack, type LegalHoldChange, type LegalHoldEvent } from '@belay/contracts';
import {
  clearedRuns,
  findLegalHold,
  LEGAL_HOLDS_STREAM,
  legalHoldsDecider,
  originsOf,
  without,
  type LegalHoldsCommand,
  type LegalHoldsState,
  type StoredLegalHold,
} from '@belay/core';
import { Journal, type Log } from '@belay/journal';
import pLimit from 'p-limit';
import type { LedgerOptions } from '../options.ts';
import type { Names } from '../store/names.ts';
import type { RunFinder } from './finder.ts';
import { RUNS_AT_ONCE, type Standing } from './stopper.ts';

interface Dependencies {
  readonly options: LedgerOptions;
  readonly names: Names;
  readonly finder: RunFinder;
}

/** Says which runs the legal holds keep, and clears the others for erasure. */
export class LegalHolds {
  readonly #deps: Dependencies;
  readonly #journal: Journal<LegalHoldsState, LegalHoldsCommand, LegalHoldEvent>;
  #hasAppliedSaved = false;

  constructor(log: Log, deps: Dependencies) {
    this.#deps = deps;
    this.#journal = new Journal(log, legalHoldsDecider);
  }

  /** A store that was restored from a backup gets back the legal holds that it lost, before anything rests on them. */
  async read(): Promise<LegalHoldsState> {
    if (!this.#hasAppliedSaved) {
      for (const change of this.#deps.options.savedLegalHolds?.read() ?? []) await this.#applySaved(change);
      this.#hasAppliedSaved = true;
    }
    return (await this.#journal.load(LEGAL_HOLDS_STREAM)).state;
  }

  /** Safe to repeat. */
  async change(change: LegalHoldChange): Promise<LegalHoldsState> {
    await this.read();
    const state = await this.#execute(change);
    this.#deps.options.savedLegalHolds?.add(change);
    return state;
  }

  hashOf(subject: string): string {
    return this.#deps.names.person(subject);
  }

  /** What a legal hold records of its subject. */
  async hashesOf(subject: string): Promise<Pick<StoredLegalHold, 'subjectHash' | 'maskedHashes'>> {
    const subjectHash = this.hashOf(subject);
    const all = (await this.#deps.finder.formsOf(subject)).map((form) => this.hashOf(form));
    const maskedHashes = without(all, [subjectHash]);
    return { subjectHash, ...(maskedHashes.length > 0 && { maskedHashes }) };
  }

  /** Those of the runs that a legal hold keeps now. */
  async keeping(runIds: readonly string[]): Promise<HeldBack[]> {
    return this.#kept(await this.read(), runIds);
  }

  /** The runs that a legal hold keeps wait for its release. */
  async applyTo({ ready, waiting, judgedOn }: Standing): Promise<Standing> {
    const kept = await this.keeping(ready);
    return { ready: without(ready, idsOf(kept)), waiting: [...waiting, ...kept], judgedOn };
  }

  /** Those of the runs that may be erased. That is final: no later legal hold keeps them. */
  async clear(erasureId: string, runIds: readonly string[]): Promise<string[]> {
    const before = await this.read();
    const free = without(runIds, idsOf(await this.#kept(before, runIds)));
    const after = await this.#execute({
      type: 'clear',
      erasureId,
      runIds: free,
      placed: before.placed.length,
    });
    return without(free, without(free, after.cleared[erasureId] ?? []));
  }

  /** For an erasure that has no run left. */
  async close(erasureId: string): Promise<void> {
    await this.#execute({ type: 'close', erasureId });
  }

  async #kept(state: LegalHoldsState, runIds: readonly string[]): Promise<HeldBack[]> {
    const inForce = state.placed.filter(({ released }) => !released);
    if (inForce.length === 0) return [];
    const keepers = new Map<string, string>();
    for (const { legalHoldId, subjectHash, maskedHashes = [], runIds: held } of inForce)
      for (const key of subjectHash === undefined ? held : [subjectHash, ...maskedHashes, ...held])
        keepers.set(key, legalHoldId);
    const kept = await pLimit(RUNS_AT_ONCE).map(without(runIds, clearedRuns(state)), async (runId) => {
      const keeper = await this.#keeperOf(runId, keepers);
      return keeper === undefined ? [] : [{ runId, reason: `The legal hold ${keeper} keeps it.` }];
    });
    return kept.flat();
  }

  /** A legal hold also keeps the later runs of its person, and all that comes from a run that it keeps. */
  async #keeperOf(runId: string, keepers: ReadonlyMap<string, string>): Promise<string | undefined> {
    const { finder } = this.#deps;
    const line = new Set([runId]);
    for (const it of line) {
      const start = await finder.start(it);
      if (start === undefined) continue;
      const subject = start.subject ?? (await finder.subjectOf(it));
      const keeper = keepers.get(it) ?? (subject === undefined ? subject : keepers.get(this.hashOf(subject)));
      if (keeper !== undefined) return keeper;
      for (const origin of originsOf(start)) line.add(origin);
    }
    return undefined;
  }

  /** Another ledger may have noted the placing, and this one only the release. */
  async #applySaved(change: LegalHoldChange): Promise<void> {
    const { state } = await this.#journal.load(LEGAL_HOLDS_STREAM);
    if (change.type === 'legal_hold_placed' || findLegalHold(state, change.legalHoldId))
      await this.#execute(change);
  }

  async #execute(command: LegalHoldsCommand): Promise<LegalHoldsState> {
    return (await this.#journal.execute(LEGAL_HOLDS_STREAM, command)).state;
  }
}

function idsOf(kept: readonly HeldBack[]): string[] {
  return kept.map(({ runId }) => runId);
}
