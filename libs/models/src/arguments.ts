// Reads a call's arguments. What cannot be read exactly is refused, in words that let the model mend it.
import {
  holdsInfinity,
  isJsonObject,
  jsonIn,
  LIMITS,
  messageOf,
  nestsDeeperThan,
  parseJson,
  shorten,
  type Json,
  type ModelCall,
} from '@belay/contracts';

export type Arguments = Pick<ModelCall, 'args' | 'invalid' | 'rawArgs' | 'originalArgs'>;

const RAW_ARGS_LENGTH = 2000;
const TOO_LARGE = 'A number in the arguments is too large to represent.';
const TOO_DEEP = `The arguments nest more than ${LIMITS.nesting} levels deep.`;

export function argumentsFromText(text: string): Arguments {
  if (text.trim() === '') return { args: {} };
  let value: Json;
  try {
    value = parseJson(text);
  } catch (error) {
    return refused(`The arguments are not valid JSON (${messageOf(error)}); send one JSON object.`, text);
  }
  if (typeof value === 'string') return encodedTwice(value) ?? refused(notAnObject(value), text);
  if (!isJsonObject(value)) return refused(notAnObject(value), text);
  if (nestsDeeperThan(value, LIMITS.nesting)) return refused(TOO_DEEP, text);
  return holdsInfinity(value) ? refused(TOO_LARGE, text) : { args: value };
}

/** For servers that send the arguments already parsed. */
export function argumentsFromValue(value: Json): Arguments {
  // Too deep a value cannot even be written out again.
  if (nestsDeeperThan(value, LIMITS.nesting)) return { args: {}, invalid: TOO_DEEP };
  if (typeof value === 'string')
    return encodedTwice(value) ?? refused(notAnObject(value), JSON.stringify(value));
  if (!isJsonObject(value)) return refused(notAnObject(value), JSON.stringify(value));
  return holdsInfinity(value) ? refused(TOO_LARGE, JSON.stringify(value)) : { args: value };
}

/** A string can mean only the object that it holds. */
function encodedTwice(inner: string): Arguments | undefined {
  const value = jsonIn(inner, parseJson);
  const read = isJsonObject(value) ? argumentsFromValue(value) : undefined;
  return read && { ...read, originalArgs: inner };
}

function refused(invalid: string, text: string): Arguments {
  return { args: {}, invalid, rawArgs: shorten(text, RAW_ARGS_LENGTH) };
}

function notAnObject(value: Json): string {
  const kind = value === null ? 'null' : Array.isArray(value) ? 'an array' : `a ${typeof value}`;
  return `The arguments must be a JSON object, not ${kind}.`;
}
