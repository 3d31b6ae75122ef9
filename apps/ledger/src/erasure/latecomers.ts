import { ErasedError } from '@belay/contracts';
import { isOver, type RunState } from '@belay/core';
import type { Background } from '../background.ts';
import type { Runs } from '../runs/runs.ts';
import type { Erasures } from './erasures.ts';

/**
 * A ledger that stalls may store a fork or a child only after the erasure of its origin has ended. So such a run's
 * origins are looked at when it starts, and again when it is over, in case a crash lost the first look.
 */
export class Latecomers {
  readonly #runs: Runs;
  readonly #erasures: Erasures;

  constructor(runs: Runs, erasures: Erasures, background: Background) {
    this.#runs = runs;
    this.#erasures = erasures;
    runs.onCommit((before, { state }) => {
      if (before !== undefined && isOver(before) === isOver(state)) return;
      const { runId } = state.summary;
      for (const origin of originsIn(state)) background.start({ runId }, this.#eraseWith(origin, runId));
    });
  }

  async #eraseWith(origin: string, runId: string): Promise<void> {
    try {
      await this.#runs.find(origin);
    } catch (error) {
      if (!(error instanceof ErasedError)) throw error;
      const erasure = await this.#erasures.read(error.receipt.erasureId);
      if (erasure && !erasure.runIds.includes(runId))
        await this.#erasures.request(`late-${runId}`, { ...erasure.order, runIds: [runId] });
    }
  }
}

function originsIn({ origin, summary: { forkedFrom, undoOf, retryOf } }: RunState): Set<string> {
  const origins = [origin.parent?.runId, origin.resultOf?.runId, forkedFrom?.runId, undoOf, retryOf];
  return new Set(origins.filter((it) => it !== undefined));
}
