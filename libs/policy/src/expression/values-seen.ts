import { shorten, wellFormed, type Json, type JsonObject } from '@belay/contracts';
import { compile } from './compile.ts';
import type { Reference } from './syntax.ts';
import { isVariable, valueIn, type Scope } from './variables.ts';

const PATHS = 32;
const TEXT_LENGTH = 200;

function spell({ name, keys }: Reference): string {
  const steps = keys.map((key) =>
    typeof key === 'string' && /^[A-Za-z_]\w*$/.test(key) ? `.${key}` : `[${JSON.stringify(key)}]`,
  );
  return shorten(name + steps.join(''), TEXT_LENGTH);
}

function read({ name, keys }: Reference, scope: Scope): unknown {
  let value = isVariable(name) ? valueIn(scope, name) : undefined;
  for (const key of keys) {
    if (typeof value !== 'object' || value === null) return undefined;
    if (Array.isArray(value) && typeof key === 'string') return undefined;
    value = Object.getOwnPropertyDescriptor(value, key)?.value;
  }
  return value;
}

function excerpt(value: unknown): Json {
  if (typeof value === 'string') return shorten(value, TEXT_LENGTH);
  // Each value adds at least one character, so those past the limit need not be visited.
  let remaining = TEXT_LENGTH;
  const text = JSON.stringify(value, (_key, item: unknown) => {
    if (remaining-- <= 0) return undefined;
    return typeof item === 'string' || Array.isArray(item) ? item.slice(0, TEXT_LENGTH) : item;
  });
  if (text.length > TEXT_LENGTH || remaining < 0) return `${shorten(text, TEXT_LENGTH).replace(/…$/, '')}…`;
  const copy: Json = JSON.parse(text);
  return copy;
}

/**
 * The values at the paths that an expression names, such as `{"args.value": 25}`, for the audit log. A long
 * value becomes the start of its text, and a path with no value is left out. Never throws.
 */
export function valuesSeen(source: string, scope: Scope): JsonObject {
  const seen = new Map<string, Json>();
  try {
    for (const reference of compile(source).references) {
      const value = read(reference, scope);
      if (value !== undefined) seen.set(spell(reference), excerpt(value));
      if (seen.size === PATHS) break;
    }
  } catch {
    // Evaluating the same expression reports the cause.
  }
  return wellFormed(Object.fromEntries(seen));
}
