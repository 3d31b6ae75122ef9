// Turns in the form that the AI SDK keeps messages in.
import {
  jsonObject,
  turnStatus,
  type AttachmentRef,
  type Confirmation,
  type JsonObject,
  type ReplyPart,
  type Turn,
} from '@belay/contracts';
import { z } from 'zod';

export const uiMessage = z.object({
  id: z.string(),
  role: z.enum(['user', 'assistant']),
  metadata: z.object({ status: turnStatus }).optional(),
  parts: z.array(jsonObject),
});
export type UiMessage = z.infer<typeof uiMessage>;

const CONFIRMED = { approved: true, state: 'output-available' } as const;
const REFUSED = { approved: false, state: 'output-denied' } as const;
const FAILED = { approved: true, state: 'output-error' } as const;

/**
 * No answered confirmation stays `approval-responded`, which `sendAutomaticallyWhen` would send again and again.
 * The outputs are fixed, since a tool's result and the reason for a refusal are not the customer's to see.
 */
export const ANSWERED = {
  declined: REFUSED,
  withdrawn: REFUSED,
  pending: { ...CONFIRMED, output: { status: 'pending' }, preliminary: true },
  made: { ...CONFIRMED, output: { status: 'made' } },
  failed: { ...FAILED, errorText: 'This was not done.' },
  unknown: { ...FAILED, errorText: 'It is not known whether this was done.' },
} as const satisfies Record<Exclude<Confirmation['state'], 'asked'>, JsonObject>;

/** A reply has its run's id, and is listed even while it is empty, so that a stream fills it in its place. */
export function uiMessagesOf(turn: Turn, urlOf: (attachment: AttachmentRef) => string): UiMessage[] {
  const { runId, status, message, reply } = turn;
  const parts = reply.flatMap((part, index) => [
    ...(part.step === reply[index - 1]?.step ? [] : [{ type: 'step-start' }]),
    uiPartOf(part),
  ]);
  const answer: UiMessage = { id: runId, role: 'assistant', metadata: { status }, parts };
  if (message === null) return [answer];
  const files = message.attachments.map((file) => ({
    type: 'file',
    mediaType: file.mediaType,
    ...(file.name !== undefined && { filename: file.name }),
    url: urlOf(file),
  }));
  const texts = message.text === '' ? [] : [{ type: 'text', text: message.text }];
  return [{ id: message.id, role: 'user', parts: [...files, ...texts] }, answer];
}

function uiPartOf(part: ReplyPart): JsonObject {
  if (part.type === 'text') return { type: 'text', text: part.text, state: 'done' };
  const { approvalId: id, tool, args } = part;
  const call = { type: `tool-${tool}`, toolCallId: id, input: args, providerExecuted: true };
  if (part.state === 'asked') return { ...call, state: 'approval-requested', approval: { id } };
  const { approved, ...result } = ANSWERED[part.state];
  return { ...call, ...result, approval: { id, approved } };
}
