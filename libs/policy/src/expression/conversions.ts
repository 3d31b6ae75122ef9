// CEL's conversions. The library's lean on JavaScript's, which make a value of almost any text.
import { parse } from '@marcbachmann/cel-js';
import { isRounding } from '../rounding.ts';
import { ExpressionError } from './expression-error.ts';

type Conversion = (value: unknown) => unknown;

const RFC_3339 = /^\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d(?:\.\d{1,9})?(?:Z|[+-]\d\d:\d\d)$/i;
const INTEGER = /^[+-]?\d+$/;
const DECIMAL = /^[+-]?(?:\d+(?:\.\d*)?|\.\d+)(?:e[+-]?\d+)?$/i;
/** The library's own names for what is not finite. They are refused as results. */
const NOT_FINITE = /^(?:nan|[+-]?inf(?:inity)?)$/i;
const DURATION = /^[+-]?(?:(?:\d+(?:\.\d*)?|\.\d+)(?:ns|us|µs|ms|s|m|h))+$/;
const DURATION_LENGTH = 64;
const builtInDuration = parse('duration(text)');

/** Date carries 31 February over into March, and takes milliseconds given as seconds for a far year. */
function isOnCalendar(date: Date, text: string): boolean {
  if (text === '') return date.getUTCFullYear() >= 1 && date.getUTCFullYear() <= 9999;
  const local = text.slice(0, '2030-01-31T09:00:00'.length).toUpperCase();
  return new Date(`${local}Z`).toISOString().startsWith(local);
}

/** The built-in reads a time without an offset in the host's zone, so two guards could disagree. */
function timestamp(value: unknown): Date {
  const isSeconds = typeof value === 'number' || typeof value === 'bigint';
  const text = typeof value === 'string' && RFC_3339.test(value) ? value : '';
  const date = new Date(isSeconds ? Number(value) * 1000 : text);
  if (!Number.isNaN(date.getTime()) && (isRounding() || isOnCalendar(date, text))) return date;
  throw new ExpressionError('timestamp() takes seconds since 1970, or text such as 2030-01-31T09:00:00Z');
}

/** The built-in takes cubic time on a long run of digits, and reads a unit alone as zero. */
function duration(text: unknown): unknown {
  if (typeof text === 'string' && text.length <= DURATION_LENGTH && (isRounding() || DURATION.test(text)))
    return builtInDuration({ text });
  throw new ExpressionError('duration() takes text such as 1h30m');
}

export const REPLACED_CONVERSIONS: Readonly<Record<string, Conversion>> = { timestamp, duration };

/** Throws for a value that the built-in `int`, `uint` or `double` should not be given. */
export function checkConvertible(name: string, value: unknown): void {
  if (name === 'double') {
    if (typeof value === 'string' && !DECIMAL.test(value) && !NOT_FINITE.test(value))
      throw new ExpressionError('double() takes a number, or text such as 1.10');
  } else if (typeof value === 'string' && !INTEGER.test(value)) {
    throw new ExpressionError(`${name}() takes a number, or text such as 42`);
  } else if (name === 'int' && typeof value === 'number' && Math.abs(value) >= 2 ** 63) {
    throw new ExpressionError('int() takes a number that fits in 64 bits');
  }
}
