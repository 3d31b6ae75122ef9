// The events of a `firing-<firingId>` stream: one time of a schedule, or one message on a subject.
import { z } from 'zod';
import { json, jsonObject } from '../json.ts';
import { tally } from '../trigger.ts';
import { envelope, eventBody, storedEvent, timestamp } from './envelope.ts';

const origin = { definition: z.string(), trigger: z.string() };

export const firingEventBody = z.discriminatedUnion('type', [
  eventBody('firing_started', {
    ...origin,
    /** The schedule's time, or when the message came. */
    dueAt: timestamp,
    /** The id of its one run, where it has no list. */
    intentId: z.string(),
    input: jsonObject,
    hasList: z.boolean(),
    /** The first of the schedule's times that were passed over, up to this one. */
    skippedFrom: timestamp.optional(),
  }),
  /** An executor began to read the list. */
  eventBody('list_taken', { takeId: z.string() }),
  /** `repeats` are the indexes of the items that have a run under the id that other masks gave them. */
  eventBody('list_read', { items: z.array(json), repeats: z.array(z.int()).optional() }),
  /** What became of the next few items, and why each refused one was. */
  eventBody('items_admitted', { ...tally.shape, errors: z.array(z.string()) }),
  eventBody('firing_ended', { ...origin, found: z.int(), ...tally.shape, error: z.string().nullable() }),
]);
export type FiringEventBody = z.infer<typeof firingEventBody>;

export const firingEvent = storedEvent(
  firingEventBody,
  envelope.extend({ stream: z.string(), firingId: z.string() }),
);
export type FiringEvent = z.infer<typeof firingEvent>;
