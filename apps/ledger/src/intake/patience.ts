import { refusalKind, type Clock } from '@belay/contracts';
import { sleep } from '@belay/service';

const FIRST_RETRY_MS = 100;
const LONGEST_RETRY_MS = 2000;

/** Repeats `ask` through overload and outages of the store, until `signal` fires. */
export async function untilAnswered<Answer>(
  clock: Clock,
  signal: AbortSignal,
  ask: () => Promise<Answer>,
): Promise<Answer> {
  for (let retryMs = FIRST_RETRY_MS; ; retryMs = Math.min(LONGEST_RETRY_MS, retryMs * 2)) {
    try {
      return await ask();
    } catch (error) {
      if (refusalKind(error) !== 'unavailable' || signal.aborted) throw error;
    }
    await sleep(clock, retryMs, signal);
  }
}
