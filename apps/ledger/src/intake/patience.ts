import { backoffMs, refusalKind, type Clock } from '@belay/contracts';
import { sleep } from '@belay/service';

const RETRIES = { firstMs: 100, longestMs: 2000 };

/** Repeats `ask` through overload and outages of the store, until `signal` fires. */
export async function untilAnswered<Answer>(
  clock: Clock,
  signal: AbortSignal,
  ask: () => Promise<Answer>,
): Promise<Answer> {
  for (let tries = 1; ; tries++) {
    try {
      return await ask();
    } catch (error) {
      if (refusalKind(error) !== 'unavailable' || signal.aborted) throw error;
    }
    await sleep(clock, backoffMs(RETRIES, tries), signal);
  }
}
