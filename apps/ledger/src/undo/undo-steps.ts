import { isFinalRefusal, messageOf, unlessGone, type Hold } from '@belay/contracts';
import {
  chargesOf,
  deadlineOfDoubt,
  planUndo,
  progressOf,
  readFamily,
  requesterOf,
  returnPurpose,
  stuck,
  type RunState,
  type StepUndo,
  type UndoMove,
  type Write,
} from '@belay/core';
import { undoCallOf } from '@belay/policy';
import type { Budgets } from '../budgets/budgets.ts';
import type { Runs } from '../runs/runs.ts';
import type { Sequels } from '../sequels/sequels.ts';

type Plan = ReturnType<typeof planUndo>;

/** Moves an undo run on. Each step is worked out afresh from the log, so any ledger may repeat it after any crash. */
export class UndoSteps {
  readonly #runs: Runs;
  readonly #budgets: Budgets;
  readonly #sequels: Sequels;

  constructor(runs: Runs, budgets: Budgets, sequels: Sequels) {
    this.#runs = runs;
    this.#budgets = budgets;
    this.#sequels = sequels;
  }

  async step(undo: RunState): Promise<void> {
    let plan = await this.#plan(undo);
    if (plan.move.is === 'settle' && plan.move.doubt.isOfUndo) {
      // The earlier attempt must have had its last chance to give the amount back, before this run gets one.
      await this.#budgets.auditAll(chargesOf(plan.move.write));
      plan = await this.#plan(undo);
    }
    const next = await this.#prepare(undo, plan.move);
    if (next === undefined) return;
    const { standing } = plan;
    await this.#runs.execute(undo.summary.runId, {
      type: 'step_undo',
      progress: progressOf(undo),
      standing,
      next,
    });
  }

  /** The undos that may be waiting for this run: that of the run itself or of the one it undoes, and that of its parent. */
  async waitingOn(run: RunState): Promise<string[]> {
    const { undoOf, runId } = run.summary;
    const summary = (undoOf === undefined ? run : await this.#runs.kept(undoOf))?.summary;
    const parent = summary?.parentRunId ? await this.#runs.kept(summary.parentRunId) : undefined;
    const asker = run.undo ? run.summary.parentRunId : null;
    const undos = new Set([summary?.undoneBy, parent?.summary.undoneBy, asker ?? undefined]);
    return [...undos].filter((it) => it !== undefined).filter((it) => it !== runId);
  }

  async #plan(undo: RunState): Promise<Plan> {
    let erased: string | undefined;
    const read = (runId: string): Promise<RunState | undefined> =>
      this.#runs.find(runId).catch((error: unknown) => {
        erased = runId;
        return unlessGone(error);
      });
    const plan = planUndo(undo, await readFamily(undo.summary.undoOf ?? '', read));
    if (erased === undefined) return plan;
    return { ...plan, move: stuck(`Run ${erased} was erased, so it is unknown which of its writes stand.`) };
  }

  /** Does what the move needs of other streams. Undefined if that is all, and news of it brings the next step. */
  async #prepare(undo: RunState, move: UndoMove): Promise<StepUndo['next'] | undefined> {
    switch (move.is) {
      case 'call': {
        const call = undoCallOf(undo.pinned.definition, move.write);
        if (typeof call === 'string') return stuck(call);
        return { is: 'propose', call: { ...call, ...(await this.#undoing(undo, move.write)) } };
      }
      case 'settle': {
        const { write, doubt } = move;
        const { callId: settles, tool, judgedArgs: args } = doubt.call;
        const undoing = doubt.isOfUndo ? await this.#undoing(undo, write) : undefined;
        return { is: 'doubt', call: { tool, args, settles, deadline: deadlineOfDoubt(doubt), ...undoing } };
      }
      case 'mark_undone':
        return { is: 'record', event: { type: 'child_undone', ...(await this.#undoing(undo, move.write)) } };
      case 'delegate':
        return {
          is: 'record',
          event: { type: 'undo_delegated', undoes: move.write.ref, undoRunId: move.undoRunId },
        };
      case 'start_child':
        return this.#startChild(undo, move.write, move.child);
      case 'take_over': {
        const reason = `Run ${undo.summary.runId} is ahead of it in the thread, and undoes the same writes.`;
        await this.#runs.execute(move.undoRunId, { type: 'cancel', reason });
        return undefined;
      }
      default:
        return move;
    }
  }

  async #undoing(undo: RunState, write: Write): Promise<{ undoes: Write['ref']; returns?: Hold[] }> {
    const returns = await this.#budgets.promise(undo, chargesOf(write), returnPurpose(undo));
    return { undoes: write.ref, ...(returns.length > 0 && { returns }) };
  }

  async #startChild(undo: RunState, { ref }: Write, child: RunState): Promise<StepUndo['next'] | undefined> {
    const { runId } = child.summary;
    try {
      await this.#sequels.request(runId, {
        kind: 'undo',
        actor: requesterOf(undo),
        after: child.sequels.length,
        skip: undo.undo?.skip,
        parent: {
          runId: undo.summary.runId,
          callId: ref.callId,
          depth: (undo.origin.parent?.depth ?? 0) + 1,
        },
      });
      return undefined;
    } catch (error) {
      if (!isFinalRefusal(error)) throw error;
      return stuck(`The child run ${runId} cannot be undone. ${messageOf(error)}`);
    }
  }
}
