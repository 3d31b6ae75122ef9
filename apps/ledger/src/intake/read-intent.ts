import type { Incoming } from '@belay/bus';
import {
  describeIssues,
  intent as intentSchema,
  isJsonObject,
  LIMITS,
  shorten,
  SUBJECTS,
  type RequestOf,
} from '@belay/contracts';
import { readMessage } from './read-message.ts';

/** `intentId` is the producer's own, if it gave one. */
export type Reading = { readonly definition: string; readonly intentId: string | null } & (
  | { readonly intent: RequestOf<'submit'>['intent'] }
  | { readonly mistake: string }
);

export function readIntent({ subject, payload, id }: Incoming): Reading {
  const definition = subject.slice(SUBJECTS.intent('').length);
  const message = readMessage(payload);
  if ('mistake' in message) return { definition, intentId: null, ...message };
  const { body } = message;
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
