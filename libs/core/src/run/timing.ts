import { backoffMs, type ToolSpec } from '@belay/contracts';

/** How long after a tool's time-out its executor still has to report. */
export const CLAIM_GRACE_MS = 5000;
/** A grant left unclaimed for this long goes through the guard again. */
export const GRANT_LIFE_MS = 60_000;

/** How long after its time-out a request may still land. */
export function settlesWithinOf({ settlesWithinMs = 300_000 }: ToolSpec): number {
  return settlesWithinMs;
}

const RETRIES = { firstMs: 250, longestMs: 30_000 };

/** When to try again after `failures` in a row. The jitter comes from `now`, which keeps the core pure. */
export function retryTime(now: number, failures: number, retryAfterMs = 0): number {
  const backoff = backoffMs(RETRIES, failures);
  return now + Math.max(retryAfterMs, backoff) + Math.round((backoff * (now % 64)) / 256);
}

const SOONEST_LOOK_MS = 2000;

/** When to look again at something that has not moved since `since`: the wait doubles each time. */
export function nextLook(now: number, since: number, longestMs: number): number {
  return now + Math.min(longestMs, Math.max(SOONEST_LOOK_MS, now - since));
}
