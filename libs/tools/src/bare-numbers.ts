// Sends a long integer as a JSON number. JSON.stringify cannot write one, and the MCP SDK calls that itself, so
// the digits are marked beforehand and their quotes removed afterwards.
import { randomBytes } from 'node:crypto';
import { asText, type Json, type JsonObject } from '@belay/contracts';
import { mapLongIntegers } from '@belay/policy';

/** Never leaves the process, so no argument holds it. */
const MARK = `n${randomBytes(16).toString('hex')}n`;
const MARKED = new RegExp(`"${MARK}(-?\\d+)"|${MARK}`, 'g');

/** `args`, with a mark on each long integer that `input` wants as a number. */
export function markNumbers(input: JsonObject, args: JsonObject): JsonObject {
  return mapLongIntegers(input, args, (digits) => MARK + digits);
}

/** JSON text or a header's value, with bare digits in place of each marked number. */
export function bareNumbers(text: string): string {
  return text.replace(MARKED, '$1');
}

/** A value as text, with bare digits in place of each marked number. */
export function bareText(value: Json): string {
  return bareNumbers(asText(value));
}

export function withoutMarks(text: string): string {
  return text.replaceAll(MARK, '');
}
