import type { HeldBack, Hold } from '@belay/contracts';
import {
  allCalls,
  findCall,
  firingOf,
  isOpen,
  isOver,
  owedSequel,
  pendingApprovalOf,
  type RunState,
} from '@belay/core';
import pLimit from 'p-limit';
import type { Budgets } from '../budgets/budgets.ts';
import type { Turns } from '../queues/turns.ts';
import type { Runs } from '../runs/runs.ts';
import type { Firings } from '../triggers/firings.ts';
import type { RunFinder } from './finder.ts';

export interface Standing {
  /** Nothing needs their events any more. */
  readonly ready: string[];
  /** A person must act first. Any other run that is not ready will be so by itself. */
  readonly waiting: HeldBack[];
  /** The last `seq` of each run as it was judged. A later event, such as the request for an undo, may need the run again. */
  readonly judgedOn: ReadonlyMap<string, number>;
}

interface Dependencies {
  readonly runs: Runs;
  readonly turns: Turns;
  readonly budgets: Budgets;
  readonly firings: Firings;
  readonly finder: RunFinder;
}

/** Why a run cannot be erased yet. */
interface Need {
  /** Set if that waits for a person. */
  readonly held?: HeldBack | undefined;
}

export const RUNS_AT_ONCE = 16;

/** Brings the runs of an erasure to rest. */
export class Stopper {
  readonly #deps: Dependencies;

  constructor(deps: Dependencies) {
    this.#deps = deps;
  }

  /** Cancels those that are open, except undos, and says which may be erased now. */
  async stop(runIds: readonly string[]): Promise<Standing> {
    const limit = pLimit(RUNS_AT_ONCE);
    const runs = (await limit.map(runIds, (runId) => this.#cancel(runId))).filter((it) => it !== undefined);
    const reasons = new Map<string, HeldBack>();
    const busy = new Set<string>();
    await limit.map(runs, async (run) => {
      const undoing = await this.#undoing(run);
      const doubt = run.undo && !isOver(run) ? undefined : heldBack(run);
      const held = doubt ?? (undoing && (await this.#waitOfUndo(undoing)));
      const need = (held ?? undoing) ? { held } : await this.#need(run);
      if (need?.held) reasons.set(need.held.runId, need.held);
      if (need) busy.add(run.summary.runId);
    });
    const waiting = [...reasons.values()].toSorted((a, b) => a.runId.localeCompare(b.runId));
    // How a call is settled is reported to the run's parent, or to the run that it undoes, and so on upwards.
    const above = new Map(runs.map(({ summary }) => [summary.runId, [summary.parentRunId, summary.undoOf]]));
    for (const runId of busy) for (const it of above.get(runId) ?? []) busy.add(it ?? runId);
    const judgedOn = new Map(runs.map(({ summary, lastSeq }) => [summary.runId, lastSeq]));
    return { ready: runIds.filter((it) => !busy.has(it)), waiting, judgedOn };
  }

  /** Undefined for a run that has its receipt, or that a restored store never saw. */
  async #cancel(runId: string): Promise<RunState | undefined> {
    const { runs } = this.#deps;
    const run = await runs.kept(runId);
    if (run === undefined || isOver(run) || run.undo) return run;
    return (await runs.execute(runId, { type: 'cancel', reason: 'Cancelled for an erasure.' })).state;
  }

  /**
   * The open undo that reads this run, or the run that is about to start a sequel. An undo is never cut short, since no
   * other can follow once the run is gone. It reads the run that it undoes, that run's children, earlier undos and
   * the run that it retried.
   */
  async #undoing(run: RunState): Promise<RunState | undefined> {
    const { runs } = this.#deps;
    const related = new Set([run.summary.runId]);
    for (const runId of related) {
      const it = runId === run.summary.runId ? run : await runs.kept(runId);
      if (it === undefined) continue;
      if (owedSequel(it) ?? (it.undo && !isOver(it))) return it;
      const { parentRunId, undoOf } = it.summary;
      for (const next of [parentRunId, undoOf, it.sequels.at(-1)?.sequelId]) if (next) related.add(next);
    }
    return undefined;
  }

  /** An undo that is queued in a thread waits for whatever the run at the front does. */
  async #waitOfUndo(undo: RunState): Promise<HeldBack | undefined> {
    const { runId, undoOf } = undo.summary;
    const awaitsTurn = undo.stage === 'queued' && !isOver(undo);
    const { summary } = (awaitsTurn ? await this.#deps.turns.front(undo) : undefined) ?? undo;
    if (summary.status !== 'waiting') return undefined;
    const waits = summary.runId === runId ? 'It waits' : `It is behind run ${summary.runId}, which waits`;
    return {
      runId,
      reason: `It undoes run ${undoOf}, and must end first. ${waits} for: ${summary.waitingFor}.`,
    };
  }

  /** Undefined unless another stream has yet to learn something from it. */
  async #need(run: RunState): Promise<Need | undefined> {
    const { runs, budgets, firings, finder } = this.#deps;
    const { runId } = run.summary;
    if (!isOver(run)) return {};
    const { parent } = run.origin;
    const caller = parent && (await runs.kept(parent.runId));
    const call = caller && !isOver(caller) ? findCall(caller, parent.callId) : undefined;
    if (call?.phase.is === 'delegated' && isOpen(call)) return {};
    const start = await finder.start(runId);
    const firing = start && firingOf(start);
    const state = firing && (await firings.read(firing.firingId));
    if (state?.ended !== false) return (await budgets.holdsAnyFor(run, holdsOf(run))) ? {} : undefined;
    const trigger = await firings.live(state.cause.definition, state.cause.trigger);
    if (trigger === undefined || !firings.isHalted(trigger)) return {};
    const reason = 'The trigger that started it is halted in the middle of its work. Lift the halt.';
    return { held: { runId, reason } };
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
