// The events by which a run that has ended names the run that follows it.
import { z } from 'zod';
import { attribution } from '../access.ts';
import { parent } from '../run.ts';
import { eventBody } from './envelope.ts';

const sequel = { kind: z.enum(['undo', 'retry']), sequelId: z.string() };

export const sequels = [
  eventBody('sequel_requested', {
    ...sequel,
    intentId: z.string(),
    by: z.string(),
    ...attribution.shape,
    skip: z.array(z.string()).optional(),
    parent: parent.optional(),
  }),
  eventBody('sequel_started', sequel),
  eventBody('sequel_refused', { ...sequel, error: z.string() }),
  eventBody('child_undo_requested', { childRunId: z.string() }),
] as const;
