// A rollout gives a new version, the candidate, a share of new threads. The rest stay on the baseline.
import { z } from 'zod';

const MOST_WATCHED = 8;
const REASON_LENGTH = 500;
const TRAFFIC_HINT = 'expected a whole percentage from 1 to 99';
const version = z.int().positive();

export const trafficShare = z.int({ error: TRAFFIC_HINT }).min(1, TRAFFIC_HINT).max(99, TRAFFIC_HINT);

export const runMeasure = z.enum(['completed', 'denials', 'usd']);
export const watched = z.union([runMeasure, z.object({ outcome: z.string(), withinMs: z.int().positive() })]);
export type Watched = z.infer<typeof watched>;

export function watchList<Entry extends z.ZodType>(entry: Entry): z.ZodArray<Entry> {
  return z.array(entry).max(MOST_WATCHED, `expected at most ${MOST_WATCHED} measures`);
}

export const rolloutSpec = z.object({ watch: watchList(watched) });

/** The side that a thread drew in the rollout of `version`. */
export const assignment = z.object({
  version,
  side: z.enum(['baseline', 'candidate']),
  /** The candidate's share at the draw. */
  traffic: trafficShare,
  /** The id of the run that drew. It stands for the thread, whose name may be personal. */
  unit: z.string(),
});
export type Assignment = z.infer<typeof assignment>;
export type Side = Assignment['side'];

/** A share of threads, or dollars for each. Null without the threads to give one. */
const estimate = z.object({
  threads: z.int(),
  value: z.number().nullable(),
  interval: z.tuple([z.number(), z.number()]).nullable(),
});
export type Estimate = z.infer<typeof estimate>;

export const measure = z.object({
  watched,
  baseline: estimate,
  candidate: estimate,
  /** The evidence that the candidate is worse. At `threshold`, it is rolled back. */
  eValue: z.number(),
  threshold: z.number(),
  finding: z.enum(['too_early', 'alike', 'better', 'worse']),
});
export type Measure = z.infer<typeof measure>;

export const rollout = z.object({
  name: z.string(),
  version,
  baseline: version,
  traffic: trafficShare,
  startedAt: z.string(),
  /** `ended` is for one that gave way to a later version or to a retirement. */
  state: z.enum(['running', 'promoted', 'rolled_back', 'ended']),
  endedBy: z.string().optional(),
  reason: z.string().optional(),
  /** Of a running rollout, or the evidence on which Belay rolled it back. */
  measures: z.array(measure),
});
export type Rollout = z.infer<typeof rollout>;

export const promotionRequest = z.strictObject({
  version: version.describe('The candidate, so that no later one is promoted by mistake.'),
});

export const rollbackRequest = z.strictObject({
  version: version.describe('The version to roll back, so that a resend does not go back twice.'),
  reason: z.string().max(REASON_LENGTH).optional().describe('It is kept, so it must name nobody.'),
});
export type RollbackRequest = z.infer<typeof rollbackRequest>;

/** The version that new runs get from now on. */
export const liveAfter = z.object({ name: z.string(), version });
export type LiveAfter = z.infer<typeof liveAfter>;
