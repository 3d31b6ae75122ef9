import { formatDuration, type ModelFailure } from '@belay/contracts';
import { ProblemError } from './problem.ts';

/** Node fires a longer timer at once. */
export const LONGEST_TIMER_MS = 2 ** 31 - 1;

export interface Deadline {
  readonly timeoutMs: number;
  /** What kind of failure running out of time is. */
  readonly kind: ModelFailure['kind'];
  readonly signal: AbortSignal;
}

/** Rejects at the time-out or on cancellation, whether or not `work` heeds the signal that it is given. */
export async function withDeadline<T>(
  { timeoutMs, kind, signal }: Deadline,
  work: (signal: AbortSignal) => Promise<T>,
): Promise<T> {
  if (signal.aborted) throw cancelled();
  const controller = new AbortController();
  let stop: (reason: ProblemError) => void;
  const stopped = new Promise<never>((_resolve, reject) => {
    stop = (reason): void => {
      reject(reason);
      controller.abort();
    };
  });
  const onAbort = (): void => stop(cancelled());
  const timer = setTimeout(
    () => stop(new ProblemError({ kind, what: `timed out after ${formatDuration(timeoutMs)}` })),
    Math.min(timeoutMs, LONGEST_TIMER_MS),
  );
  signal.addEventListener('abort', onAbort);
  try {
    return await Promise.race([stopped, work(controller.signal)]);
  } finally {
    clearTimeout(timer);
    signal.removeEventListener('abort', onAbort);
  }
}

function cancelled(): ProblemError {
  return new ProblemError({ kind: 'transient', what: 'had not finished when the call was cancelled' });
}
