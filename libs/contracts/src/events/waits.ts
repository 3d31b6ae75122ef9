// The events of a call that waits, and of the signals that answer it.
import { z } from 'zod';
import { json } from '../json.ts';
import { openWait, pendingCall } from '../run.ts';
import { envelope, eventBody, storedEvent, timestamp } from './envelope.ts';

/** In a run's stream. */
export const waiting = [
  eventBody('wait_started', openWait.shape),
  eventBody('wait_ended', {
    ...pendingCall.shape,
    /** Absent where the time ran out. */
    signal: z.object({ id: z.string(), by: z.string(), receivedAt: timestamp }).optional(),
  }),
] as const;

const streamEnvelope = envelope.extend({ stream: z.string() });

/** In the stream of one event and key, which none of them names. */
export const signalEventBody = z.discriminatedUnion('type', [
  eventBody('waiter_joined', {
    runId: z.string(),
    callId: z.string(),
    definition: z.string(),
    until: timestamp,
  }),
  eventBody('signal_received', {
    id: z.string(),
    data: json,
    by: z.string(),
    /** The only ones whose runs it answers. Absent, all. */
    definitions: z.array(z.string()).optional(),
    /** How many calls it has to be taken to, and the runs of the first. */
    calls: z.int().nonnegative(),
    runIds: z.array(z.string()),
  }),
  eventBody('waiters_left', {
    callIds: z.array(z.string()),
    /** No call that is left has a signal to be taken to it. */
    last: z.literal(true).optional(),
  }),
]);
export type SignalEventBody = z.infer<typeof signalEventBody>;
export const signalEvent = storedEvent(signalEventBody, streamEnvelope);
export type SignalEvent = z.infer<typeof signalEvent>;

/** In the stream of one signal's id. `revision` is its place in the stream of its event and key. */
export const signalIdEvent = storedEvent(
  z.discriminatedUnion('type', [
    eventBody('signal_claimed', { reportHash: z.string() }),
    eventBody('signal_stored', { revision: z.int().nonnegative() }),
  ]),
  streamEnvelope,
);
export type SignalIdEvent = z.infer<typeof signalIdEvent>;
