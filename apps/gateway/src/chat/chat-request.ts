// What `useChat` posts. It holds the whole history as the page has it, of which one message counts.
import { attachmentList, type Attachment } from '@belay/contracts';
import { z } from 'zod';
import { Problem } from '../http/problem.ts';
import { parse } from '../http/route.ts';
import { bytesBeside } from '../runs/attachments.ts';
import type { Copy } from './reply-writer.ts';

/** With its thread's prefix, it fits an intent's id. */
const MESSAGE_ID_LENGTH = 200;
const DATA_URL = /^data:[^,]*;base64,/;
const DATA_URLS = /"url"\s*:\s*"data:[^"]*/g;

const part = z.object({
  type: z.string(),
  text: z.string().optional(),
  url: z.string().optional().describe('Of a file: a data URL in base64.'),
  mediaType: z.string().optional(),
  filename: z.string().optional(),
  state: z.string().optional(),
  approval: z
    .object({ id: z.string(), approved: z.boolean().optional(), reason: z.string().optional() })
    .optional(),
  providerMetadata: z
    .object({ belay: z.object({ discarded: z.boolean().optional() }).optional() })
    .optional(),
});

const message = z.object({
  id: z.string().min(1).max(MESSAGE_ID_LENGTH),
  parts: z.array(part),
});
type Message = z.infer<typeof message>;

export const chatRequest = z.object({
  messages: z
    .array(z.looseObject({ role: z.string() }))
    .min(1)
    .describe(
      "The AI SDK's UI messages, each with `id`, `role` and `parts`. Only the one that counts is checked.",
    ),
  messageId: z
    .string()
    .nullish()
    .describe('The reply whose confirmations are answered. By default the last.'),
});
export type ChatRequest = z.infer<typeof chatRequest>;

export interface CustomerMessage {
  readonly id: string;
  readonly text: string;
  /** Undefined if a file is only a link, as those of the history are. Belay fetches none. */
  readonly attachments: Attachment[] | undefined;
}

export interface ContinuedReply {
  readonly runId: string;
  readonly copy: Copy;
  readonly answers: readonly { approvalId: string; approved: boolean; reason: string | undefined }[];
}

/** The size of a body apart from its files' data. It is known before anything is parsed. */
export function bytesBesideFiles(body: Buffer): number {
  return bytesBeside(DATA_URLS, body);
}

/** The reply that the page will add the stream's chunks to, if it does not start a new one. */
export function continuedReply({ messages, messageId }: ChatRequest): ContinuedReply | undefined {
  const named = (messageId && messages.find(({ id }) => id === messageId)) || messages.at(-1);
  const reply = named?.role === 'assistant' ? message.safeParse(named).data : undefined;
  if (reply === undefined) return undefined;
  const texts = reply.parts.filter((it) => it.type === 'text' && !it.providerMetadata?.belay?.discarded);
  const approvals = reply.parts.flatMap(({ approval }) => approval ?? []);
  return {
    runId: reply.id,
    copy: { text: texts.map(({ text }) => text).join(''), approvalIds: approvals.map(({ id }) => id) },
    answers: approvals.flatMap(({ id, approved, reason }) =>
      approved === undefined ? [] : [{ approvalId: id, approved, reason }],
    ),
  };
}

export function newestMessage({ messages }: ChatRequest): CustomerMessage {
  const sent = messages.findLast(({ role }) => role === 'user');
  if (sent === undefined) throw new Problem(400, 'The request holds no message with the role user.');
  const newest = parse('message', message, sent);
  const text = newest.parts.flatMap((it) => (it.type === 'text' && it.text ? [it.text] : [])).join('\n');
  const attachments = attachmentsIn(newest);
  if (text.trim() === '' && attachments?.length === 0)
    throw new Problem(400, 'The message has neither text nor a file.');
  // As the log will hold them, so that a resend is recognised.
  return { id: newest.id.toWellFormed(), text: text.toWellFormed(), attachments };
}

function attachmentsIn({ parts }: Message): Attachment[] | undefined {
  const files = parts.filter(({ type }) => type === 'file');
  if (!files.every(({ url = '' }) => DATA_URL.test(url))) return undefined;
  return parse(
    'list of files',
    attachmentList,
    files.map(({ url = '', mediaType, filename }) => ({
      // A browser gives no type for a file that it does not know.
      mediaType: mediaType || 'application/octet-stream',
      data: url.replace(DATA_URL, ''),
      name: filename || undefined,
    })),
  );
}
