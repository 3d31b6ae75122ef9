// A long integer is one that a double may round: 2^53 or more, of either sign. Most are ids, and a rounded id
// names something else. Inside Belay it is the string of its digits, so it is stored and hashed as any string is.
// The console imports this file by itself, so it must need nothing from Node.
import type { Json, JsonObject } from './json.ts';

/** Longer runs of digits stay text, which bounds the cost of arithmetic. 256 bits take 78. */
const LONG_DIGITS = /^-?[1-9]\d{15,99}$/;
const INTEGER_LITERAL = /^(-?[1-9]\d*)(?:\.0+)?$/;
const NUMERIC_KEYWORDS = new Set([
  'minimum',
  'maximum',
  'exclusiveMinimum',
  'exclusiveMaximum',
  'multipleOf',
  'maxLength',
  'maxItems',
  'maxProperties',
]);

export function isLongInteger(value: unknown): value is `${bigint}` {
  return typeof value === 'string' && LONG_DIGITS.test(value) && !Number.isSafeInteger(Number(value));
}

/** Rewrites each number of JSON text, or of whole lines of it. Node 20's parser shows no number's source. */
export function replaceNumbers(text: string, replace: (literal: string) => string): string {
  let inString = false;
  // A string of base64 is one token, since an attachment holds millions of digits.
  return text.replace(/\\.|"[\w+/=]+"|"|-?\d[\d.eE+-]*/g, (token) => {
    if (token === '"') inString = !inString;
    return inString || token.startsWith('"') ? token : replace(token);
  });
}

/** JSON text that any parser reads without rounding an integer. */
export function quoteLongIntegers(text: string): string {
  if (!/\d{16}/.test(text)) return text;
  return replaceNumbers(text, (literal) => {
    const digits = INTEGER_LITERAL.exec(literal)?.[1];
    return digits === undefined || Number.isSafeInteger(Number(digits)) ? literal : `"${digits}"`;
  });
}

/**
 * Reads JSON that comes from outside, and throws as JSON.parse does. Not for what Belay has stored: that may
 * hold a double such as 1e20, which is written without an exponent and was hashed as a number.
 */
export function parseJson(text: string): Json {
  // The text as it came decides what is valid, and where an error is.
  const value: Json = JSON.parse(text);
  const quoted = quoteLongIntegers(text);
  return quoted === text ? value : JSON.parse(quoted);
}

/** For JSON.stringify, which refuses a bigint. */
export function bigintAsJson(_key: string, value: unknown): unknown {
  if (typeof value !== 'bigint') return value;
  return Number.isSafeInteger(Number(value)) ? Number(value) : String(value);
}

/** A JSON Schema as other programs need it: where a bound is a long integer, the nearest double. */
export function withNumericBounds(schema: JsonObject): JsonObject {
  const text = JSON.stringify(schema);
  if (!/"-?\d{16}/.test(text)) return schema;
  return JSON.parse(text, (key, value: unknown) =>
    NUMERIC_KEYWORDS.has(key) && isLongInteger(value) ? Number(value) : value,
  );
}
