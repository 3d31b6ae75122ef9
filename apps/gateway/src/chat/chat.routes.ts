import {
  duration,
  jsonObject,
  LIMITS,
  session,
  sessionRequest,
  threadCursor,
  threadPage,
  threadQuery,
} from '@belay/contracts';
import { z } from 'zod';
import { route } from '../http/route.ts';
import { bytesBesideFiles, chatRequest } from './chat-request.ts';
import { uiMessage } from './ui-messages.ts';

const STREAM = "Server-sent events: the AI SDK's UI message stream";

export const CREATE_SESSION = route({
  name: 'createSession',
  summary: 'Make a token with which a browser can hold one conversation',
  method: 'POST',
  path: '/api/sessions',
  access: 'runs:write',
  body: sessionRequest.extend({
    expiresIn: duration
      .refine((ms) => ms > 0 && ms <= LIMITS.sessionMs, 'expected more than 0s, and at most 7d')
      .nullish()
      .describe('Such as 30m. By default 1h.'),
  }),
  statuses: { 201: 'The session' },
  answer: session,
});

export const READ_THREAD = route({
  name: 'readThread',
  summary: 'Read a conversation as its customer sees it, oldest turn first',
  method: 'GET',
  path: '/api/threads/{definition}/{thread}',
  access: 'runs:read',
  query: threadQuery,
  answer: threadPage,
});

export const SEND = route({
  name: 'sendChatMessage',
  summary: 'Send a message or answer confirmations, and stream the reply',
  method: 'POST',
  path: '/api/chat',
  access: 'session',
  body: chatRequest,
  bodyBytes: LIMITS.attachedIntentBytes,
  innerLimit: {
    what: "apart from its files' data",
    bytes: LIMITS.chatHistoryBytes,
    measure: bytesBesideFiles,
  },
  statuses: { 200: STREAM },
  raw: 'text/event-stream',
  answer: jsonObject,
});

export const HISTORY = route({
  name: 'readChat',
  summary: "Read the latest messages of the session's conversation",
  method: 'GET',
  path: '/api/chat',
  access: 'session',
  query: z.strictObject({
    seen: z.string().optional().describe('A `version`. The answer waits up to 25s for another.'),
    cursor: threadCursor.optional().describe('A `nextCursor`, for earlier messages.'),
  }),
  answer: z.object({
    messages: z.array(uiMessage),
    active: z.boolean().describe('A reply is on its way, so there is a stream to resume.'),
    version: z.string(),
    nextCursor: z.string().nullable(),
  }),
});

export const RESUME = route({
  name: 'resumeChat',
  summary:
    'Stream the latest reply again from its start. The session names the conversation, whatever `chatId` is',
  method: 'GET',
  path: '/api/chat/{chatId}/stream',
  access: 'session',
  statuses: { 200: STREAM, 204: 'The conversation is empty' },
  raw: 'text/event-stream',
  answer: jsonObject,
});

export const STOP = route({
  name: 'stopChat',
  summary: "Cancel the unfinished turns of the session's conversation",
  method: 'POST',
  path: '/api/chat/stop',
  access: 'session',
  answer: z.object({ stopped: z.array(z.string()).describe('The ids of their replies.') }),
});

export const READ_FILE = route({
  name: 'readChatFile',
  summary: "Download a customer's attachment by the link in the history, which lasts as long as its session",
  method: 'GET',
  path: '/api/chat/files/{ticket}',
  access: 'public',
  raw: 'application/octet-stream',
  answer: z.string(),
});
