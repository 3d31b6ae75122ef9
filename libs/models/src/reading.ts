// What the readers of all formats share.
import { asText, LIMITS, nestsDeeperThan, type Json } from '@belay/contracts';
import type { ReportedUsage } from './format.ts';
import { ProblemError, replyTooLarge } from './problem.ts';

export const CUT_SHORT = 'ended its reply before it was finished';

/** Counts what a reader holds on to, and throws once that is too much. */
export class Allowance {
  bytes = 0;

  keep(value: Json): void {
    if (nestsDeeperThan(value, LIMITS.nesting)) {
      const what = `sent a reply that nests more than the limit of ${LIMITS.nesting} levels deep`;
      throw new ProblemError({ kind: 'permanent', what });
    }
    this.bytes += Buffer.byteLength(asText(value));
    if (this.bytes > LIMITS.modelReplyBytes) throw replyTooLarge();
  }
}

export function transient(what: string, detail?: string): ProblemError {
  return new ProblemError({ kind: 'transient', what, detail });
}

/** Fills in a missing total, and leaves out the details that are zero. */
export function reportedUsage(
  counts: Omit<ReportedUsage, 'totalTokens'> & { totalTokens?: number },
): ReportedUsage {
  const { inputTokens, outputTokens, totalTokens, ...details } = counts;
  return {
    inputTokens,
    outputTokens,
    totalTokens: totalTokens || inputTokens + outputTokens,
    ...Object.fromEntries(Object.entries(details).filter(([, tokens]) => tokens)),
  };
}
