import type { Clock } from '@belay/contracts';
import { findCall, isOpen, isOver, runStream, settlingOf, type Call, type RunState } from '@belay/core';
import type { WakeupIndex } from '@belay/projections';
import { LRUCache } from 'lru-cache';
import type { Runs } from '../runs/runs.ts';

/** How far ahead the wall clock may be, for a request whose claim this ledger did not see. */
const LARGEST_STEP_MS = 300_000;
/** One that is evicted is timed again, which only makes it wait longer. */
const MOST_TIMED = 16_384;

/**
 * Says when a request can no longer land. A wall clock that has stepped forward would say so too early, so the wait is
 * also timed on the monotonic clock, from when this ledger first saw the claim.
 */
export class Settlements {
  readonly #clock: Clock;
  readonly #runs: Runs;
  readonly #index: WakeupIndex;
  readonly #ends = new LRUCache<string, number>({ max: MOST_TIMED });

  constructor(clock: Clock, runs: Runs, index: WakeupIndex) {
    this.#clock = clock;
    this.#runs = runs;
    this.#index = index;
  }

  /** Starts timing the run's requests, and stops for those that nothing can wait for any more. */
  notice(run: RunState): void {
    for (const call of run.calls) {
      if (isOpen(call) || (!isOver(run) && settlingOf(run, call))) this.#endOf(run, call);
      else this.#ends.delete(keyOf(call));
    }
  }

  async settle(run: RunState, callId: string, attempt: number): Promise<void> {
    const { runId } = run.summary;
    const call = findCall(run, callId);
    const leftMs = Math.ceil((call ? this.#endOf(run, call) : 0) - this.#clock.elapsed());
    // The run's other calls may be due sooner, so the next look is not put off for long.
    if (leftMs > 0)
      this.#index.retryAt(runStream(runId), run.lastSeq, this.#clock.now() + Math.min(leftMs, 1000));
    else await this.#runs.execute(runId, { type: 'settle_call', callId, attempt });
  }

  #endOf(run: RunState, call: Call): number {
    const settling = settlingOf(run, call);
    if (settling === undefined) return 0;
    const known = this.#ends.get(keyOf(call));
    if (known !== undefined) return known;
    const end =
      this.#clock.elapsed() + Math.min(settling.spanMs, settling.at + LARGEST_STEP_MS - this.#clock.now());
    this.#ends.set(keyOf(call), end);
    return end;
  }
}

function keyOf({ callId, attempts }: Call): string {
  return `${callId} ${attempts.length}`;
}
