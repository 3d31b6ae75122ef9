import { z } from 'zod';
import { runQuery, runStatus } from './run.ts';

export const usageQuery = z.strictObject({
  definition: z.string().optional(),
  /** From the start of this day, in UTC. */
  since: runQuery.shape.since,
  by: z.literal('day').optional(),
});
export type UsageQuery = z.infer<typeof usageQuery>;

/** What one version of a definition cost and brought in. */
export const versionUsage = z.object({
  definition: z.string(),
  definitionVersion: z.int(),
  /** Only with `by: day`. */
  day: z.string().optional(),
  runs: z.record(runStatus, z.int()),
  tokens: z.int(),
  /** Null once any model call had no known price. */
  usd: z.number().nullable(),
  /** The cost of the calls that had a known price. */
  pricedUsd: z.number(),
  denials: z.int(),
  /** `closed` ones were decided, expired or withdrawn, after `waitedMs` in all. */
  approvals: z.object({ requested: z.int(), closed: z.int(), waitedMs: z.number() }),
  outcomes: z.array(z.object({ name: z.string(), count: z.int(), value: z.number() })),
});
export type VersionUsage = z.infer<typeof versionUsage>;
