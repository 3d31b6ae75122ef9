import type { Clock, KeyUseEvent } from '@belay/contracts';
import { KEY_USE_STREAM, keyUseDecider, type KeyUses } from '@belay/core';
import { Journal, type Log } from '@belay/journal';

const NOTE_EVERY_MS = 3_600_000;

/** When each key was last used. A use is stored at most once an hour, and no request waits for that. */
export class LastUses {
  readonly #journal: Journal<KeyUses, { keyId: string }, KeyUseEvent>;
  readonly #clock: Clock;
  /** One entry for each key that exists, which the control state holds too. */
  readonly #seen = new Map<string, { usedAt: number; notedAt: number }>();

  constructor(log: Log) {
    this.#journal = new Journal(log, keyUseDecider);
    this.#clock = log.clock;
  }

  note(keyId: string): void {
    const usedAt = this.#clock.now();
    const notedAt = this.#seen.get(keyId)?.notedAt ?? -Infinity;
    const isDue = usedAt - notedAt >= NOTE_EVERY_MS;
    this.#seen.set(keyId, { usedAt, notedAt: isDue ? usedAt : notedAt });
    // After a failure, the key's next use tries again.
    if (isDue)
      this.#journal
        .execute(KEY_USE_STREAM, { keyId })
        .catch(() => this.#seen.set(keyId, { usedAt, notedAt }));
  }

  /** For each key, the later of what is stored and what this ledger has seen. */
  async read(): Promise<KeyUses> {
    const uses = { ...(await this.#journal.load(KEY_USE_STREAM)).state };
    for (const [keyId, { usedAt }] of this.#seen) {
      const at = new Date(usedAt).toISOString();
      if (at > (uses[keyId] ?? '')) uses[keyId] = at;
    }
    return uses;
  }
}
