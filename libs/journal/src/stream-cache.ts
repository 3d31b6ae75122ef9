import type { ErasedNotice } from '@belay/contracts';
import { runStream, type Head } from '@belay/core';
import { LRUCache } from 'lru-cache';

const MIB = 1024 * 1024;

/**
 * Folded streams. Dormant ones have a small cache of their own, so that many ended or waiting runs cannot evict active
 * ones.
 */
export class StreamCache<Entry extends { readonly head: Head }> {
  readonly #isDormant: (entry: Entry) => boolean;
  readonly #busy: LRUCache<string, Entry>;
  readonly #dormant: LRUCache<string, Entry>;

  constructor(isDormant: (entry: Entry) => boolean, weigh: (entry: Entry) => number) {
    this.#isDormant = isDormant;
    this.#busy = lru(16_384, 96 * MIB, weigh);
    this.#dormant = lru(128, 8 * MIB, weigh);
  }

  get(stream: string): Entry | undefined {
    return this.#busy.get(stream) ?? this.#dormant.get(stream);
  }

  delete(stream: string): void {
    this.#busy.delete(stream);
    this.#dormant.delete(stream);
  }

  /** Keeps `entry` unless a later one is there: a slow read may finish after an append. */
  advance(stream: string, entry: Entry): void {
    if (entry.head.seq <= (this.get(stream)?.head.seq ?? -1)) return;
    const [into, outOf] = this.#isDormant(entry) ? [this.#dormant, this.#busy] : [this.#busy, this.#dormant];
    outOf.delete(stream);
    into.set(stream, entry);
  }
}

/** The caches of all journals on one log, so that none goes on holding what has been erased. */
export class Caches {
  readonly #caches: { delete(stream: string): void }[] = [];

  add(cache: { delete(stream: string): void }): void {
    this.#caches.push(cache);
  }

  forget({ runIds, streams }: Pick<ErasedNotice, 'runIds' | 'streams'>): void {
    for (const stream of [...runIds.map(runStream), ...streams])
      for (const cache of this.#caches) cache.delete(stream);
  }
}

function lru<Entry extends object>(
  max: number,
  maxSize: number,
  weigh: (entry: Entry) => number,
): LRUCache<string, Entry> {
  // A state larger than the cache is kept all the same, since reading it again is costly.
  const sizeOf = (entry: Entry): number => Math.min(weigh(entry), maxSize / 4);
  // A least size bounds the count too. Given `max`, the cache would set aside room for every entry at once.
  return new LRUCache({ maxSize, sizeCalculation: (entry) => Math.max(sizeOf(entry), maxSize / max) });
}
