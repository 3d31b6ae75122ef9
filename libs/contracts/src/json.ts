import { z } from 'zod';

export type Json = null | boolean | number | string | Json[] | JsonObject;
export interface JsonObject {
  [key: string]: Json;
}

export function isJsonObject(value: unknown): value is JsonObject {
  return typeof value === 'object' && value !== null && !Array.isArray(value);
}

/** Undefined if `text` is not JSON. */
export function jsonIn(text: string, parse: (text: string) => unknown = JSON.parse): unknown {
  try {
    return parse(text);
  } catch {
    return undefined;
  }
}

// Neither schema walks the value: it came from JSON.parse or `toJson`, and a copy would lose `__proto__` keys.
export const json = z.custom<Json>((value) => value !== undefined, 'expected a JSON value');
export const jsonObject = z.custom<JsonObject>(isJsonObject, 'expected a JSON object');

/** Whether arrays and objects nest deeper than `levels`. Recurses no further than that itself. */
export function nestsDeeperThan(value: Json, levels: number): boolean {
  if (typeof value !== 'object' || value === null) return false;
  return levels === 0 || Object.values(value).some((child) => nestsDeeperThan(child, levels - 1));
}

/** JSON.parse reads a number such as 1e999 as Infinity, which can be neither hashed nor written back. */
export function holdsInfinity(value: Json): boolean {
  if (typeof value === 'number') return !Number.isFinite(value);
  return typeof value === 'object' && value !== null && Object.values(value).some(holdsInfinity);
}

/** Applies `change` to every string and key, and returns the very same value where nothing changed. */
function mapStrings<T extends Json>(value: T, change: (text: string) => string): T;
function mapStrings(value: Json, change: (text: string) => string): Json {
  if (typeof value === 'string') return change(value);
  if (typeof value !== 'object' || value === null) return value;
  if (Array.isArray(value)) {
    const items = value.map((item) => mapStrings(item, change));
    return items.every((item, index) => item === value[index]) ? value : items;
  }
  const before = Object.entries(value);
  const after = before.map(([key, item]): [string, Json] => [change(key), mapStrings(item, change)]);
  const same = after.every(([key, item], index) => key === before[index]?.[0] && item === before[index][1]);
  return same ? value : Object.fromEntries(after);
}

/** Replaces lone surrogates, which RFC 8785 cannot hash and many model servers refuse. */
export function wellFormed<T extends Json>(value: T): T {
  return isWellFormed(value) ? value : mapStrings(value, (text) => text.toWellFormed());
}

export function isWellFormed(value: unknown): boolean {
  if (typeof value === 'string') return value.isWellFormed();
  if (typeof value !== 'object' || value === null) return true;
  if (Array.isArray(value)) return value.every(isWellFormed);
  for (const key in value) if (!key.isWellFormed() || !isWellFormed(Reflect.get(value, key))) return false;
  return true;
}

/** Throws for whatever `JSON.stringify` would quietly change, except that undefined fields are left out. */
export function exactJson(value: unknown): string {
  if (value === undefined) throw new Error('undefined is not JSON');
  return JSON.stringify(value, function (this: Record<string, unknown>, key: string, written: unknown) {
    const kind = inexactKind(this[key]);
    if (kind !== undefined) throw new Error(`${kind} is not JSON`);
    return written;
  });
}

function inexactKind(value: unknown): string | undefined {
  if (typeof value === 'number') return Number.isFinite(value) ? undefined : String(value);
  if (['function', 'symbol', 'bigint'].includes(typeof value)) return `a ${typeof value}`;
  if (!isJsonObject(value)) return undefined;
  const tag = Object.prototype.toString.call(value).slice('[object '.length, -1);
  return tag === 'Object' ? undefined : `this ${tag}`;
}

/** How a value reads in a prompt: text as it is, anything else as JSON. */
export function asText(value: Json): string {
  return typeof value === 'string' ? value : JSON.stringify(value);
}
