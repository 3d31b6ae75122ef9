import { backoffMs } from '@belay/contracts';

/** Messages queued or being handled, over all kinds and pools. The ledger announces refused work again. */
export const MAX_QUEUED_WORK = 100_000;

const RETRIES = { firstMs: 100, longestMs: 10_000 };

/** How long work rests after its handler threw on delivery number `count`. */
export function retryDelayMs(count: number): number {
  return backoffMs(RETRIES, count);
}
