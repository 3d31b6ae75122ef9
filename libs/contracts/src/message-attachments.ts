// Which attachments a prompt holds, and the notes that stand for the rest.
import type { AttachmentRef } from './attachment.ts';
import type { Message, MessageAttachment } from './model.ts';

export function attachmentsOf(message: Message): readonly MessageAttachment[] {
  return (message.role !== 'assistant' && message.attachments) || [];
}

export function attachmentTokens(messages: readonly Message[]): number {
  return messages.flatMap(attachmentsOf).reduce((sum, { tokens }) => sum + tokens, 0);
}

export function describeAttachment({ name, mediaType, bytes }: AttachmentRef): string {
  return `${name === undefined ? '' : `${JSON.stringify(name)} `}(${mediaType}, ${bytes} bytes)`;
}

/** `messages` with a note, which gives the `reason`, in place of each attachment that `isLeftOut`. */
export function withNotes(
  messages: readonly Message[],
  isLeftOut: (attachment: MessageAttachment, message: Message) => boolean,
  reason: string,
): Message[] {
  return messages.map((message) => {
    if (message.role === 'assistant' || message.attachments === undefined) return message;
    const { attachments, ...rest } = message;
    const gone = attachments.filter((it) => isLeftOut(it, message));
    if (gone.length === 0) return message;
    const kept = attachments.filter((it) => !gone.includes(it));
    const notes = gone.map((it) => `[The attachment ${describeAttachment(it)} is not shown: ${reason}.]`);
    return { ...rest, text: [rest.text, ...notes].join('\n'), ...(kept.length > 0 && { attachments: kept }) };
  });
}

/** Keeps the latest attachments whose sizes come to `most`. One that is too large does not keep out those before it. */
export function withLatest(
  messages: readonly Message[],
  most: number,
  sizeOf: (attachment: AttachmentRef) => number,
): Message[] {
  let left = most;
  const isLeftOut = (attachment: AttachmentRef): boolean => {
    if (sizeOf(attachment) > left) return true;
    left -= sizeOf(attachment);
    return false;
  };
  return withNotes(messages.toReversed(), isLeftOut, 'there is no room for it').toReversed();
}
