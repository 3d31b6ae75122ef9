import { z } from 'zod';
import { jsonObject } from './json.ts';
import { LIMITS } from './limits.ts';

/** The call that takes back a tool's write. Strings in `args` may hold `{{ CEL }}`. */
export const undoCall = z.object({ tool: z.string(), args: jsonObject });

/** An ending after which `undoOn` may have a run undone. */
export const undoneEnding = z.enum(['failed', 'stopped', 'cancelled']);

/** A call that changed something, and the run that made it. */
export const writeRef = z.object({ runId: z.string(), callId: z.string(), tool: z.string() });
export type WriteRef = z.infer<typeof writeRef>;

export const undoRequest = z.strictObject({
  /** The ids of calls that the undo should leave as they are, and go past. */
  skip: z.array(z.string().min(1).max(LIMITS.idLength)).max(LIMITS.pageItems).optional(),
});
export type UndoRequest = z.infer<typeof undoRequest>;

/** What an undo run starts with, besides the run that it undoes. */
export const undoTerms = z.object({
  skip: z.array(z.string()).optional(),
  /** Outside a thread: the run whose conversation it goes on from. */
  after: z.string().optional(),
  /** The definition whose thread it joins, where it undoes a child of that one's run. */
  threadOf: z.string().optional(),
});
export type UndoTerms = z.infer<typeof undoTerms>;
