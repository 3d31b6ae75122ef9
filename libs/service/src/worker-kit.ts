import type { Slot } from '@belay/bus';
import { hasEnded, type RecordOutcome, type WorkKind, type WorkOf } from '@belay/contracts';
import type { RunState } from '@belay/core';
import { onErased } from './erased.ts';
import { giveUp, isHopeless } from './give-up.ts';
import { asWorker, LedgerClient } from './ledger-client.ts';
import type { Platform } from './platform.ts';
import { Quarantine } from './quarantine.ts';
import { RunAborts } from './run-aborts.ts';
import { RunReader, type Neighbour } from './run-reader.ts';

/** Work as its handler gets it: with the slot that it holds. */
export type InHand<Kind extends WorkKind> = WorkOf<Kind> & { readonly slot: Slot };

/** What the workers of one process share, so that each event is folded once among them. */
export class WorkerKit {
  readonly platform: Platform;
  readonly ledger: LedgerClient;
  readonly runs: RunReader;
  readonly aborts: RunAborts;
  readonly quarantine: Quarantine = new Quarantine();

  constructor(platform: Platform, neighbour?: Neighbour) {
    this.platform = platform;
    this.ledger = new LedgerClient(platform);
    this.runs = new RunReader(this.ledger, platform.clock, neighbour);
    this.aborts = new RunAborts(platform);
    onErased(platform, ({ runIds }) => runIds.forEach((runId) => this.runs.forget(runId)));
  }

  /** Reports an attempt at a tool call. If no ledger can record the outcome, the log still learns of a success. */
  async report(work: WorkOf<'execution_requested'>, { outcome, ...claimed }: RecordOutcome): Promise<void> {
    try {
      await this.ledger.ask('record_outcome', { ...claimed, runId: work.runId, outcome }, asWorker(work));
    } catch (error) {
      if (!isHopeless(error)) throw error;
      await giveUp(this.platform, work, error, { ...claimed, succeeded: outcome.status === 'ok' });
    }
  }

  /** Performs work that needs no claim, if its run still waits for it. A second start is logged first, to count crashes. */
  take(
    work: InHand<'plan_requested' | 'check_requested' | 'read_requested'>,
    perform: (run: RunState, abort: Pick<AbortController, 'signal'>) => Promise<void>,
  ): Promise<void> {
    return this.aborts.during(work.runId, async (abort) => {
      // The events that came with the work do not show an ending that came after them.
      const run = await this.runs.awaiting(
        this.aborts.heardOf(work.runId) ? { ...work, tail: undefined } : work,
      );
      if (run === undefined) return;
      const crashes = run.crashes[work.id] ?? 0;
      // The log is believed over the bus, which may have lost its count of deliveries.
      if (!work.again && crashes === 0) return perform(run, abort);
      return this.quarantine.run(crashes, work.slot, async () => {
        const retake = { runId: work.runId, taskId: work.id, takeId: this.platform.uniqueId() };
        const { status } = await this.ledger.ask('retake', retake, asWorker(work));
        // A pending call's work outlives its run.
        if (!hasEnded(status) || (await this.runs.awaiting({ ...work, again: true })))
          await perform(run, abort);
      });
    });
  }
}
