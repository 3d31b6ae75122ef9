// What a tool's `untrusted` means for one of its results.
import { ANY_KEY, boundedJson, jsonIn, parseJson, type Json, type Untrusted } from '@belay/contracts';
import { isPartial } from '../log/spill.ts';
import { mayRead } from '../run/may-read.ts';
import { foundAt, keysOf, without } from './paths.ts';
import type { Reading } from './provenance.ts';

/** Many tools send JSON as plain text. */
export function structureOf(value: Json): Json {
  if (typeof value !== 'string' || !/^\s*[[{]/.test(value)) return value;
  return boundedJson.safeParse(jsonIn(value, parseJson)).data ?? value;
}

/** Errs toward yes: text where a path expects an object counts, and so does a part that was cut before the model read it. */
export function showsOutsiders(
  { value, select, isOpaque }: Reading,
  untrusted: Untrusted | undefined,
): boolean {
  if (untrusted === undefined) return false;
  if (untrusted === true || isOpaque) return true;
  const whole = structureOf(value);
  return untrusted.map(keysOf).some((keys) => {
    const [first = ANY_KEY] = keys;
    if (select !== undefined && first !== ANY_KEY && !mayRead([select], 'result', first)) return false;
    for (const found of foundAt(whole, keys)) if (found.value !== '') return true;
    return false;
  });
}

/** What may ground a value. In an excerpt, nothing shows whose words are whose. */
export function trustedPartOf({ value }: Reading, declared: readonly (Untrusted | undefined)[]): Json {
  if (isPartial(value) || declared.includes(true)) return null;
  const paths = declared.flatMap((it) => (Array.isArray(it) ? it : []));
  return paths.map(keysOf).reduce(without, structureOf(value));
}
