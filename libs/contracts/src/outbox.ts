// What a channel of the outbox could not deliver in its turn.
import { z } from 'zod';
import { envelope, eventBody, storedEvent } from './events/envelope.ts';

/** An event, by its stream and its place there. */
const logPlace = z.object({ source: z.string(), revision: z.int() });
export type LogPlace = z.infer<typeof logPlace>;

const backlogEventBody = z.discriminatedUnion('type', [
  eventBody('delivery_deferred', logPlace.shape),
  eventBody('delivery_made', logPlace.shape),
  eventBody('delivery_dropped', logPlace.shape),
]);
export type BacklogEventBody = z.infer<typeof backlogEventBody>;
export const backlogEvent = storedEvent(backlogEventBody, envelope.extend({ stream: z.string() }));
export type BacklogEvent = z.infer<typeof backlogEvent>;

export const channelStatus = z.object({
  channel: z.string(),
  /** `nats`, or a webhook's host as the settings give it. */
  receiver: z.string(),
  /** Events that are set aside, to be sent again. */
  stuck: z.int(),
  /** How long the oldest event that has not arrived has waited, whether or not it is set aside. */
  oldestMs: z.number(),
  dropped: z.int(),
});
export type ChannelStatus = z.infer<typeof channelStatus>;
