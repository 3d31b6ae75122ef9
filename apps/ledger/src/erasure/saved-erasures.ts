import type { ErasureOrder } from '@belay/core';

/** An erasure as it is noted outside the store. */
export type SavedErasure = Omit<ErasureOrder, 'expired'> & { readonly erasureId: string };

/** A list that is kept outside the store, so that a restore does not lose it. */
export interface SavedList<Entry> {
  read(): Entry[];
  /** Returns once it is on disk. */
  add(entry: Entry): void;
}

export type SavedErasures = SavedList<SavedErasure>;
