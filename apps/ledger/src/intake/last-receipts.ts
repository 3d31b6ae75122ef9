import type { PublicBus, Subscription } from '@belay/bus';
import { hasEnded, SUBJECTS, TOPICS, type Summary } from '@belay/contracts';
import type { Platform } from '@belay/service';
import { LRUCache } from 'lru-cache';
import { summaryJson } from '../outbox/fitting.ts';

const MOST_AWAITED = 10_000;
/** A sender that still waits has resent its intent by then, which renews this. */
const AWAITED_MS = 60_000;

/**
 * Sends a receipt again when its run ends. A sender learns its run's id only from the first, and the outcome may be
 * published before it listens for that. Nothing rests on this: a resend of the intent tells the same.
 */
export class LastReceipts {
  readonly #platform: Platform;
  readonly #bus: PublicBus;
  readonly #read: (runId: string) => Promise<Summary>;
  readonly #awaited = new LRUCache<string, Subscription>({
    max: MOST_AWAITED,
    ttl: AWAITED_MS,
    ttlAutopurge: true,
    dispose: (subscription) => void subscription.stop(),
  });

  constructor(platform: Platform, bus: PublicBus, read: (runId: string) => Promise<Summary>) {
    this.#platform = platform;
    this.#bus = bus;
    this.#read = read;
  }

  follow(token: string, { runId, status }: Summary): void {
    if (hasEnded(status)) return;
    const look = (): void => void this.#send(token, runId).catch(() => {});
    this.#awaited.set(token, this.#platform.bus.listen(TOPICS.settled(runId), look));
  }

  stop(): void {
    this.#awaited.clear();
  }

  async #send(token: string, runId: string): Promise<void> {
    const summary = await this.#read(runId);
    if (hasEnded(summary.status) && this.#awaited.delete(token))
      this.#bus.notify(SUBJECTS.receipt(token), summaryJson(summary, this.#bus.maxBytes));
  }
}
