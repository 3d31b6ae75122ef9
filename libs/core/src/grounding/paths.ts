// Dotted paths into JSON. A path goes through a list to each of its items.
import { ANY_KEY, isJsonObject, type Json } from '@belay/contracts';

export type Scalar = string | number | boolean;

export interface Found {
  /** The keys and indexes that lead to it. */
  readonly place: readonly string[];
  readonly value: Scalar;
  readonly isKey: boolean;
  /** It stands where the path expects an object. */
  readonly isShort: boolean;
}

export function keysOf(path: string | undefined): string[] {
  return path === undefined ? [] : path.split('.');
}

/** The values and keys at or under a path. */
export function* foundAt(
  value: Json,
  keys: readonly string[],
  place: readonly string[] = [],
): Generator<Found> {
  if (value === null) return;
  if (Array.isArray(value)) {
    for (const [index, item] of value.entries()) yield* foundAt(item, keys, [...place, String(index)]);
  } else if (isJsonObject(value)) {
    const [wanted = ANY_KEY, ...rest] = keys;
    for (const [key, inner] of Object.entries(value)) {
      if (wanted !== ANY_KEY && wanted !== key) continue;
      if (keys.length === 0) yield { place, value: key, isKey: true, isShort: false };
      yield* foundAt(inner ?? null, rest, [...place, key]);
    }
  } else yield { place, value, isKey: false, isShort: keys.length > 0 };
}

/** `value` less all that `foundAt` finds at the path. */
export function without(value: Json, keys: readonly string[]): Json {
  const [wanted, ...rest] = keys;
  if (wanted === undefined) return null;
  if (Array.isArray(value)) return value.map((item) => without(item, keys));
  if (!isJsonObject(value)) return null;
  return Object.fromEntries(
    Object.entries(value).map(([key, inner]) => [
      key,
      wanted === ANY_KEY || wanted === key ? without(inner ?? null, rest) : inner,
    ]),
  );
}
