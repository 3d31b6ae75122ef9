import { messageOf } from '@belay/contracts';
import { formatElapsed } from '../views/format.ts';
import { fault, type Checked, type Setup } from './finding.ts';

/** Runs a check. An error, or silence past the time-out, becomes a fault with `advice`. */
export async function attempt<Facts>(
  { timeoutMs }: Setup,
  { subject, advice }: { readonly subject: string; readonly advice: string },
  check: (signal: AbortSignal) => Promise<Checked<Facts>>,
): Promise<Checked<Facts>> {
  const deadline = new AbortController();
  let timer: NodeJS.Timeout | undefined;
  const late = new Promise<never>((_resolve, reject) => {
    timer = setTimeout(() => {
      reject(
        new Error(`${subject} gave no answer within ${formatElapsed(timeoutMs)}; --timeout waits longer.`),
      );
      deadline.abort();
    }, timeoutMs);
  });
  try {
    return await Promise.race([late, check(deadline.signal)]);
  } catch (error) {
    return { findings: [fault(messageOf(error), advice)] };
  } finally {
    clearTimeout(timer);
  }
}
