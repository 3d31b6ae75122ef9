import { refuse, type Refusal } from '@belay/contracts';
import { isDormant, type RunState } from '@belay/core';
import type { Pace } from './pace.ts';

/** The most intents not yet stored. It keeps the store's queue short for the results of running work. */
const MOST_IN_HAND = 2048;

/**
 * Whether there is room for another run. The sweep counts active runs and this adds those that became active since,
 * so asking costs no query. Other ledgers' runs are seen only in their heartbeats.
 */
export class Capacity {
  readonly #mostActive: number;
  readonly #pace: Pace | undefined;
  #counted = 0;
  #uncounted = 0;
  #inHand = 0;

  constructor(mostActive: number, pace?: Pace) {
    this.#pace = pace;
    this.#mostActive = mostActive;
  }

  /** Undefined while there is room. */
  get refusal(): Refusal | undefined {
    if (this.#inHand >= MOST_IN_HAND) return overloaded('The ledger has too many intents in hand');
    if (this.#pace?.isFull) return overloaded('The lists are behind the log, so intake has been slowed');
    if (this.#counted + this.#uncounted + this.#inHand < this.#mostActive) return undefined;
    return overloaded(`Belay is at its limit of ${this.#mostActive} active runs`);
  }

  /** Whether `fill` would wait for a turn, which can take seconds. */
  get isSlowed(): boolean {
    return this.#pace?.isSlow === true;
  }

  /** Holds a place while `admit` stores the run. */
  async fill(admit: () => Promise<RunState>): Promise<RunState> {
    this.#inHand++;
    try {
      const turn = this.#pace?.turn();
      if (turn) await turn;
      return await admit();
    } finally {
      this.#inHand--;
    }
  }

  /** Call it after every append to a run, since a run that starts in a queue becomes active only later. */
  notice(before: RunState | undefined, after: RunState): void {
    if ((before === undefined || isDormant(before)) && !isDormant(after)) this.#uncounted++;
  }

  /** Returns a function that accepts the new count. That count must include every run stored before this call. */
  beginCount(): (active: number) => void {
    const covered = this.#uncounted;
    return (active) => {
      this.#counted = active;
      this.#uncounted -= covered;
    };
  }
}

function overloaded(why: string): Refusal {
  return refuse('overloaded', `${why}; send this intent again shortly.`);
}
