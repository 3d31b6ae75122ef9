import type { Clock } from '@belay/contracts';
import type { Platform } from '@belay/service';

/** Each holds a socket. Past this, the one that has waited longest is hung up on. */
const MOST_OPEN = 512;
/** Ample for reading a reply that is in its socket already. */
const READING_MS = 250;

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

  /**
   * Unless `hangUp` is aborted first, aborts it soon after `ms` and calls `onSilence`. A process that wakes from a stall
   * runs its timers before it reads its sockets, so silence counts only after a further spell without a stall.
   */
  listen(hangUp: AbortController, ms: number, onSilence: () => void): void {
    if (this.#closing.aborted || hangUp.signal.aborted) return hangUp.abort();
    const readOn = (): void => {
      const stalledAt = this.#clock.elapsed() + 2 * READING_MS;
      cancelTimer = this.#clock.after(READING_MS, () => {
        if (this.#clock.elapsed() > stalledAt) return readOn();
        hangUp.abort();
        onSilence();
      });
    };
    let cancelTimer = this.#clock.after(ms, readOn);
    hangUp.signal.addEventListener('abort', () => {
      cancelTimer();
      this.#open.delete(hangUp);
    });
    const [oldest] = this.#open.add(hangUp);
    if (this.#open.size > MOST_OPEN) oldest?.abort();
  }
}
