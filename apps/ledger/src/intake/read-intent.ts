import type { Incoming } from '@belay/bus';
import {
  describeIssues,
  intent as intentSchema,
  isJsonObject,
  LIMITS,
  messageOf,
  shorten,
  SUBJECTS,
  type RequestOf,
} from '@belay/contracts';

/** `intentId` is the producer's own, if it gave one. */
export type Reading = { readonly definition: string; readonly intentId: string | null } & (
  | { readonly intent: RequestOf<'submit'>['intent'] }
  | { readonly mistake: string }
);

const utf8 = new TextDecoder('utf-8', { fatal: true });

/** Nest's clients send `{pattern, data}`. The `id` beside them is the packet's, not the intent's. */
function unwrapped(value: unknown): unknown {
  const isWrapper = isJsonObject(value) && 'pattern' in value && 'data' in value && !('intent' in value);
  return isWrapper ? value['data'] : value;
}

export function readIntent({ subject, payload, id }: Incoming): Reading {
  const definition = subject.slice(SUBJECTS.intent('').length);
  let body: unknown;
  try {
    body = unwrapped(JSON.parse(utf8.decode(payload)));
  } catch (error) {
    return { definition, intentId: null, mistake: `The message is not valid JSON: ${messageOf(error)}.` };
  }
  if (!isJsonObject(body)) return { definition, intentId: null, mistake: 'An intent must be a JSON object.' };

  const intentId = typeof body['id'] === 'string' ? shorten(body['id'], LIMITS.idLength) : null;
  const parsed = intentSchema.safeParse({ ...body, definition: body['definition'] ?? definition });
  if (!parsed.success) {
    return { definition, intentId, mistake: `The intent is not valid: ${describeIssues(parsed.error)}.` };
  }
  if (parsed.data.definition !== definition) {
    const mistake = `The intent names the definition ${parsed.data.definition}, but was published on ${subject}.`;
    return { definition, intentId, mistake };
  }
  return { definition, intentId, intent: { ...parsed.data, id: parsed.data.id ?? `nats-${id}` } };
}
