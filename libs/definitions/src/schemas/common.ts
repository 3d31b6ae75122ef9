import { duration, isJsonObject, type JsonObject } from '@belay/contracts';
import Big from 'big.js';
import { z } from 'zod';

export const DAY_MS = 86_400_000;
/** A double holds this many decimal digits exactly. */
const EXACT_DIGITS = 15;

export const plainName = z
  .string()
  .regex(/^[A-Za-z0-9_-]{1,128}$/, 'expected 1 to 128 letters, digits, - or _');

export const dottedName = z
  .string()
  .regex(/^[A-Za-z0-9_.-]{1,128}$/, 'expected 1 to 128 letters, digits, dots, - or _');

export const positiveDuration = duration.refine((ms) => ms > 0, 'expected a duration above zero');

/** A worker holds a timer for this long. */
export const callTimeout = positiveDuration.refine(
  (ms) => ms <= DAY_MS,
  'expected a duration of at most 24h',
);

/** Any JSON object, kept as it is. */
export const mapping = z.custom<JsonObject>(isJsonObject, 'expected a mapping').meta({ type: 'object' });

/** CEL source. YAML reads a bare `true` or `10` as a value, which is the CEL for that value too. */
export const expression = z.union([z.string().min(1), z.number(), z.boolean()]).transform(celOf);

/** Braces around a whole expression, as text would need them, change nothing. */
export function celOf(written: string | number | boolean): string {
  const [, inner] = /^\s*\{\{((?:(?!\{\{).)*)\}\}\s*$/s.exec(String(written)) ?? [];
  return inner?.trim() ?? String(written);
}

export const exactNumber = z
  .number()
  .nonnegative()
  .refine(
    (value) => new Big(value).c.length <= EXACT_DIGITS,
    'expected quotes around a number with so many digits',
  );

/** One spelling for each amount, with no exponent. */
export function decimalText(amount: number | string): string {
  return new Big(amount === 0 ? 0 : amount).toFixed();
}

export const timezone = z.string().default('UTC');

export const retry = z
  .strictObject({
    attempts: z.int().min(1).max(100).optional().describe('The most attempts, the first included.'),
  })
  .prefault({})
  .describe('How often to try after a failure that may pass.');
