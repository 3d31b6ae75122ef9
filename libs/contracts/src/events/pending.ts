// The events of a call that goes on in the background, and may outlive its run.
import { z } from 'zod';
import { pendingCall, waitingFor } from '../run.ts';
import { eventBody } from './envelope.ts';

export const pending = [
  eventBody('call_pending', { ...pendingCall.shape, waitingFor, text: z.string() }),
  eventBody('pending_waiting', { waitingFor: waitingFor.nullable() }),
  eventBody('pending_stopped', { reason: z.string() }),
  eventBody('pending_closed', {
    ...pendingCall.shape,
    resultRunId: z.string().optional(),
    /** Why the turn for its result could not be started. */
    error: z.string().optional(),
    /** The run has ended, and has no other pending call. */
    last: z.literal(true).optional(),
  }),
] as const;
