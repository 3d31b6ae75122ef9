import { setImmediate } from 'node:timers/promises';
import type { Copy } from './copies.ts';
import { erasureIndex, LATEST, removalOf, type Removal } from './erasure-index.ts';
import { scrubFile } from './file.ts';
import type { Projector } from './projector.ts';

/**
 * Clears what has been erased out of a projections file. Belay's own folds delete a run's rows when they meet its
 * receipt. Nothing can be taken out of a user's fold, so that is folded again from the log.
 */
export class Scrubber {
  readonly #projector: Projector;
  readonly #builtIn: readonly string[];
  #scrubbed: string | undefined;
  #isBusy = false;

  constructor(projector: Projector, builtIn: readonly string[]) {
    this.#projector = projector;
    this.#builtIn = builtIn;
  }

  /** An erasure asks only one projector, so each looks for itself too. A failure is met again by the next call. */
  keepUp(): void {
    const { copies } = this.#projector;
    const removal = removalOf(copies.tableOf(this.#projector.live(erasureIndex.name)), LATEST);
    if (removal === undefined || removal.hash === this.#scrubbed || this.#isBusy) return;
    this.#isBusy = true;
    this.#scrub(removal)
      .then((left) => left && (this.#scrubbed = removal.hash))
      .catch(() => {})
      .finally(() => (this.#isBusy = false));
  }

  async scrub(erasureStream: string): Promise<string[] | null> {
    const removal = await this.#projector.read(erasureIndex.name, (table) => removalOf(table, erasureStream));
    return removal === undefined ? [] : this.#scrub(removal);
  }

  async #scrub({ hash, lastCopy }: Removal): Promise<string[] | null> {
    const projector = this.#projector;
    const { copies } = projector;
    const isOwn = ({ name }: Copy): boolean => this.#builtIn.includes(name);
    const isEarlier = ({ id }: Copy): boolean => id <= lastCopy;
    for (const copy of projector.inUse().filter(isOwn)) await projector.follow(copy);
    const stale = (): Copy[] => projector.inUse().filter((copy) => isEarlier(copy) && !isOwn(copy));
    for (const name of new Set(stale().map((copy) => copy.name))) await this.#refold(name, hash);
    await projector.writeWhenFree(() => {
      const inUse = new Set(projector.inUse().map(({ id }) => id));
      for (const copy of copies.all()) if (isEarlier(copy) && !inUse.has(copy.id)) copies.retire(copy);
    });
    while (copies.old().some(isEarlier)) {
      await projector.writeWhenFree(() => copies.shrinkOld());
      await setImmediate();
    }
    return stale().length > 0 ? null : scrubFile(copies.tableOf(projector.live(erasureIndex.name)).database);
  }

  /** A rebuild that is under way may end first, or frequent erasures would let none end. */
  async #refold(name: string, removal: string): Promise<void> {
    const projector = this.#projector;
    if (projector.next(name) === undefined)
      projector.startOver(name, `${removal}.${projector.live(name).id}`);
    const next = projector.next(name);
    if (next === undefined) return;
    await projector.follow(next).catch((error: unknown) => {
      if (projector.problemOf(next) === undefined) throw error;
      // Its code fails, so no copy will ever take the old one's place.
      projector.write(() => [projector.live(name), next].map((copy) => projector.copies.retire(copy)));
    });
  }
}
