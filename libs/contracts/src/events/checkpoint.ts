import { z } from 'zod';
import { jsonObject } from '../json.ts';
import { envelope, eventBody, storedEvent } from './envelope.ts';

/** What the stream `source` folds to, up to and with the event `through`. */
const checkpointEventBody = eventBody('checkpoint_taken', {
  /** The fold's name and version. */
  fold: z.string(),
  source: z.string(),
  through: z.object({ seq: z.int().nonnegative(), hash: z.string() }),
  /** Holds the `state`, or nothing where it is kept by reference. */
  content: jsonObject,
});
export type CheckpointEventBody = z.infer<typeof checkpointEventBody>;
export const checkpointEvent = storedEvent(checkpointEventBody, envelope.extend({ stream: z.string() }));
export type CheckpointEvent = z.infer<typeof checkpointEvent>;
