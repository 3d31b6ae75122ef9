export interface Backoff {
  readonly firstMs: number;
  readonly longestMs: number;
}

/** How long to wait after `failures` in a row, counted from 1. The wait doubles each time, up to `longestMs`. */
export function backoffMs({ firstMs, longestMs }: Backoff, failures: number): number {
  return Math.min(longestMs, firstMs * 2 ** (failures - 1));
}
