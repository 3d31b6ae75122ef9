import type { BudgetPage, Clock, RequestOf } from '@belay/contracts';
import { remainder, windowOf } from '@belay/core';
import type { Views } from '@belay/projections';
import type { Control } from '../control/control.ts';
import type { Names } from '../store/names.ts';

export class BudgetApi {
  readonly #control: Control;
  readonly #views: Views;
  readonly #clock: Clock;
  readonly #names: Names;

  constructor(control: Control, views: Views, clock: Clock, names: Names) {
    this.#names = names;
    this.#control = control;
    this.#views = views;
    this.#clock = clock;
  }

  /** Each budget in its current window: one entry for each key that has used it, or one unused. */
  async list(query: RequestOf<'list_budgets'>): Promise<BudgetPage> {
    const { budgets } = (await this.#control.read()).settings;
    const specs = budgets.filter(({ name }) => (query.name ?? name) === name);
    const current = specs.map((spec) => {
      const [name, window] = [spec.name, windowOf(spec, this.#clock.now())];
      return {
        name,
        window,
        hiddenKey: this.#names.hiddenKey({ budget: name, key: query.key ?? '', window }),
      };
    });
    const { uses, nextCursor } = await this.#views.budgetUses(current, query);
    const described = uses.flatMap(({ name, key, window, used }) => {
      const spec = specs.find((it) => it.name === name);
      if (spec === undefined) return [];
      const remaining = Number(remainder(spec.limit, used));
      return {
        ...spec,
        limit: Number(spec.limit),
        key: (query.key ?? key) || null,
        window,
        used: Number(used),
        remaining,
      };
    });
    return { budgets: described, nextCursor };
  }
}
