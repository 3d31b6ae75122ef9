import type { Clock } from '@belay/contracts';
import type { Platform } from '@belay/service';

/** Each holds a socket. Past this, the one that has waited longest is hung up on. */
const MOST_OPEN = 512;

/** Requests that have timed out, and stay open for their reply. They hold no slot, and no drain waits for them. */
export class LateReplies {
  readonly #clock: Clock;
  readonly #closing: AbortSignal;
  readonly #open = new Set<AbortController>();

  constructor({ clock, closing }: Platform) {
    this.#clock = clock;
    this.#closing = closing;
    closing.addEventListener('abort', () => {
      for (const hangUp of this.#open) hangUp.abort();
    });
  }

  /** Aborts `hangUp` after `ms` at the latest, and calls `onSilence` if it was open for all that time. */
  listen(hangUp: AbortController, ms: number, onSilence: () => void): void {
    if (this.#closing.aborted || hangUp.signal.aborted) return hangUp.abort();
    const cancelTimer = this.#clock.after(ms, () => {
      hangUp.abort();
      onSilence();
    });
    hangUp.signal.addEventListener('abort', () => {
      cancelTimer();
      this.#open.delete(hangUp);
    });
    const [oldest] = this.#open.add(hangUp);
    if (this.#open.size > MOST_OPEN) oldest?.abort();
  }
}
