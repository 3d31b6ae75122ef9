import { TOPICS, type Announcement, type Hold, type Task } from '@belay/contracts';
import {
  announcedTasks,
  childRunIdOf,
  due,
  isDormant,
  isIdle,
  isOpen,
  isOver,
  isTask,
  pendingApprovalOf,
  runStream,
  traceparentOf,
  type Errand,
  type RunState,
} from '@belay/core';
import type { Platform } from '@belay/service';
import type { Views } from '@belay/projections';
import type { LoadedRun, Runs } from '../runs/runs.ts';
import type { Background } from '../background.ts';
import type { Control } from '../control/control.ts';
import type { Turns } from '../queues/turns.ts';
import type { Slots } from '../queues/slots.ts';
import type { Budgets } from '../budgets/budgets.ts';
import type { Settlements } from '../work/settlements.ts';
import type { Claims } from '../work/claims.ts';
import type { OwnCalls } from '../work/own-calls.ts';
import type { InternalTasks } from './internal-tasks.ts';
import { tailFor } from './recent-events.ts';

interface Dependencies {
  readonly platform: Platform;
  readonly views: Views;
  readonly background: Background;
  readonly control: Control;
  readonly runs: Runs;
  readonly turns: Turns;
  readonly slots: Slots;
  readonly budgets: Budgets;
  readonly settlements: Settlements;
  readonly claims: Claims;
  readonly ownCalls: OwnCalls;
  readonly internalTasks: InternalTasks;
}

/** Does what `due` says: announces tasks, and runs the ledger's own errands. */
export class Dispatcher {
  readonly #deps: Dependencies;

  constructor(deps: Dependencies) {
    this.#deps = deps;
    deps.runs.onCommit((before, after) => this.#follow(before, after));
  }

  /** Announces everything that is due, whether or not it was announced before. */
  async look(runId: string): Promise<void> {
    const { runs, claims } = this.#deps;
    const run = await runs.load(runId);
    const orphaned = isOver(run.state) ? undefined : await claims.orphaned(run.state);
    await (orphaned ? runs.execute(runId, orphaned) : this.#perform(run, this.#due(run), true));
  }

  #follow(before: RunState | undefined, after: LoadedRun): void {
    const { platform, background } = this.#deps;
    const { state } = after;
    const { runId, status } = state.summary;
    platform.bus.broadcast(TOPICS.progress(runId), {});
    if (status !== 'running') platform.bus.broadcast(TOPICS.settled(runId), {});
    const dueNow = this.#due(after);
    const announced = idsAnnounced(dueNow.some(isTask) ? before : undefined);
    const work = dueNow.filter((it) => (isTask(it) ? !announced.has(it.id) : !isUnderWay(it, before, state)));
    if (work.length > 0) background.start({ runId }, this.#perform(after, work, false));
    for (const shortcut of before ? this.#shortcuts(before, state) : [])
      background.start({ runId }, shortcut);
  }

  /** Tells those who wait on this run. Each of them would also find out by itself, only later. */
  *#shortcuts(before: RunState, run: RunState): Iterable<Promise<unknown>> {
    const { platform, runs, turns, slots, budgets, ownCalls } = this.#deps;
    const { runId, status, thread } = run.summary;
    const holds = holdsInUse(before);
    if (holds.length > 0) yield budgets.settleFor(run, holds);
    const ended = isOver(run) && !isOver(before);
    if (run.pinned.definition.concurrency && (ended || run.slot.ticket > before.slot.ticket))
      yield slots.release(before);
    if (run.origin.parent && status !== before.summary.status) yield ownCalls.report(run);
    if (!ended) return;
    if (status !== 'completed') platform.bus.broadcast(TOPICS.abort, { runId });
    if (thread !== null) yield turns.moveOn(run);
    for (const call of before.calls.filter(({ phase }) => phase.is === 'delegated')) {
      const child = childRunIdOf(before, call);
      if (child) yield runs.exists(child).then((exists) => (exists ? this.look(child) : undefined));
    }
  }

  /** What is due now. When to look again goes to the index. */
  #due({ state, head, at: lastEventAt }: LoadedRun): (Task | Errand)[] {
    const now = Math.max(this.#deps.platform.clock.now(), lastEventAt);
    this.#deps.settlements.notice(state);
    const work = due(state, now);
    const wake = work.find(({ kind }) => kind === 'wake' || kind === 'tick');
    const at = isOver(state) ? 'never' : wake === undefined ? null : wake.kind === 'wake' ? wake.at : now;
    const wakeup = { seq: head.seq, at, idle: isIdle(state), active: !isDormant(state) } as const;
    this.#deps.views.setWakeup(runStream(state.summary.runId), wakeup);
    return work.filter((it) => it.kind !== 'wake');
  }

  async #perform(loaded: LoadedRun, work: readonly (Task | Errand)[], again: boolean): Promise<void> {
    const { runs, control, internalTasks } = this.#deps;
    const run = loaded.state;
    if (isOver(run)) return;
    const obstacle = control.obstacle(run, work.filter(isTask).map(toolOfTask));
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
      traceparent: traceparentOf(run.state),
      again,
      tail: again ? undefined : tailFor(task, run, bus.spareWorkBytes),
    };
    // The sweep announces lost work again, and then reports why the bus refuses it.
    return bus.enqueue(task, task.id, work, { confirm: again });
  }
}

/** A call is followed when it changes, not at each event of the calls beside it. A note could be kept twice. */
function isUnderWay(errand: Errand, before: RunState | undefined, after: RunState): boolean {
  if (errand.kind !== 'follow_own' || before === undefined) return false;
  const phaseIn = (run: RunState): unknown => run.calls.find(({ callId }) => callId === errand.callId)?.phase;
  return phaseIn(before) === phaseIn(after);
}

function idsAnnounced(run: RunState | undefined): Set<string> {
  return new Set(run && announcedTasks(run).map(({ id }) => id));
}

function toolOfTask(task: Task): string | undefined {
  return 'tool' in task ? task.tool : undefined;
}

function holdsInUse({ calls, billing }: RunState): Hold[] {
  const unsettled = billing.claims.filter(({ usd }) => usd === undefined);
  const undecided = calls.filter((call) => isOpen(call) || pendingApprovalOf(call) !== undefined);
  return [...undecided.flatMap(({ holds }) => holds), ...unsettled.map(({ hold }) => hold)];
}
