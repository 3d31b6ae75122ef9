import { type BudgetUse, type Clock, type Halt, type RequestOf } from '@belay/contracts';
import { haltOn, remainder, windowOf } from '@belay/core';
import type { Views } from '@belay/projections';
import type { Control } from '../control.ts';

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
  async budgets({ name, key }: RequestOf<'list_budgets'>): Promise<BudgetUse[]> {
    const specs = (await this.#control.read()).settings.budgets.filter(
      (spec) => (name ?? spec.name) === spec.name,
    );
    const uses: BudgetUse[] = [];
    for (const spec of specs) {
      const window = windowOf(spec, this.#clock.now());
      const found = await this.#views.budgetUses(spec.name, window, key);
      for (const use of found.length > 0 ? found : [{ key: key ?? '', used: '0' }]) {
        const remaining = Number(remainder(spec.limit, use.used));
        uses.push({
          ...spec,
          limit: Number(spec.limit),
          key: use.key || null,
          window,
          used: Number(use.used),
          remaining,
        });
      }
    }
    return uses;
  }
}
