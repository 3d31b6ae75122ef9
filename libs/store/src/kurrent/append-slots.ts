import pLimit from 'p-limit';
import { StoreUnavailableError } from '../event-store.ts';
import type { Address } from './address.ts';

/** The server times out a write after 2 seconds, so a backlog is better kept here. */
const AT_ONCE = 64;
const MOST_WAITING = 20_000;

/** Lets a few appends go at a time, in order. The others wait, but no longer than the deadline. */
export class AppendSlots {
  readonly #address: Address;
  readonly #limit = pLimit(AT_ONCE);

  constructor(address: Address) {
    this.#address = address;
  }

  run<Result>(append: () => Promise<Result>): Promise<Result> {
    const { name, deadlineMs } = this.#address;
    return new Promise((resolve, reject) => {
      let refused = false;
      const refuse = (): void => {
        refused = true;
        reject(new StoreUnavailableError(`Too many appends are waiting for ${name}.`));
      };
      if (this.#limit.pendingCount >= MOST_WAITING) return refuse();
      const timer = setTimeout(refuse, deadlineMs);
      this.#limit(async () => {
        clearTimeout(timer);
        if (!refused) resolve(await append());
      }).catch(reject);
    });
  }
}
