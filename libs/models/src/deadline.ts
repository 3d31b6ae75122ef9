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

/** Takes the way to break off the work, and uses it at once if the work has been given up. Cheaper than a signal. */
export type OnGiveUp = (breakOff: () => void) => void;

/** Rejects at the time-out or on cancellation, whether or not `work` can be broken off. */
export function withDeadline<T>(
  { timeoutMs, kind, signal }: Deadline,
  work: (onGiveUp: OnGiveUp) => Promise<T>,
): Promise<T> {
  return new Promise((resolve, reject) => {
    if (signal.aborted) throw cancelled();
    let givenUp = false;
    let breakOff: (() => void) | undefined;
    const tidy = (): void => {
      clearTimeout(timer);
      signal.removeEventListener('abort', onAbort);
    };
    const giveUp = (reason: ProblemError): void => {
      givenUp = true;
      tidy();
      reject(reason);
      breakOff?.();
    };
    const onAbort = (): void => giveUp(cancelled());
    const timer = setTimeout(
      () =>
        giveUp(
          new ProblemError({ kind, what: `timed out after ${formatDuration(timeoutMs)}`, interrupted: true }),
        ),
      Math.min(timeoutMs, LONGEST_TIMER_MS),
    );
    signal.addEventListener('abort', onAbort);
    const working = work((given) => (givenUp ? given() : void (breakOff = given)));
    working.then(tidy, tidy);
    working.then(resolve, reject);
  });
}

function cancelled(): ProblemError {
  return new ProblemError({
    kind: 'transient',
    what: 'had not finished when the call was cancelled',
    interrupted: true,
  });
}
