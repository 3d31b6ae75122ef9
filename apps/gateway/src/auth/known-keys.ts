import { LIMITS, type Clock } from '@belay/contracts';
import { sleep, type LedgerClient } from '@belay/service';
import { Problem } from '../http/problem.ts';
import { RateLimit } from './rate-limit.ts';

/** Requests that are over the rate within this time share one question to the ledger. */
const GATHER_MS = 100;

/**
 * Holds all unknown keys to one rate, since a flood can change its key, and its address, with each request.
 * Being known opens nothing: it only says which rate applies.
 */
export class KnownKeys {
  readonly #ledger: Pick<LedgerClient, 'ask'>;
  readonly #clock: Clock;
  readonly #unknownRate: RateLimit;
  #hashes = new Set<string>();
  #nextList: Promise<void> | undefined;

  constructor(ledger: Pick<LedgerClient, 'ask'>, clock: Clock, requestsPerSecond: number) {
    this.#ledger = ledger;
    this.#clock = clock;
    this.#unknownRate = new RateLimit(Math.min(requestsPerSecond, LIMITS.unknownKeysPerSecond), clock);
  }

  /** Throws a 429 only for a key that a list made after the request does not hold, and so never for a good one. */
  async admit(keyHash: string): Promise<void> {
    if (this.#hashes.has(keyHash) || this.#unknownRate.take('all')) return;
    await (this.#nextList ??= this.#list());
    if (!this.#hashes.has(keyHash))
      throw new Problem(429, 'The key is unknown or has been revoked, and too many requests have such keys.');
  }

  learn(keyHash: string, works: boolean): void {
    if (works) this.#hashes.add(keyHash);
    else this.#hashes.delete(keyHash);
  }

  async #list(): Promise<void> {
    await sleep(this.#clock, GATHER_MS);
    this.#nextList = undefined;
    this.#hashes = new Set(await this.#ledger.ask('list_key_hashes', {}));
  }
}
