import type { HeldBack, Hold } from '@belay/contracts';
import { allCalls, findCall, firingOf, isOpen, isOver, pendingApprovalOf, type RunState } from '@belay/core';
import pLimit from 'p-limit';
import type { Budgets } from '../budgets/budgets.ts';
import type { Runs } from '../runs/runs.ts';
import type { Firings } from '../triggers/firings.ts';
import type { RunFinder } from './finder.ts';

export interface Standing {
  /** Nothing needs their events any more. */
  readonly ready: string[];
  /** A person must act first. Any other run that is not ready will be so by itself. */
  readonly waiting: HeldBack[];
}

interface Dependencies {
  readonly runs: Runs;
  readonly budgets: Budgets;
  readonly firings: Firings;
  readonly finder: RunFinder;
}

export const RUNS_AT_ONCE = 16;

/** Brings the runs of an erasure to rest. */
export class Stopper {
  readonly #deps: Dependencies;

  constructor(deps: Dependencies) {
    this.#deps = deps;
  }

  /** Cancels those that are open, and says which may be erased now. */
  async stop(runIds: readonly string[]): Promise<Standing> {
    const limit = pLimit(RUNS_AT_ONCE);
    const runs = (await limit.map(runIds, (runId) => this.#cancel(runId))).filter((it) => it !== undefined);
    const waiting = runs.flatMap((run) => heldBack(run) ?? []);
    const busy = new Set(waiting.map(({ runId }) => runId));
    await limit.map(runs, async (run) => (await this.#isNeeded(run)) && busy.add(run.summary.runId));
    // How a call is settled is reported to the run's parent, or to the run that it undoes, and so on upwards.
    const above = new Map(runs.map(({ summary }) => [summary.runId, [summary.parentRunId, summary.undoOf]]));
    for (const runId of busy) for (const it of above.get(runId) ?? []) busy.add(it ?? runId);
    return { ready: runIds.filter((it) => !busy.has(it)), waiting };
  }

  /** Undefined for a run that has its receipt, or that a restored store never saw. */
  async #cancel(runId: string): Promise<RunState | undefined> {
    const { runs } = this.#deps;
    const run = await runs.kept(runId);
    if (run === undefined || isOver(run)) return run;
    return (await runs.execute(runId, { type: 'cancel', reason: 'Cancelled for an erasure.' })).state;
  }

  /** Whether another stream has yet to learn something from it. */
  async #isNeeded(run: RunState): Promise<boolean> {
    const { runs, budgets, firings, finder } = this.#deps;
    const { runId } = run.summary;
    if (!isOver(run)) return true;
    const { parent } = run.origin;
    const caller = parent && (await runs.kept(parent.runId));
    const call = caller && !isOver(caller) ? findCall(caller, parent.callId) : undefined;
    if (call?.phase.is === 'delegated' && isOpen(call)) return true;
    const start = await finder.start(runId);
    const firing = start && firingOf(start);
    if (firing && (await firings.read(firing.firingId))?.ended === false) return true;
    return budgets.holdsAnyFor(run, holdsOf(run));
  }
}

function heldBack(run: RunState): HeldBack | undefined {
  const [doubt] = allCalls(run).filter((call) => pendingApprovalOf(call) !== undefined);
  if (doubt === undefined) return undefined;
  const reason = `It is unknown whether ${doubt.tool} took effect. Settle the approval ${pendingApprovalOf(doubt)}.`;
  return { runId: run.summary.runId, reason };
}

function holdsOf(run: RunState): Hold[] {
  return [
    ...allCalls(run).flatMap(({ holds }) => holds),
    ...run.billing.claims.map(({ hold }) => hold),
    ...(run.undo?.steps.flatMap(({ returns = [] }) => returns) ?? []),
  ];
}
