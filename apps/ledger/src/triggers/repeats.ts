import { unlessGone, type Definition, type Json } from '@belay/contracts';
import { ownerOf, spareIdOf, TRIGGER, triggeredId, type FiringCause } from '@belay/core';
import { ExpressionError, keyOf, type Masker } from '@belay/policy';
import pLimit from 'p-limit';
import type { Masks } from '../masking/masks.ts';
import type { Runs } from '../runs/runs.ts';
import type { Names } from '../store/names.ts';
import { triggerScope, type LiveTrigger } from './intents.ts';

const ITEMS_AT_ONCE = 32;

/** A trigger's ids are made of masked values, so a change of masks changes them. This finds the work done under others. */
export class Repeats {
  readonly #masks: Masks;
  readonly #names: Names;
  readonly #runs: Runs;

  constructor(masks: Masks, names: Names, runs: Runs) {
    this.#masks = masks;
    this.#names = names;
    this.#runs = runs;
  }

  /** None, if the definition's masks have never changed. */
  async maskersOf({ name }: Definition): Promise<Masker[]> {
    const maskers = await this.#masks.ofEveryVersion(name);
    return maskers.length > 1 ? maskers : [];
  }

  /** The indexes of the items that have a run under another id than today's. `items` are not yet masked. */
  async among(live: LiveTrigger, cause: FiringCause, items: readonly Json[]): Promise<number[]> {
    const { definition } = live;
    const maskers = await this.maskersOf(definition);
    const found = await pLimit(ITEMS_AT_ONCE).map(maskers.length > 0 ? items : [], async (item, index) => {
      const idUnder = (masker: Masker): string | undefined => idOf(live, cause, masker.json(item));
      const today = idUnder(this.#names.masker(definition));
      for (const id of new Set(maskers.map(idUnder)))
        if (id !== undefined && id !== today && (await this.hasRun(definition.name, id))) return [index];
      return [];
    });
    return found.flat();
  }

  /** Whether a trigger has started a run with this intent id. An erased run counts. */
  async hasRun(definition: string, intentId: string): Promise<boolean> {
    const runId = await this.#names.runIdOf(definition, intentId);
    if ((await this.#runs.exists(runId).catch(unlessGone)) === false) return false;
    const run = await this.#runs.kept(runId);
    return run === undefined || ownerOf(run) === TRIGGER || this.hasRun(definition, spareIdOf(intentId));
  }
}

function idOf(
  { definition, trigger: { forEach } }: LiveTrigger,
  cause: FiringCause,
  item: Json,
): string | undefined {
  try {
    return (
      forEach && triggeredId(forEach.tool, keyOf(forEach.id, { ...triggerScope(definition, cause), item }))
    );
  } catch (error) {
    if (error instanceof ExpressionError) return undefined;
    throw error;
  }
}
