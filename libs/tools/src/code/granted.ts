// Holds what a code tool's schema makes of the arguments to what was granted.
import { hashOf, isJsonObject, UserError, wellFormed, type Json } from '@belay/contracts';
import type { Secrets } from '../secrets/secrets.ts';
import { toResult } from './result.ts';

/** A parsed value as the guard and the log see it: a Date is its ISO text, and no secret shows. */
export function judgedForm(parsed: unknown, secrets: Secrets): Json {
  return wellFormed(secrets.redact(toResult(parsed), []));
}

export function isGranted(parsed: unknown, granted: Json, secrets: Secrets): boolean {
  const wanted = hashOf([granted]);
  return hashOf([toResult(parsed)]) === wanted || hashOf([judgedForm(parsed, secrets)]) === wanted;
}

/** For a schema that gives something new each time, such as an id or the time: the granted values, in its types. */
export function asGranted(parsed: unknown, granted: Json, secrets: Secrets): unknown {
  if (parsed !== undefined && isGranted(parsed, granted, secrets)) return parsed;
  if (parsed instanceof Date && typeof granted === 'string') return new Date(granted);
  if (Array.isArray(parsed) && Array.isArray(granted))
    return granted.map((item, index) => asGranted(parsed[index], item, secrets));
  if (isJsonObject(parsed) && isJsonObject(granted) && Object.getPrototypeOf(parsed) === Object.prototype) {
    const entries = Object.entries(granted);
    return Object.fromEntries(entries.map(([name, it]) => [name, asGranted(parsed[name], it, secrets)]));
  }
  if (parsed === null || !['object', 'bigint', 'function'].includes(typeof parsed))
    return structuredClone(granted);
  throw new UserError(
    'its schema gives another value each time, which cannot be rebuilt from the granted JSON.',
  );
}
