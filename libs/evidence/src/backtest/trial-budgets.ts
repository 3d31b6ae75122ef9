import { named, type BudgetSpec, type Spend } from '@belay/contracts';
import { decideBudget, evolveBudget, UNUSED_BUDGET, windowOf, type BudgetState } from '@belay/core';

/** What each key of one budget has used in one window. */
type Window = Map<string, BudgetState>;

/** Gives back what a call took. */
export type Refund = () => void;

/** Verdicts reach the log a moment after they are given, so the window before the latest may still be asked for. */
const WINDOWS_KEPT = 3;

/** The budgets of a folder, as they would have filled up. */
export class TrialBudgets {
  readonly #specs: readonly BudgetSpec[];
  readonly #windows = new Map<string, Map<string, Window>>();

  constructor(specs: readonly BudgetSpec[]) {
    this.#specs = specs;
  }

  /** All or nothing. Gives the sentence that denies the call, if one of the budgets has too little left. */
  take(spends: readonly Spend[], now: number): Refund | string {
    for (const spend of spends) {
      const spec = named(this.#specs, spend.budget);
      if (spec === undefined) continue;
      const reservation = { ...spend, window: windowOf(spec, now), runId: '', purpose: '' };
      const state = this.#window(spec, now).get(spend.key) ?? UNUSED_BUDGET;
      const decided = decideBudget(state, { type: 'reserve', reservation, limit: spec.limit });
      if (!Array.isArray(decided)) return decided.message;
    }
    return this.count(spends, now);
  }

  /** Counts `spends`, whatever the limits. */
  count(spends: readonly Spend[], now: number): Refund {
    const places = spends.flatMap(({ budget, key, amount }) => {
      const spec = named(this.#specs, budget);
      return spec ? { window: this.#window(spec, now), key, amount } : [];
    });
    for (const { window, key, amount } of places) settle(window, key, '0', amount);
    return () => {
      for (const { window, key, amount } of places) settle(window, key, amount, '0');
    };
  }

  #window(spec: BudgetSpec, now: number): Window {
    const windows = this.#windows.get(spec.name) ?? new Map<string, Window>();
    const name = windowOf(spec, now);
    const window = windows.get(name) ?? new Map<string, BudgetState>();
    this.#windows.set(spec.name, windows.set(name, window));
    for (const old of [...windows.keys()].slice(0, -WINDOWS_KEPT)) windows.delete(old);
    return window;
  }
}

/** No hold is left open, so a budget's state stays one number however many calls it has paid for. */
function settle(window: Window, key: string, held: string, spent: string): void {
  const state = window.get(key) ?? UNUSED_BUDGET;
  window.set(key, evolveBudget(state, { type: 'budget_settled', holdId: 0, held, spent }));
}
