import type { Stage } from './workload.ts';

/** Acts after a while. The simulation does not end before it has, and fails if it throws. */
export function later({ world, history }: Stage, ms: number, act: () => Promise<unknown>): void {
  world.unfinished++;
  void world
    .sleep(ms)
    .then(act)
    .catch((error: unknown) => history.surprises.push(String(error)))
    .finally(() => world.unfinished--);
}
