import type { Clock } from '@belay/contracts';
import { LRUCache } from 'lru-cache';
import { Problem } from '../http/problem.ts';

const MOST_KEYS = 10_000;

/** A token bucket for each key, holding one second's requests. A key that is forgotten starts full. */
export class RateLimit {
  readonly #buckets = new LRUCache<string, { tokens: number; at: number }>({ max: MOST_KEYS });
  readonly #perSecond: number;
  readonly #clock: Pick<Clock, 'now'>;

  constructor(perSecond: number, clock: Pick<Clock, 'now'>) {
    this.#perSecond = perSecond;
    this.#clock = clock;
  }

  /** Takes a token, or throws a 429. */
  admit(key: string): void {
    if (!this.take(key))
      throw new Problem(429, `This key is over the limit of ${this.#perSecond} requests a second.`);
  }

  /** False if there is no token to take. */
  take(key: string): boolean {
    const rate = this.#perSecond;
    const now = this.#clock.now();
    const { tokens, at } = this.#buckets.get(key) ?? { tokens: rate, at: now };
    // The clock may have been set back.
    const available = Math.min(rate, tokens + (Math.max(0, now - at) * rate) / 1000);
    this.#buckets.set(key, { tokens: available < 1 ? available : available - 1, at: now });
    return available >= 1;
  }
}
