// The bundle puts this in the place of lru-cache. Full-size caches would never evict, and are slow to allocate.
import { LRUCache as FullSize } from 'lru-cache';

const MOST_ENTRIES = 3;

export class LRUCache<Key extends {}, Value extends {}> extends FullSize<Key, Value> {
  constructor(options: FullSize.Options<Key, Value, unknown>) {
    super({ ...options, max: MOST_ENTRIES });
  }
}
