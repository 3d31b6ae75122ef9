import { z } from 'zod';
import type { RunEvent, RunEventType } from './events/run.ts';
import { json } from './json.ts';
import { pageSize } from './run.ts';

/** Names that a user's projection may not take. Some are kept for later releases. */
export const BUILT_IN_PROJECTIONS = [
  'runs',
  'approvals',
  'budgets',
  'definitions',
  'wakeups',
  'seals',
  'usage',
  'memory',
  'refs',
  'triggers',
] as const;

/** A user's projection once the folder has been checked. Its functions are still the user's, and may give anything. */
export interface CustomProjection {
  readonly name: string;
  readonly version: number;
  readonly events: readonly RunEventType[];
  readonly initial: unknown;
  key(event: RunEvent): unknown;
  evolve(state: unknown, event: RunEvent): unknown;
}

export const projectionStatus = z.object({
  name: z.string(),
  state: z.enum(['current', 'catching_up', 'rebuilding', 'failed']),
  /** The store's own position, or null before the first event. */
  checkpoint: z.string().nullable(),
  /** How many events of the log, of every type, lie before the checkpoint. */
  events: z.int(),
  /** How many lie after it. Null where there are some, but the store cannot count them. */
  lag: z.int().nullable(),
  error: z.string().nullable(),
});
export type ProjectionStatus = z.infer<typeof projectionStatus>;

export const rebuildRequest = z.strictObject({ name: z.string().min(1).max(128).optional() });

export const rebuild = z.object({
  rebuildId: z.string(),
  projections: z.array(z.string()),
  state: z.enum(['running', 'done', 'failed']),
  /** How many events of the log, of every type, it has passed over. */
  events: z.int(),
  /** How many the log is known to hold. */
  total: z.int(),
  error: z.string().nullable(),
});
export type Rebuild = z.infer<typeof rebuild>;

/** What the ledger that was asked tells the others. */
export const rebuildStarted = rebuildRequest.extend({ rebuildId: z.string() });

export const entryQuery = z.strictObject({ limit: pageSize.default(50), cursor: z.string().optional() });
export type EntryQuery = z.infer<typeof entryQuery>;

export const projectionEntry = z.object({ key: z.string(), state: json });
export type ProjectionEntry = z.infer<typeof projectionEntry>;

export const entryPage = z.object({ entries: z.array(projectionEntry), nextCursor: z.string().nullable() });
export type EntryPage = z.infer<typeof entryPage>;
