// Operators on decimals and long integers, where those of the CEL library would round or compare text.
import { isJsonObject, isLongInteger } from '@belay/contracts';
import { UnsignedInt } from '@marcbachmann/cel-js/evaluator';
import Big from 'big.js';
import { spend } from './cost.ts';
import { ExpressionError } from './expression-error.ts';

/** Undefined leaves the operands to the library. */
type Operator = (left: unknown, right: unknown) => boolean | number | string | undefined;

/** A double holds this many decimal digits exactly. */
const EXACT_DIGITS = 15;
const STEPS_PER_DECIMAL = 20;
const Quotient = Big();

function isLong(value: unknown): boolean {
  const integer = value instanceof UnsignedInt ? value.value : value;
  return typeof integer === 'bigint' ? !Number.isSafeInteger(Number(integer)) : isLongInteger(value);
}

function isSmallInteger(value: unknown): boolean {
  return Number.isSafeInteger(typeof value === 'bigint' ? Number(value) : value);
}

function decimalOf(value: unknown): Big | undefined {
  const isNumber = typeof value === 'number' || typeof value === 'bigint' || value instanceof UnsignedInt;
  if (!isNumber && !isLongInteger(value)) return undefined;
  spend(STEPS_PER_DECIMAL);
  return new Big(String(value));
}

/** To more digits than a double holds, however small the quotient is. */
function divide(left: Big, right: Big): Big {
  Quotient.DP = Math.max(0, right.e - left.e) + 2 * EXACT_DIGITS;
  return new Quotient(left).div(right);
}

function arithmetic(operator: string, apply: (left: Big, right: Big) => Big): Operator {
  return (left, right) => {
    // The library's own integers are exact, and divide as integers.
    if (typeof left === 'bigint' && typeof right === 'bigint') return undefined;
    if (left instanceof UnsignedInt || right instanceof UnsignedInt) return undefined;
    if (isSmallInteger(left) && isSmallInteger(right) && operator !== '*') return undefined;
    if (operator === '+' && isLongInteger(left) && isLongInteger(right)) {
      throw new ExpressionError('+ could add or join these long integers; wrap each in int() or in string()');
    }
    const [a, b] = [decimalOf(left), decimalOf(right)];
    if (!a || !b || (b.eq(0) && (operator === '/' || operator === '%'))) return undefined;
    const hasLong = isLong(left) || isLong(right);
    // More digits mark the rounded result of a division. As a decimal, a third times three would fall short of one.
    if (!hasLong && Math.max(a.c.length, b.c.length) > EXACT_DIGITS) return undefined;
    spend(Math.abs(a.e - b.e) + a.c.length * b.c.length);
    const result = apply(a, b);
    const digits = hasLong && result.toFixed();
    return isLongInteger(digits) ? digits : result.toNumber();
  };
}

/** Negative, zero or positive, if both are numbers and one is a long integer. */
function compare(left: unknown, right: unknown): number | undefined {
  if (!isLong(left) && !isLong(right)) return undefined;
  const [a, b] = [decimalOf(left), decimalOf(right)];
  return a && b && a.cmp(b);
}

function ordering(holds: (order: number) => boolean): Operator {
  return (left, right) => {
    const order = compare(left, right);
    return order === undefined ? undefined : holds(order);
  };
}

function isMap(value: unknown): value is Record<string, unknown> {
  return isJsonObject(value) && Object.getPrototypeOf(value) === null;
}

/** Whether two values are surely equal, given that a long integer equals its digits at any depth. */
function isSame(left: unknown, right: unknown): boolean {
  if (left === right) return true;
  if (typeof left === 'string' && typeof right === 'string') return false;
  if (Array.isArray(left) && Array.isArray(right))
    return left.length === right.length && left.every((item, index) => isSame(item, right[index]));
  if (isMap(left) && isMap(right)) {
    const keys = Object.keys(left);
    return keys.length === Object.keys(right).length && keys.every((key) => isSame(left[key], right[key]));
  }
  if (isSmallInteger(left)) return isSmallInteger(right) && Number(left) === Number(right);
  return !isSmallInteger(right) && compare(left, right) === 0;
}

function equals(left: unknown, right: unknown): boolean | undefined {
  if (isSame(left, right)) return true;
  return compare(left, right) === undefined ? undefined : false;
}

function isIn(value: unknown, list: unknown): boolean | undefined {
  if (!Array.isArray(list)) return undefined;
  if (list.some((item) => isSame(value, item))) return true;
  return isLong(value) ? false : undefined;
}

export const EXACT_OPERATORS: Readonly<Record<string, Operator>> = {
  '+': arithmetic('+', (left, right) => left.plus(right)),
  '-': arithmetic('-', (left, right) => left.minus(right)),
  '*': arithmetic('*', (left, right) => left.times(right)),
  '/': arithmetic('/', divide),
  '%': arithmetic('%', (left, right) => left.mod(right)),
  '<': ordering((order) => order < 0),
  '<=': ordering((order) => order <= 0),
  '>': ordering((order) => order > 0),
  '>=': ordering((order) => order >= 0),
  '==': equals,
  '!=': (left, right) => {
    const equal = equals(left, right);
    return equal === undefined ? undefined : !equal;
  },
  in: isIn,
};
