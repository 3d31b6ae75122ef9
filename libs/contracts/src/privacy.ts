import { z } from 'zod';

/** A definition's `privacy`, as it is pinned. */
export const privacy = z.object({
  /** An expression that says whose data a run holds. */
  subject: z.string().optional(),
  /** How long a run is kept after its end. Absent, for ever. */
  retainMs: z.int().positive().optional(),
  mask: z.array(z.union([z.string(), z.object({ name: z.string(), pattern: z.string() })])).optional(),
});
export type Privacy = z.infer<typeof privacy>;
