import type { Slot } from '@belay/bus';

/** One crash may be bad luck. From the second on, work is a suspect. */
const SUSPECT_AFTER = 2;

/**
 * Runs suspects one at a time. A crash takes down all the work in a process, so without this the work beside a
 * killer would be counted with it each time, and end with it.
 */
export class Quarantine {
  #last: Promise<unknown> = Promise.resolve();

  run(crashes: number, slot: Slot, work: () => Promise<void>): Promise<void> {
    if (crashes < SUSPECT_AFTER) return work();
    const turn = slot.vacateDuring(this.#last).then(work);
    this.#last = turn.catch(() => {});
    return turn;
  }
}
