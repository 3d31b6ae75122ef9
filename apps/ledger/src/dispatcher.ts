import { TOPICS, type Announcement, type Hold, type Task } from '@belay/contracts';
import {
  announcedTasks,
  due,
  isOpen,
  isOver,
  isTask,
  runStream,
  type RunState,
  type Work,
} from '@belay/core';
import type { Views } from '@belay/projections';
import type { Platform } from '@belay/service';
import type { Budgets } from './budgets.ts';
import type { Chores } from './chores.ts';
import type { Control } from './control.ts';
import type { LoadedRun, Runs } from './runs.ts';
import type { Turns } from './turns.ts';

export interface DispatcherParts {
  readonly platform: Platform;
  readonly runs: Runs;
  readonly control: Control;
  readonly turns: Turns;
  readonly budgets: Budgets;
  readonly views: Views;
  readonly chores: Chores;
}

/** Does what `due` says: announces tasks, and performs the ledger's own work. */
export class Dispatcher {
  readonly #parts: DispatcherParts;

  constructor(parts: DispatcherParts) {
    this.#parts = parts;
    parts.runs.onCommit((before, after) => this.#follow(before, after));
  }

  /** Announces everything that is due, whether or not it was announced before. */
  async look(runId: string): Promise<void> {
    const run = await this.#parts.runs.load(runId);
    await this.#perform(run.state, this.#due(run), true);
  }

  #follow(before: RunState | undefined, after: LoadedRun): void {
    const { platform, chores, turns, budgets } = this.#parts;
    const { state } = after;
    const { runId, status, thread } = state.summary;
    platform.bus.broadcast(TOPICS.progress(runId), { seq: after.head.seq, status });
    const announced = new Set(before && announcedTasks(before).map(({ id }) => id));
    const work = this.#due(after).filter((it) => !(isTask(it) && announced.has(it.id)));
    if (work.length > 0) chores.start({ runId }, this.#perform(state, work, false));
    if (before === undefined) return;

    const holds = holdsInUse(before);
    if (holds.length > 0) chores.start({ runId }, budgets.settleFor(state, holds));
    if (isOver(before) || !isOver(state)) return;
    if (status !== 'completed') platform.bus.broadcast(TOPICS.abort, { runId });
    if (thread !== null) chores.start({ runId }, turns.moveOn(state));
  }

  /** What is due now. When to look again goes to the index. */
  #due({ state, head, at: lastEventAt }: LoadedRun): Work[] {
    const now = Math.max(this.#parts.platform.clock.now(), lastEventAt);
    const work = due(state, now);
    const wake = work.find(({ kind }) => kind === 'wake' || kind === 'tick');
    const at = isOver(state) ? 'never' : wake === undefined ? null : wake.kind === 'wake' ? wake.at : now;
    const idle = state.summary.waitingFor === 'approval';
    this.#parts.views.setWakeup(runStream(state.summary.runId), { seq: head.seq, at, idle });
    return work.filter(({ kind }) => kind !== 'wake');
  }

  async #perform(run: RunState, work: readonly Work[], again: boolean): Promise<void> {
    const { runs, control } = this.#parts;
    if (isOver(run)) return;
    const tasks = work.filter(isTask);
    const obstacle = control.obstacle(run, tasks.map(toolOfTask));
    if (obstacle) await runs.execute(run.summary.runId, obstacle);
    else
      await Promise.all(
        work.map((it) => (isTask(it) ? this.#announce(run, it, again) : this.#performOwn(run, it))),
      );
  }

  #announce({ summary }: RunState, task: Task, again: boolean): Promise<void> {
    const { bus } = this.#parts.platform;
    const { runId, definition, definitionVersion } = summary;
    const work: Task & Announcement = {
      ...task,
      runId,
      definition,
      definitionVersion,
      ledger: bus.id,
      again,
    };
    return bus.enqueue(task, task.id, work);
  }

  async #performOwn(run: RunState, work: Exclude<Work, Task>): Promise<void> {
    const { runs, control, turns } = this.#parts;
    const { runId } = run.summary;
    if (work.kind === 'tick') {
      await runs.execute(runId, { type: 'tick' });
    } else if (work.kind === 'take_turn') {
      await turns.join(run);
      await turns.moveOn(run);
    } else if (work.kind === 'check_halt') {
      // From the store: this ledger may not have heard of the halt yet, and would take that for its end.
      const { halts } = await control.read();
      if (!halts.some(({ haltId }) => haltId === work.haltId))
        await runs.execute(runId, { type: 'unpark', haltId: work.haltId });
    }
  }
}

function toolOfTask(task: Task): string | undefined {
  return 'tool' in task ? task.tool : undefined;
}

function holdsInUse({ calls, modelClaims }: RunState): Hold[] {
  const unsettled = modelClaims.filter(({ usd }) => usd === undefined);
  return [...calls.filter(isOpen).flatMap(({ holds }) => holds), ...unsettled.map(({ hold }) => hold)];
}
