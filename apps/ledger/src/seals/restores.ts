// If a store has lost its latest events, open runs would repeat their writes. So nothing runs until a person has
// looked.
import type { Logger } from '@belay/contracts';
import { haltForLoss } from '@belay/core';
import { holdsSeal, type SavedSeal } from '@belay/evidence';
import type { EventStore } from '@belay/store';
import type { Control } from '../control/control.ts';

/** Halts everything when the store lacks a ledger's last seal. Lifting that halt accepts the restore. */
export class Restores {
  readonly #store: EventStore;
  readonly #control: Control;
  readonly #logger: Logger;
  #waiting: (() => void)[] = [];

  constructor(store: EventStore, control: Control, logger: Logger) {
    this.#store = store;
    this.#control = control;
    this.#logger = logger;
    control.onChange(() => {
      if (!this.halted) for (const action of this.#waiting.splice(0)) action();
    });
  }

  get halted(): boolean {
    return this.#control.known.halts.some(({ lostSeal }) => lostSeal !== undefined);
  }

  /** Why the log may not be sealed, if it may not: a new seal would hide that `savedSeal` is gone. */
  async check(savedSeal: SavedSeal | undefined): Promise<string | undefined> {
    if (savedSeal === undefined || (await holdsSeal(this.#store, savedSeal))) return undefined;
    const reason =
      `Seal ${savedSeal.seq} is no longer in the store, so it was restored from a backup or cut short, and open runs ` +
      'may repeat their writes. Cancel those that went further, revoke keys again, and then run `belay resume`.';
    const state = await this.#control.execute({
      type: 'halt_for_restore',
      lost: savedSeal,
      reason,
      by: 'ledger',
    });
    const halt = haltForLoss(state, savedSeal);
    return halt && state.halts.includes(halt) ? reason : undefined;
  }

  /** Runs `check` before the ledger answers any request, and logs a loss. */
  async checkAtOpen(savedSeal: SavedSeal | undefined): Promise<void> {
    const reason = await this.check(savedSeal);
    if (reason !== undefined) this.#logger.error({}, `Everything is halted. ${reason}`);
  }

  /** Runs `action` now, or, after a restore, once a person has lifted the halt. */
  whenAccepted(action: () => void): void {
    if (this.halted) this.#waiting.push(action);
    else action();
  }

  close(): void {
    this.#waiting = [];
  }
}
