import { z } from 'zod';
import { json } from './json.ts';

/** The first place at which a run's log is not what its events and its definition lead to. */
const difference = z.object({
  seq: z.int().nonnegative(),
  kind: z.enum(['log', 'definition', 'prompt', 'verdict', 'undo']),
  message: z.string(),
  recorded: json.optional(),
  derived: json.optional(),
});
export type Difference = z.infer<typeof difference>;

/** The counts are of what was found to agree. */
export const replay = z.object({
  runId: z.string(),
  events: z.int().nonnegative(),
  prompts: z.int().nonnegative(),
  verdicts: z.int().nonnegative(),
  difference: difference.nullable(),
});
export type Replay = z.infer<typeof replay>;
