// What the readers of all formats share.
import { z } from 'zod';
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
  return new ProblemError({ kind: 'transient', what, detail, interrupted: what === CUT_SHORT });
}

/** No real call comes near these. A server that claims more is not believed, so that it cannot empty a budget. */
const MOST_TOKENS = 2 ** 32;
const MOST_USD = 1_000_000;
const TICKS_PER_USD = 1e10;

const usd = z.number().min(0).max(MOST_USD);

/** What servers add to a usage to say what they billed. */
export const wireCost = {
  cost: z
    .union([usd, z.object({ total_cost: usd }).transform(({ total_cost: total }) => total)])
    .optional()
    .catch(undefined),
  cost_in_usd_ticks: z
    .number()
    .min(0)
    .max(MOST_USD * TICKS_PER_USD)
    .optional()
    .catch(undefined),
  is_byok: z.boolean().optional().catch(undefined),
  cost_details: z.object({ upstream_inference_cost: usd }).optional().catch(undefined),
};
type WireCost = z.infer<z.ZodObject<typeof wireCost>>;

export function costIn({
  cost,
  cost_in_usd_ticks: ticks,
  is_byok: ownKey,
  cost_details: details,
}: WireCost): number | undefined {
  if (cost === undefined) return ticks === undefined ? undefined : ticks / TICKS_PER_USD;
  // With the user's own key, a router's `cost` is only its fee.
  return ownKey ? cost + (details?.upstream_inference_cost ?? 0) : cost;
}

/** Fills in a missing total, and leaves out the details that are zero. Null for counts that cannot be true. */
export function reportedUsage(
  reported: Omit<ReportedUsage, 'totalTokens'> & { totalTokens?: number },
): ReportedUsage | null {
  const { inputTokens, outputTokens, totalTokens = 0, costUsd, ...details } = reported;
  if (Math.max(inputTokens, outputTokens, totalTokens) > MOST_TOKENS) return null;
  return {
    inputTokens,
    outputTokens,
    totalTokens: totalTokens || inputTokens + outputTokens,
    ...(costUsd !== undefined && { costUsd }),
    ...Object.fromEntries(Object.entries(details).filter(([, value]) => value)),
  };
}
