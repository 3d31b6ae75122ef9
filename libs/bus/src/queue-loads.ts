import type { QueueLoad } from './bus.ts';

/** One load for each kind and pool, over all its shares. */
export function sumByPool(loads: readonly QueueLoad[]): QueueLoad[] {
  const sums = new Map<string, QueueLoad>();
  for (const { kind, pool, waiting, inHand, oldestMs } of loads) {
    const key = `${kind} ${pool}`;
    const sum = sums.get(key) ?? { waiting: 0, inHand: 0, oldestMs: 0 };
    sums.set(key, {
      kind,
      pool,
      waiting: sum.waiting + waiting,
      inHand: sum.inHand + inHand,
      oldestMs: Math.max(sum.oldestMs, oldestMs),
    });
  }
  return [...sums.values()];
}
