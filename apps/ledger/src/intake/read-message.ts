import { isJsonObject, LIMITS, messageOf, parseJson, shorten, type Rejection } from '@belay/contracts';

type Message = { readonly body: unknown } | { readonly mistake: string };

const REASON_LENGTH = 1000;
const utf8 = new TextDecoder('utf-8', { fatal: true });

/** Nest's clients send `{pattern, data}`. The `id` beside them is the packet's, not the body's. */
function unwrapped(value: unknown): unknown {
  const isWrapper = isJsonObject(value) && 'pattern' in value && 'data' in value && !('intent' in value);
  return isWrapper ? value['data'] : value;
}

export function readMessage(payload: Uint8Array): Message {
  try {
    return { body: unwrapped(parseJson(utf8.decode(payload))) };
  } catch (error) {
    return { mistake: `The message is not valid JSON: ${messageOf(error)}.` };
  }
}

/** For a message that is no intent. */
export function rejectionOf(reason: string): Rejection {
  return { status: 'rejected', intentId: null, reason: shorten(reason, REASON_LENGTH) };
}

export function idIn(message: Message): string | null {
  const given = 'body' in message && isJsonObject(message.body) ? message.body['id'] : undefined;
  return typeof given === 'string' ? shorten(given, LIMITS.idLength) : null;
}
