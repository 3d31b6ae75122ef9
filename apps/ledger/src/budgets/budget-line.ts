import { unlessGone, type Hold } from '@belay/contracts';
import {
  awaitsBudget,
  budgetLineStream,
  isModelHold,
  modelPurpose,
  type OpenHold,
  type RunState,
} from '@belay/core';
import type { Background } from '../background.ts';
import type { Queues } from '../queues/queues.ts';
import type { Runs } from '../runs/runs.ts';
import type { Budgets, Shortfall } from './budgets.ts';

const WAITERS_AT_ONCE = 16;

interface Dependencies {
  readonly background: Background;
  readonly budgets: Budgets;
  readonly queues: Queues;
  readonly runs: Runs;
}

/**
 * Runs wait here, first come first served, while other holds keep their model call's estimate out of its budget. The
 * estimate is reserved before its run is woken, so nobody can take the room meanwhile. An entry names a run and its
 * billing round, and is done for good once the run has left that round or had its turn, so any ledger may clear it.
 */
export class BudgetLine {
  readonly #deps: Dependencies;
  /** The budgets whose lines are being moved on, and whether something has changed since that began. */
  readonly #moving = new Map<string, { isStale: boolean }>();

  constructor(deps: Dependencies) {
    this.#deps = deps;
    deps.budgets.onSettled((hold) => this.#settled(hold));
  }

  /**
   * Holds the estimate of the run's next model call. Estimates run high, and calls in flight will give most of theirs
   * back, so a run that they keep out is made to wait. A shortfall is for an estimate that can never fit.
   */
  async reserve(run: RunState, budget: string, amount: string): Promise<Hold[] | Shortfall | 'waiting'> {
    const { budgets, queues, runs } = this.#deps;
    const { wait, round } = run.billing;
    const mayGo = wait?.hasTurn ?? (await queues.load(budgetLineStream(budget))).line.length === 0;
    const found = mayGo
      ? await this.#hold(run, budget, amount)
      : await budgets.shortfallOf(run, { budget, key: '', amount });
    if (Array.isArray(found) || found?.mayFitLater === false) return found;
    await runs.execute(run.summary.runId, { type: 'await_budget', step: run.step + 1, round, amount });
    return 'waiting';
  }

  async join({ summary, billing, pinned }: RunState): Promise<void> {
    const { budget } = pinned.definition.model;
    if (budget === undefined) return;
    const entry = `${summary.runId} ${billing.round}`;
    await this.#deps.queues.execute(budgetLineStream(budget), { type: 'join', entry });
    await this.moveOn(budget);
  }

  /** Wakes those at the front for whom there is room. Calls that come meanwhile share one more pass. */
  async moveOn(budget: string): Promise<void> {
    const moving = this.#moving.get(budget);
    if (moving) return void (moving.isStale = true);
    const pass = { isStale: true };
    this.#moving.set(budget, pass);
    try {
      while (pass.isStale) {
        pass.isStale = false;
        if (await this.#wakeFront(budget)) pass.isStale = true;
      }
    } finally {
      this.#moving.delete(budget);
    }
  }

  /**
   * Tools settle many holds, and seldom in a model's budget. So a tool's hold causes a read of the line only if this
   * ledger has seen runs waiting in it.
   */
  #settled(hold: OpenHold): void {
    const { background, queues } = this.#deps;
    const { budget, key, runId } = hold;
    const moveOn = async (): Promise<void> => {
      if (isModelHold(hold) || (await queues.holds(budgetLineStream(budget), 1))) await this.moveOn(budget);
    };
    if (key === '') background.start({ runId }, moveOn());
  }

  /** Says whether there may be room for more. */
  async #wakeFront(budget: string): Promise<boolean> {
    const { queues, runs } = this.#deps;
    const { line } = await queues.load(budgetLineStream(budget));
    const done: string[] = [];
    let isBlocked = false;
    for (const entry of line.slice(0, WAITERS_AT_ONCE)) {
      const { runId, round } = parse(entry);
      const state = await runs.kept(runId);
      const wait =
        state && awaitsBudget(state) && state.billing.round === round ? state.billing.wait : undefined;
      const reserved = state && wait ? await this.#hold(state, budget, wait.amount) : [];
      // A run whose estimate can never fit is woken too, so that it can ask for a shorter reply or stop.
      if (Array.isArray(reserved) || !reserved.mayFitLater) done.push(entry);
      // A tool's hold may stay for days, so with only those in the way, smaller estimates may pass.
      else isBlocked = reserved.hasModelHolds;
      if (isBlocked) break;
    }
    await Promise.all(done.map((entry) => this.#wake(budget, entry)));
    return !isBlocked && done.length > 0 && line.length > WAITERS_AT_ONCE;
  }

  async #wake(budget: string, entry: string): Promise<void> {
    const { runId, round } = parse(entry);
    await this.#deps.runs.execute(runId, { type: 'end_budget_wait', round }).catch(unlessGone);
    await this.#deps.queues.execute(budgetLineStream(budget), {
      type: 'leave',
      entry,
      startedAfter: undefined,
    });
  }

  #hold(run: RunState, budget: string, amount: string): Promise<Hold[] | Shortfall> {
    const purpose = modelPurpose({ step: run.step + 1, round: run.billing.round });
    return this.#deps.budgets.reserve(run, [{ budget, key: '', amount }], purpose, []);
  }
}

function parse(entry: string): { runId: string; round: number } {
  const [runId = '', round] = entry.split(' ');
  return { runId, round: Number(round) };
}
