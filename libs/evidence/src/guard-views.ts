import type { EventOf } from '@belay/contracts';
import type { RunState } from '@belay/core';
import type { Moment } from './history.ts';

/** The states of one step on which a guard may have judged. Its verdict may reach the log some events later. */
export class GuardViews {
  readonly #states = new Map<number, RunState>();
  /** The run before the latest row of verdicts. */
  #beforeVerdicts: RunState | undefined;
  #judgedAt: string | undefined;

  /** Takes every moment of a run, in order. */
  note({ event, before, after }: Moment): void {
    if (event.type === 'reasoning') this.#states.clear();
    if (after.calls.some(({ phase }) => phase.is === 'checking')) this.#states.set(event.seq, after);
    if (event.type === 'permission_check' && event.judgedAt !== this.#judgedAt)
      [this.#beforeVerdicts, this.#judgedAt] = [before, event.judgedAt];
  }

  /** For the verdict just noted. One that does not say what its guard saw is taken to have seen everything. */
  of({ judgedOn }: EventOf<'permission_check'>): RunState | undefined {
    return judgedOn === undefined ? this.#beforeVerdicts : this.#states.get(judgedOn);
  }
}
