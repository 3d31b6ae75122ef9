import type { Head } from '@belay/core';
import { LRUCache } from 'lru-cache';

const MIB = 1024 * 1024;

/** Folded streams. Dormant ones get a small corner, so that a crowd of ended or waiting runs holds no memory. */
export class StreamCache<Entry extends { readonly head: Head; readonly bytes: number }> {
  readonly #isDormant: (entry: Entry) => boolean;
  readonly #busy = lru<Entry>(16_384, 96 * MIB);
  readonly #dormant = lru<Entry>(128, 8 * MIB);

  constructor(isDormant: (entry: Entry) => boolean) {
    this.#isDormant = isDormant;
  }

  get(stream: string): Entry | undefined {
    return this.#busy.get(stream) ?? this.#dormant.get(stream);
  }

  /** Keeps `entry` unless a later one is there: a slow read may finish after an append. */
  advance(stream: string, entry: Entry): void {
    if (entry.head.seq <= (this.get(stream)?.head.seq ?? -1)) return;
    const [into, outOf] = this.#isDormant(entry) ? [this.#dormant, this.#busy] : [this.#busy, this.#dormant];
    outOf.delete(stream);
    into.set(stream, entry);
  }
}

function lru<Entry extends { readonly bytes: number }>(
  max: number,
  maxSize: number,
): LRUCache<string, Entry> {
  // A stream larger than the cache is kept all the same: a long one may fold to little, and is dear to read again.
  return new LRUCache({ max, maxSize, sizeCalculation: ({ bytes }) => Math.min(bytes + 1, maxSize / 4) });
}
