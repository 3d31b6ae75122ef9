import {
  duration,
  formatDuration,
  intent,
  json,
  LIMITS,
  runPage,
  runQuery,
  summary,
  undoRequest,
} from '@belay/contracts';
import { z } from 'zod';
import { route } from '../http/route.ts';
import { bytesBesideAttachments } from './attachments.ts';
import { LONGEST_WAIT_MS } from './run-waits.ts';
import { describedEvent, trajectory } from './trajectory.ts';

const waitQuery = z.strictObject({
  wait: duration
    .optional()
    .describe(
      `How long to wait for the run to end or need a person, such as 30s; cut to ${formatDuration(LONGEST_WAIT_MS)}.`,
    ),
});

export const SUBMIT = route({
  name: 'submitIntent',
  summary: 'Start a run, or find the one that this intent id has started',
  method: 'POST',
  path: '/api/agent-runs',
  access: 'runs:write',
  query: waitQuery,
  headers: z.object({ traceparent: z.string().optional().describe('A W3C trace that the run joins.') }),
  body: intent,
  bodyBytes: LIMITS.attachedIntentBytes,
  innerLimit: {
    what: "apart from its attachments' data",
    bytes: LIMITS.intentBytes,
    measure: bytesBesideAttachments,
  },
  statuses: { 200: 'With `wait`: the run has ended or waits for a person', 202: 'The run is stored' },
  answer: summary,
});

export const LIST = route({
  name: 'listRuns',
  summary: 'List or search runs, newest first',
  method: 'GET',
  path: '/api/agent-runs',
  alias: '/api/flash/agent-runs',
  access: 'runs:read',
  query: runQuery,
  answer: runPage,
});

export const READ = route({
  name: 'readTrajectory',
  summary: "Read a run's summary and all of its events",
  method: 'GET',
  path: '/api/agent-runs/{runId}',
  alias: '/api/flash/agent-runs/{runId}',
  access: 'runs:read',
  query: waitQuery,
  raw: 'application/json',
  answer: trajectory,
});

export const FOLLOW = route({
  name: 'followRun',
  summary: "Follow a run's events until it ends",
  method: 'GET',
  path: '/api/agent-runs/{runId}/events',
  access: 'runs:read',
  headers: z.object({
    'last-event-id': z
      .string()
      .regex(/^\d{0,15}$/, "expected an event's seq")
      .optional()
      .describe('The `seq` of the last event received.'),
  }),
  statuses: {
    200: 'Server-sent events: `id` is the seq, `event` the type and `data` the event; `text` frames have no id',
    204: 'The run has ended, and no event follows Last-Event-ID',
  },
  raw: 'text/event-stream',
  answer: describedEvent,
});

export const READ_CONTENT = route({
  name: 'readContent',
  summary: "Read a large value that an event's `refs` points to",
  method: 'GET',
  path: '/api/agent-runs/{runId}/content/{hash}',
  access: 'runs:read',
  raw: 'application/json',
  answer: json,
});

export const READ_ATTACHMENT = route({
  name: 'readAttachment',
  summary: "Download the bytes of one of an event's `attachments`",
  method: 'GET',
  path: '/api/agent-runs/{runId}/attachments/{hash}',
  access: 'runs:read',
  raw: 'application/octet-stream',
  answer: z.string(),
});

export const CANCEL = route({
  name: 'cancelRun',
  summary: 'Cancel a run',
  method: 'POST',
  path: '/api/agent-runs/{runId}/cancel',
  access: 'runs:write',
  body: z
    .strictObject({
      reason: z.string().max(LIMITS.errorLength).optional(),
      unlessEnded: z.boolean().optional().describe('A run that has ended keeps its pending calls.'),
    })
    .optional(),
  answer: summary,
});

export const RETRY = route({
  name: 'retryRun',
  summary: 'Go on with a run that failed or stopped, or find the retry that it has',
  method: 'POST',
  path: '/api/agent-runs/{runId}/retry',
  access: 'runs:write',
  body: z.strictObject({}).optional(),
  statuses: { 202: 'The retry is stored' },
  answer: summary,
});

export const UNDO = route({
  name: 'undoRun',
  summary: 'Undo the writes of a run that has ended, or find the undo that it has',
  method: 'POST',
  path: '/api/agent-runs/{runId}/undo',
  access: 'runs:write',
  body: undoRequest.optional(),
  statuses: { 202: 'The undo is stored' },
  answer: summary,
});
