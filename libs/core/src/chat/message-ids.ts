// How the id that a page gives a message relates to the turn that the message starts.
import { RUN_ID, sha256 } from '@belay/contracts';

const FROM_CHAT = /^chat:[0-9a-f]{32}:/;
const FROM_ELSEWHERE = 'intent-of-';

/** An intent needs a text, and a message may be only files. */
export const ONLY_ATTACHMENTS = '[This message has attachments and no text.]';

/** Each thread has ids of its own, so that no customer can take or probe another's. */
export function chatIntentIdOf(thread: string, messageId: string): string {
  return `chat:${sha256(thread).slice(0, 32)}:${messageId}`;
}

export function isFromChat(intentId: string): boolean {
  return FROM_CHAT.test(intentId);
}

export function messageIdOf(runId: string, intentId: string): string {
  return isFromChat(intentId) ? intentId.replace(FROM_CHAT, '') : `${FROM_ELSEWHERE}${runId}`;
}

/** The run that the id names, if it is one that Belay gave to a message which came by another way. */
export function runNamedBy(messageId: string): string | undefined {
  const named = messageId.startsWith(FROM_ELSEWHERE) ? messageId.slice(FROM_ELSEWHERE.length) : '';
  return RUN_ID.test(named) ? named : undefined;
}
