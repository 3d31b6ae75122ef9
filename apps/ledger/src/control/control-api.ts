import type { Halt, RequestOf } from '@belay/contracts';
import { haltOn } from '@belay/core';
import type { Control } from './control.ts';

/** Places, lifts and lists halts. */
export class ControlApi {
  readonly #control: Control;

  constructor(control: Control) {
    this.#control = control;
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
}
