import { type BudgetPage, type Clock, type Halt, type RequestOf } from '@belay/contracts';
import { haltOn, remainder, windowOf } from '@belay/core';
import type { Views } from '@belay/projections';
import type { Control } from './control.ts';

/** Halts and budgets. */
export class ControlApi {
  readonly #control: Control;
  readonly #views: Views;
  readonly #clock: Clock;

  constructor(control: Control, views: Views, clock: Clock) {
    this.#control = control;
    this.#views = views;
    this.#clock = clock;
  }

  async placeHalt({ halt, actor }: RequestOf<'place_halt'>): Promise<Halt> {
    const placed = haltOn(await this.#control.execute({ type: 'place_halt', halt, by: actor.name }), halt);
    if (placed === undefined) throw new Error('A halt was placed, but is not in force.');
    return placed;
  }

  async liftHalt({ haltId, actor }: RequestOf<'lift_halt'>): Promise<Halt> {
    const { haltsPlaced } = await this.#control.execute({ type: 'lift_halt', haltId, by: actor.name });
    const halt = haltsPlaced.find((it) => it.haltId === haltId);
    if (halt === undefined) throw new Error('A halt was lifted, but never placed.');
    return halt;
  }

  async halts(): Promise<Halt[]> {
    return [...(await this.#control.read()).halts];
  }

  /** Each budget in its current window: one entry for each key that has used it, or one unused. */
  async budgets(query: RequestOf<'list_budgets'>): Promise<BudgetPage> {
    const { budgets } = (await this.#control.read()).settings;
    const specs = budgets.filter(({ name }) => (query.name ?? name) === name);
    const current = specs.map((spec) => ({ name: spec.name, window: windowOf(spec, this.#clock.now()) }));
    const { uses, nextCursor } = await this.#views.budgetUses(current, query);
    const described = uses.flatMap(({ name, key, window, used }) => {
      const spec = specs.find((it) => it.name === name);
      if (spec === undefined) return [];
      const remaining = Number(remainder(spec.limit, used));
      return { ...spec, limit: Number(spec.limit), key: key || null, window, used: Number(used), remaining };
    });
    return { budgets: described, nextCursor };
  }
}
