import { reachFor, waitOf, type InternalTask, type RunState } from '@belay/core';
import { scopeOf, tryHolds } from '@belay/policy';
import type { Platform } from '@belay/service';
import type { BudgetLine } from '../budgets/budget-line.ts';
import type { Control } from '../control/control.ts';
import type { Conversations } from '../conversations/conversations.ts';
import type { Runs } from '../runs/runs.ts';
import type { Sequels } from '../sequels/sequels.ts';
import type { Messages } from '../queues/messages.ts';
import type { Turns } from '../queues/turns.ts';
import type { Slots } from '../queues/slots.ts';
import type { PendingCalls } from '../work/pending-calls.ts';
import type { Settlements } from '../work/settlements.ts';
import type { Memories } from '../memory/memories.ts';
import type { UndoSteps } from '../undo/undo-steps.ts';
import type { Waits } from '../waits/waits.ts';
import type { OwnCalls } from '../work/own-calls.ts';

interface Dependencies {
  readonly platform: Platform;
  readonly control: Control;
  readonly runs: Runs;
  readonly turns: Turns;
  readonly messages: Messages;
  readonly slots: Slots;
  readonly budgetLine: BudgetLine;
  readonly settlements: Settlements;
  readonly memories: Memories;
  readonly conversations: Conversations;
  readonly ownCalls: OwnCalls;
  readonly pendingCalls: PendingCalls;
  readonly sequels: Sequels;
  readonly undoSteps: UndoSteps;
  readonly waits: Waits;
}

/** The work that the ledger does itself, because it touches only the log. */
export class InternalTasks {
  readonly #deps: Dependencies;

  constructor(deps: Dependencies) {
    this.#deps = deps;
  }

  /** `again`: the task was due before, and has not got done. */
  async perform(run: RunState, task: InternalTask, again: boolean): Promise<unknown> {
    const { platform, runs, control, turns, slots, budgetLine, memories, ownCalls, settlements } = this.#deps;
    const { runId } = run.summary;
    switch (task.kind) {
      case 'tick':
        return runs.execute(runId, { type: 'tick' });
      case 'take_turn':
        await turns.join(run);
        // A crash may have kept this message from a confirmation that it waits behind.
        if (again) await this.#deps.messages.withdrawOvertaken(run);
        return turns.moveOn(run);
      case 'take_slot':
        return slots.take(run, again);
      case 'await_budget':
        return budgetLine.join(run);
      case 'check_halt': {
        // Read the store. A cache that has not seen the halt yet would make it look lifted.
        const inForce = (await control.read()).halts.some(({ haltId }) => haltId === task.haltId);
        return inForce || runs.execute(runId, { type: 'unpark', haltId: task.haltId });
      }
      case 'load_memory':
        return runs.execute(runId, { type: 'load_memory', notes: await memories.notes(run) });
      case 'choose_stage': {
        const seen = await this.#deps.conversations.read(run, reachFor([task.when]));
        const applies = tryHolds(task.when, scopeOf(seen, undefined, platform.clock.now()));
        return runs.execute(runId, { type: 'choose_stage', stage: task.stage, applies });
      }
      case 'settle_call':
        return settlements.settle(run, task.callId, task.attempt);
      case 'start_result_turn':
        return this.#deps.pendingCalls.startResultTurn(run, task.callId);
      case 'start_sequel':
        return this.#deps.sequels.startOwed(run);
      case 'step_undo':
        return this.#deps.undoSteps.step(run);
      case 'claim_own':
        return ownCalls.claim(run, task.callId);
      case 'end_wait':
      case 'follow_own':
        return (waitOf(run, task.callId) ? this.#deps.waits : ownCalls).follow(run, task.callId);
    }
  }
}
