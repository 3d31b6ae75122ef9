import type { ErasureOrder } from '@belay/core';

/** An erasure as it is noted outside the store. */
export type SavedErasure = Omit<ErasureOrder, 'expired'> & { readonly erasureId: string };

export interface SavedErasures {
  read(): SavedErasure[];
  /** Returns once it is on disk. */
  add(erasure: SavedErasure): void;
}
