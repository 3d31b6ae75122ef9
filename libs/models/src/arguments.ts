// Reads a call's arguments. What cannot be read exactly is refused, in words that let the model mend it.
import {
  isJsonObject,
  json,
  LIMITS,
  messageOf,
  nestsDeeperThan,
  shorten,
  type Json,
  type ModelCall,
} from '@belay/contracts';

export type Arguments = Pick<ModelCall, 'args' | 'invalid' | 'rawArgs'>;

const RAW_ARGS_LENGTH = 2000;
const MAY_BE_LARGE = /\d{16}|\d[eE]\+?\d+\s*[,\]}]/;
const TOO_DEEP = `The arguments nest more than ${LIMITS.nesting} levels deep.`;

export function argumentsFromText(text: string): Arguments {
  if (text.trim() === '') return { args: {} };
  let value: Json;
  try {
    value = json.parse(JSON.parse(text));
  } catch (error) {
    return refused(`The arguments are not valid JSON (${messageOf(error)}); send one JSON object.`, text);
  }
  if (!isJsonObject(value)) return refused(notAnObject(value), text);
  if (nestsDeeperThan(value, LIMITS.nesting)) return refused(TOO_DEEP, text);
  const inexact = firstInexactNumber(text);
  return inexact === undefined
    ? { args: value }
    : refused(tooLarge(`The number ${shorten(inexact, 40)}`), text);
}

/** For servers that send the arguments already parsed. */
export function argumentsFromValue(value: Json): Arguments {
  // Too deep a value cannot even be written out again.
  if (nestsDeeperThan(value, LIMITS.nesting)) return { args: {}, invalid: TOO_DEEP };
  if (!isJsonObject(value)) return refused(notAnObject(value), JSON.stringify(value));
  // The digits were lost when the reply was parsed, so no integer past the safe range can be trusted.
  if (holdsUnsafeNumber(value)) return refused(tooLarge('A number in the arguments'), JSON.stringify(value));
  return { args: value };
}

function refused(invalid: string, text: string): Arguments {
  return { args: {}, invalid, rawArgs: shorten(text, RAW_ARGS_LENGTH) };
}

function notAnObject(value: Json): string {
  const kind = value === null ? 'null' : Array.isArray(value) ? 'an array' : `a ${typeof value}`;
  return `The arguments must be a JSON object, not ${kind}.`;
}

function tooLarge(subject: string): string {
  return `${subject} is too large to be kept exactly; send it as a string.`;
}

function holdsUnsafeNumber(value: Json): boolean {
  if (typeof value === 'number') return Math.abs(value) > Number.MAX_SAFE_INTEGER;
  return typeof value === 'object' && value !== null && Object.values(value).some(holdsUnsafeNumber);
}

/** Scans valid JSON, because Node 20's parser does not show a number's source text. */
function firstInexactNumber(text: string): string | undefined {
  if (!MAY_BE_LARGE.test(text)) return undefined;
  let inString = false;
  for (const [token] of text.matchAll(/\\.|"|\d[\d.eE+-]*/g)) {
    if (token === '"') inString = !inString;
    else if (!inString && !survivesParsing(token)) return token;
  }
  return undefined;
}

function survivesParsing(literal: string): boolean {
  const value = Number(literal);
  if (value <= Number.MAX_SAFE_INTEGER) return true;
  if (!Number.isFinite(value)) return false;
  const digits = /^(\d+)(\.0+)?$/.exec(literal)?.[1];
  // A fraction or an exponent marks a measurement, which is expected to round.
  if (digits === undefined) return true;
  // It must also be written out unchanged: a double holds 2^60 exactly, yet prints it ending in 000.
  const printed = value.toExponential().replace(/\.|e.*/g, '');
  return BigInt(value) === BigInt(digits) && printed.padEnd(digits.length, '0') === digits;
}
