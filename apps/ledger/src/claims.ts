import { isOver, type RunCommand, type RunState } from '@belay/core';
import type { Control } from './control.ts';
import type { Runs } from './runs.ts';

/** Every claim passes here, and meets whatever outside its own stream forbids it. */
export class Claims {
  readonly #runs: Runs;
  readonly #control: Control;

  constructor(runs: Runs, control: Control) {
    this.#runs = runs;
    this.#control = control;
  }

  /** The state after the claim, or after the run was parked or cancelled instead. */
  async make(
    runId: string,
    claim: RunCommand,
    toolOf: (run: RunState) => string | undefined,
  ): Promise<RunState> {
    const orphaned = await this.orphaned((await this.#runs.cached(runId)).state);
    await this.#control.refresh();
    const choose = (run: RunState): RunCommand =>
      orphaned ?? this.#control.confirmedObstacle(run, toolOf(run)) ?? claim;
    return (await this.#runs.execute(runId, choose)).state;
  }

  /** A cancellation, if a run above this one has ended. */
  async orphaned(run: RunState): Promise<RunCommand | undefined> {
    for (let { parent } = run.origin; parent !== undefined;) {
      const { state } = await this.#runs.load(parent.runId);
      if (isOver(state)) return { type: 'cancel', reason: `Its parent run ${parent.runId} ended.` };
      ({ parent } = state.origin);
    }
    return undefined;
  }
}
