import { z } from 'zod';
import { withinDefinitions } from './access.ts';
import { actor } from './control.ts';
import { refuse, RefusedError } from './errors.ts';
import { heldBack, runReceipt, type RunReceipt } from './events/erasure.ts';
import { legalHoldRequests } from './legal-hold.ts';
import { retentionRequests } from './retention.ts';
import { identifier } from './run.ts';
import { subjectExportRequests } from './subject-export.ts';

const REASON_LENGTH = 500;

export const erasureRequest = z
  .strictObject({
    subject: identifier.optional().describe('What `privacy.subject` comes to for the person.'),
    runId: identifier.optional(),
    reason: z.string().max(REASON_LENGTH).optional().describe('It is kept, so it must name nobody.'),
    dryRun: z.boolean().optional().describe('Only list the runs.'),
  })
  .refine(
    ({ subject, runId }) => (subject === undefined) !== (runId === undefined),
    'give either subject or runId',
  );
export type ErasureRequest = z.infer<typeof erasureRequest>;

export const erasure = z.object({
  /** Null for a dry run. */
  erasureId: z.string().nullable(),
  state: z.enum(['dry_run', 'running', 'waiting', 'done']),
  runs: z.array(z.string()),
  waiting: z.array(heldBack),
  /** What Belay cannot reach, in sentences. */
  remaining: z.array(z.string()),
});
export type Erasure = z.infer<typeof erasure>;

export const erasureRequests = {
  /** A resend with the same `erasureId` starts nothing more. */
  erase: { request: z.object({ erasureId: z.string(), request: erasureRequest, actor }), reply: erasure },
  read_erasure: { request: z.object({ erasureId: z.string() }), reply: erasure },
  read_receipt: { request: z.object({ runId: z.string(), within: withinDefinitions }), reply: runReceipt },
  /** The streams that the index lists under each key. */
  find_links: { request: z.object({ keys: z.array(z.string()) }), reply: z.array(z.array(z.string())) },
  /** Null while the projections still hold something that this erasure has removed, and then what may be left. */
  scrub_projections: { request: z.object({ stream: z.string() }), reply: z.array(z.string()).nullable() },
  ...legalHoldRequests,
  ...retentionRequests,
  ...subjectExportRequests,
} as const;

/** Tells every process what to drop from its caches and its disk. */
export const erasedNotice = z.object({
  runIds: z.array(z.string()),
  streams: z.array(z.string()),
  contents: z.array(z.string()),
});
export type ErasedNotice = z.infer<typeof erasedNotice>;

/** What reading an erased run throws in a ledger. Elsewhere only its refusal arrives. */
export class ErasedError extends RefusedError {
  readonly receipt: RunReceipt;

  constructor(receipt: RunReceipt) {
    const { runId, at, after } = receipt;
    super({ ...refuse('gone', `Run ${runId} was erased at ${at}.`), ...(after && { after }) });
    this.receipt = receipt;
  }
}

export function isGone(error: unknown): error is RefusedError {
  return error instanceof RefusedError && error.refusal.code === 'gone';
}

/** For `catch`, where a run that is still there needs one that is erased. `cannot` begins the sentence. */
export function conflictIfGone(cannot: string): (error: unknown) => never {
  return (error) => {
    throw isGone(error) ? new RefusedError(refuse('conflict', `${cannot}. ${error.message}`)) : error;
  };
}

/** For `catch`, where an erased run counts as none. */
export function unlessGone(error: unknown): undefined {
  if (!isGone(error)) throw error;
}
