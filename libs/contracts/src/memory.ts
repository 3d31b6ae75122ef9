import { z } from 'zod';
import { tainted } from './grounding.ts';
import { identifier } from './run.ts';

export const note = z.object({ id: z.string(), text: z.string(), at: z.string(), tainted });
export type Note = z.infer<typeof note>;

/** Stands for the key of the notes that all runs of a definition share. No `memory.key` may come to it. */
export const SHARED_MEMORY_KEY = '';

/** A note as people see it. `key` is null in shared memory, and `runId` is the run that wrote it. */
export const keptNote = note.extend({
  key: z.string().nullable(),
  runId: z.string(),
  expiresAt: z.string().nullable(),
});
export type KeptNote = z.infer<typeof keptNote>;

export const noteQuery = z.strictObject({
  key: identifier.optional().describe('What `memory.key` came to.'),
  cursor: z.string().optional(),
});
export type NoteQuery = z.infer<typeof noteQuery>;

export const notePage = z.object({ notes: z.array(keptNote), nextCursor: z.string().nullable() });
export type NotePage = z.infer<typeof notePage>;
