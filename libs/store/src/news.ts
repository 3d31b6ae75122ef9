import type { EventStore } from './event-store.ts';

/** Spares a loop its reads while the store knows that nothing has been committed. */
export class News {
  readonly #store: Pick<EventStore, 'quietSpell'>;
  #readIn: number | undefined;

  constructor(store: Pick<EventStore, 'quietSpell'>) {
    this.#store = store;
  }

  /** Runs `read`, unless no commit has been heard of since it last began a run that left nothing to do. */
  async ifAny(read: () => Promise<'more' | void>): Promise<void> {
    const spell = this.#store.quietSpell?.();
    if (spell !== undefined && spell === this.#readIn) return;
    this.forget();
    if ((await read()) !== 'more') this.#readIn = spell;
  }

  /** Makes the next `ifAny` read. */
  forget(): void {
    this.#readIn = undefined;
  }
}
