import { z } from 'zod';

export const retentionRequests = {
  /** The runs of a definition that ended before a time, in the order in which they began. */
  find_ended_runs: {
    request: z.object({
      definition: z.string(),
      before: z.iso.datetime(),
      limit: z.int().positive(),
      cursor: z.string().optional(),
    }),
    reply: z.object({ runIds: z.array(z.string()), nextCursor: z.string().nullable() }),
  },
} as const;
