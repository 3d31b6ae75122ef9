import { News, type EventStore } from '@belay/store';
import type { Copy } from './copies.ts';
import type { Projector } from './projector.ts';

interface Follower {
  readonly news: News;
  /** Set while it catches up. False if that failed. */
  done?: Promise<boolean> | undefined;
}

/** Catches copies up in the background, and reads nothing while the store has no news. */
export class Upkeep {
  readonly #projector: Projector;
  readonly #store: EventStore;
  /** By copy. */
  #followers = new Map<number, Follower>();
  #copies: readonly Copy[] = [];

  constructor(projector: Projector, store: EventStore) {
    this.#projector = projector;
    this.#store = store;
  }

  /** Sets every copy catching up. That includes a rebuild that a crash cut short. */
  keepUp(): void {
    this.#copies = this.#projector.inUse();
    this.#followers = new Map(this.#copies.map((copy) => [copy.id, this.#keepUp(copy)]));
  }

  /** Whether the catch-ups that are under way for these projections succeed. A rebuild does not count. */
  async keptUp(names: readonly string[]): Promise<boolean> {
    const live = this.#copies.filter(({ role, name }) => role === 'live' && names.includes(name));
    return (await Promise.all(live.flatMap(({ id }) => this.#followers.get(id)?.done ?? []))).every(Boolean);
  }

  #keepUp(copy: Copy): Follower {
    const follower = this.#followers.get(copy.id) ?? { news: new News(this.#store) };
    if (this.#projector.problemOf(copy) !== undefined) return follower;
    const follow = async (): Promise<void> => {
      await this.#projector.follow(copy);
    };
    // A failure of the store or the file meets the next query too, which reports it.
    follower.done ??= follower.news
      .ifAny(follow)
      .then(
        () => true,
        () => false,
      )
      .finally(() => (follower.done = undefined));
    return follower;
  }
}
