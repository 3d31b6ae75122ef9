// Between JSON and the values that the CEL library works on.
import { LIMITS, type Json } from '@belay/contracts';
import { Duration, UnsignedInt } from '@marcbachmann/cel-js/evaluator';
import { isRounding } from '../rounding.ts';
import { ExpressionError } from './expression-error.ts';

/** A variable wraps arguments and results in a few levels of its own. */
const NESTING = 2 * LIMITS.nesting;

/**
 * A map in which every key is just a key. The library compares objects with `in`, so they must inherit
 * nothing, and it reads an object's type from `constructor`, so that key needs a real Map.
 */
export function celMap(entries: readonly (readonly [string, unknown])[]): object {
  if (entries.some(([key]) => key === 'constructor')) return new Map(entries);
  const map: Record<string, unknown> = Object.create(null);
  for (const [key, value] of entries) map[key] = value;
  return map;
}

/** Stands for a field that an expression must fail on, even where it only asks whether the field is there. */
export class Unreadable {
  readonly unreadable: string;
  readonly #onRead: (() => void) | undefined;

  constructor(why: string, onRead?: () => void) {
    this.unreadable = why;
    this.#onRead = onRead;
  }

  read(): never {
    this.#onRead?.();
    throw new ExpressionError(this.unreadable);
  }
}

const prepared = new WeakSet<object>();

/** Marks a list whose items are CEL values already, so that it is not converted again for each expression. */
export function asPrepared(list: readonly unknown[]): readonly unknown[] {
  prepared.add(list);
  return list;
}

export function toCel(value: unknown, levels = NESTING): unknown {
  if (typeof value !== 'object' || value === null) return typeof value === 'number' ? finite(value) : value;
  if (levels === 0) throw new ExpressionError(`a variable nests deeper than ${NESTING} levels`);
  if (Array.isArray(value)) return prepared.has(value) ? value : value.map((item) => toCel(item, levels - 1));
  const present = Object.entries(value).filter(([, item]) => item !== undefined);
  const map = celMap(present.map(([key, item]) => [key, toCel(item, levels - 1)]));
  for (const [key, item] of present) {
    if (!(item instanceof Unreadable)) continue;
    // Not enumerable, so that counting or comparing its neighbours does not read it.
    Object.defineProperty(map, key, { get: () => item.read(), enumerable: false });
  }
  return map;
}

export function finite(value: number): number {
  if (Number.isFinite(value)) return value;
  throw new ExpressionError(`expected a finite number, but got ${value}`);
}

function exactNumber(value: bigint): number | string {
  if (Number.isSafeInteger(Number(value))) return Number(value);
  if (!isRounding()) return String(value);
  throw new ExpressionError(`${value} is too large for a JSON number; wrap it in string()`);
}

function entriesOf(value: unknown): [string, unknown][] {
  if (value instanceof Map) return [...value];
  if (typeof value === 'object' && value !== null) {
    const prototype: unknown = Object.getPrototypeOf(value);
    if (prototype === null || prototype === Object.prototype) return Object.entries(value);
  }
  throw new ExpressionError(
    'the value is not JSON: convert bytes with string() and optionals with orValue()',
  );
}

export function fromCel(value: unknown): Json {
  if (value === null || typeof value === 'boolean') return value;
  // substring() can cut a surrogate pair in half.
  if (typeof value === 'string') return value.toWellFormed();
  if (typeof value === 'number') return value === 0 ? 0 : finite(value);
  if (typeof value === 'bigint') return exactNumber(value);
  if (Array.isArray(value)) return value.map(fromCel);
  if (value instanceof UnsignedInt) return exactNumber(value.value);
  if (value instanceof Date) return value.toISOString();
  if (value instanceof Duration) return `${value.valueOf() / 1000}s`;
  return Object.fromEntries(entriesOf(value).map(([key, item]) => [key.toWellFormed(), fromCel(item)]));
}
