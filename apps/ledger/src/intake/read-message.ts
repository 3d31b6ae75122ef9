import { isJsonObject, messageOf, parseJson } from '@belay/contracts';

const utf8 = new TextDecoder('utf-8', { fatal: true });

/** Nest's clients send `{pattern, data}`. The `id` beside them is the packet's, not the body's. */
function unwrapped(value: unknown): unknown {
  const isWrapper = isJsonObject(value) && 'pattern' in value && 'data' in value && !('intent' in value);
  return isWrapper ? value['data'] : value;
}

export function readMessage(payload: Uint8Array): { readonly body: unknown } | { readonly mistake: string } {
  try {
    return { body: unwrapped(parseJson(utf8.decode(payload))) };
  } catch (error) {
    return { mistake: `The message is not valid JSON: ${messageOf(error)}.` };
  }
}
