/** Messages queued or being handled, over all kinds and pools. The ledger announces refused work again. */
export const MAX_QUEUED_WORK = 100_000;

const FIRST_RETRY_MS = 100;
const LONGEST_RETRY_MS = 10_000;

/** How long work rests after its handler threw on delivery number `count`. */
export function retryDelayMs(count: number): number {
  return Math.min(FIRST_RETRY_MS * 2 ** (count - 1), LONGEST_RETRY_MS);
}
