import type { Slot } from '@belay/bus';

/** One crash may be bad luck. From the second on, work is a suspect. */
const SUSPECT_AFTER = 2;

/**
 * Runs suspects one at a time. A crash ends all the work in a process. Without this, work that ran beside the cause
 * would be blamed for each crash too, and its run would be ended.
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
