import type { Queue } from '@belay/bus';
import { runIdOf, TOPICS, unlessGone, type Announcement, type Task } from '@belay/contracts';
import {
  due,
  followUps,
  isDormant,
  isIdle,
  isOver,
  isQueued,
  isTask,
  newlyDue,
  runStream,
  traceparentOf,
  type InternalTask,
  type FollowUp,
  type RunState,
} from '@belay/core';
import type { Platform } from '@belay/service';
import type { Ownership } from './ownership.ts';
import type { LoadedRun, Runs } from '../runs/runs.ts';
import type { Background } from '../background.ts';
import type { Control } from '../control/control.ts';
import type { Messages } from '../queues/messages.ts';
import type { Turns } from '../queues/turns.ts';
import type { Slots } from '../queues/slots.ts';
import type { BudgetLine } from '../budgets/budget-line.ts';
import type { Budgets } from '../budgets/budgets.ts';
import type { Settlements } from '../work/settlements.ts';
import type { Claims } from '../work/claims.ts';
import type { UndoSteps } from '../undo/undo-steps.ts';
import type { Waits } from '../waits/waits.ts';
import type { OwnCalls } from '../work/own-calls.ts';
import type { InternalTasks } from './internal-tasks.ts';
import { tailFor } from './recent-events.ts';

interface Dependencies {
  readonly platform: Platform;
  readonly ownership: Ownership;
  readonly background: Background;
  readonly control: Control;
  readonly runs: Runs;
  readonly turns: Turns;
  readonly messages: Messages;
  readonly slots: Slots;
  readonly budgets: Budgets;
  readonly budgetLine: BudgetLine;
  readonly settlements: Settlements;
  readonly claims: Claims;
  readonly ownCalls: OwnCalls;
  readonly internalTasks: InternalTasks;
  readonly waits: Waits;
  readonly undoSteps: UndoSteps;
}

const ERASED = { seq: Number.MAX_SAFE_INTEGER, at: 'never' } as const;

/** Does what `due` and `followUps` say: announces tasks to workers, and does the rest itself. */
export class Dispatcher {
  readonly #deps: Dependencies;

  constructor(deps: Dependencies) {
    this.#deps = deps;
    deps.runs.onCommit((before, after) => this.#follow(before, after));
  }

  /** Announces everything that is due, whether or not it was announced before. */
  async look(runId: string): Promise<void> {
    const { runs, claims } = this.#deps;
    const run = await runs.load(runId).catch(unlessGone);
    if (run === undefined) return this.#deps.ownership.setWakeup(runStream(runId), ERASED);
    const orphaned = isOver(run.state) ? undefined : await claims.orphaned(run.state);
    await (orphaned ? runs.execute(runId, orphaned) : this.#perform(run, this.#due(run), true));
  }

  #follow(before: RunState | undefined, after: LoadedRun): void {
    const { platform, background } = this.#deps;
    const { state } = after;
    const { runId, status, definition, intentId } = state.summary;
    platform.bus.broadcast(TOPICS.progress(runId), {});
    if (status !== 'running') {
      // Whoever waits from before the run's start knows only the plain id of its intent.
      for (const id of new Set([runId, runIdOf(definition, intentId)]))
        platform.bus.broadcast(TOPICS.settled(id), {});
    }
    const work = newlyDue(this.#due(after), before, state);
    if (work.length > 0) background.start({ runId }, this.#perform(after, work, false));
    if (before === undefined) return;
    for (const followUp of followUps(before, state))
      background.start({ runId }, this.#followUp(followUp, before, state));
  }

  async #followUp(followUp: FollowUp, before: RunState, after: RunState): Promise<void> {
    const { platform, runs, turns, slots, budgets, budgetLine, ownCalls } = this.#deps;
    switch (followUp.kind) {
      case 'settle_holds':
        return budgets.settleFor(after, followUp.holds);
      case 'release_slot':
        return slots.release(before);
      case 'move_budget_line':
        return budgetLine.moveOn(followUp.budget);
      case 'report_to_parent':
        return ownCalls.report(after);
      case 'tell_undos':
        for (const runId of await this.#deps.undoSteps.waitingOn(after)) await this.look(runId);
        return;
      case 'abort_work':
        return platform.bus.broadcast(TOPICS.abort, { runId: after.summary.runId });
      case 'check_messages':
        return this.#deps.messages.withdrawOvertaken(after);
      case 'leave_wait':
        return this.#deps.waits.leave(followUp.wait);
      case 'pass_turn':
        return turns.moveOn(after);
      case 'check_child':
        if (await runs.kept(followUp.runId)) await this.look(followUp.runId);
    }
  }

  /** Returns what is due now, and records the run's next wake-up in the index. */
  #due({ state, head, at: lastEventAt }: LoadedRun): (Task | InternalTask)[] {
    const now = Math.max(this.#deps.platform.clock.now(), lastEventAt);
    this.#deps.settlements.notice(state);
    const work = due(state, now);
    const wake = work.find(({ kind }) => kind === 'wake' || kind === 'tick');
    const unwoken = isOver(state) ? 'never' : null;
    const at = wake === undefined ? unwoken : wake.kind === 'wake' ? wake.at : now;
    const wakeup = {
      seq: head.seq,
      at,
      idle: isIdle(state),
      active: !isDormant(state),
      queued: isQueued(state),
    } as const;
    this.#deps.ownership.setWakeup(runStream(state.summary.runId), wakeup);
    return work.filter((it) => it.kind !== 'wake');
  }

  async #perform(loaded: LoadedRun, work: readonly (Task | InternalTask)[], again: boolean): Promise<void> {
    const { runs, control, internalTasks } = this.#deps;
    const run = loaded.state;
    const obstacle = isOver(run) ? undefined : control.obstacle(run, work.filter(isTask).map(toolOfTask));
    if (obstacle) await runs.execute(run.summary.runId, obstacle);
    else
      await Promise.all(
        work.map((it) =>
          isTask(it) ? this.#announce(loaded, it, again) : internalTasks.perform(run, it, again),
        ),
      );
  }

  #announce(run: LoadedRun, task: Task, again: boolean): Promise<void> {
    const { bus } = this.#deps.platform;
    const { runId, definition, definitionVersion } = run.state.summary;
    const work: Task & Announcement = {
      ...task,
      runId,
      definition,
      definitionVersion,
      ledger: bus.id,
      owner: this.#deps.ownership.otherOwner(runStream(runId)),
      traceparent: traceparentOf(run.state),
      again,
    };
    const tail = again ? undefined : tailFor(task, run);
    const fuller = tail && { ...work, tail };
    // The sweep announces lost work again, and then reports why the bus refuses it.
    return bus.enqueue(queueOf(task, definition), task.id, work, { confirm: again, fuller });
  }
}

/** A check waits for nothing outside, so all agents' checks share one queue. */
function queueOf(task: Task, agent: string): Queue {
  const { kind, pool } = task;
  return { kind, pool, share: kind === 'check_requested' ? undefined : { agent, tool: toolOfTask(task) } };
}

function toolOfTask(task: Task): string | undefined {
  return 'tool' in task ? task.tool : undefined;
}
