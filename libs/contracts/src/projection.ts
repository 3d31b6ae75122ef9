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
  'erasure-index',
  'rollouts',
] as const;

/** A user's projection as the ledger sees it. Its code runs in another process. */
export interface CustomProjection {
  readonly name: string;
  readonly version: number;
  readonly events: readonly RunEventType[];
  /** The state after `events` of each key that they touch. States are JSON text. */
  fold(
    events: readonly RunEvent[],
    stateOf: (key: string) => string | undefined,
  ): Promise<Map<string, string>>;
}

/** What a definitions folder has in `projections/`. */
export interface CustomProjections {
  readonly loaded: readonly CustomProjection[];
  /** Why each of the others could not be loaded, by its name, or by its file's where that is unknown. */
  readonly failed: ReadonlyMap<string, string>;
}

/** Projection code threw, hung or died. */
export class FoldError extends Error {
  override readonly name: string = 'FoldError';
  /** At which of the events or files that it was given, if at any. */
  readonly index: number | undefined;

  constructor(message: string, index?: number) {
    super(message);
    this.index = index;
  }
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
