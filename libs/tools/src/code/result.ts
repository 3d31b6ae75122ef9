import { LIMITS, nestsDeeperThan, type Json } from '@belay/contracts';
import { binaryNote, describeError, TOO_LARGE } from '../attempt.ts';

class TooLargeError extends Error {}

/** What JSON.stringify would refuse, or would turn into `null`, `{}` or a list of bytes. */
function plain(original: unknown, value: unknown): unknown {
  if (ArrayBuffer.isView(original) || original instanceof ArrayBuffer) {
    return binaryNote(original.byteLength, original.constructor.name);
  }
  if (typeof value === 'bigint') return Number.isSafeInteger(Number(value)) ? Number(value) : String(value);
  // An MCP server's 1e999 arrives as this.
  if (value === Infinity || value === -Infinity) return String(value);
  if (value instanceof Map) return Object.fromEntries(value);
  if (value instanceof Set) return [...value];
  return value instanceof Error ? { name: value.name, message: value.message } : value;
}

function serialise(result: unknown): string | undefined {
  const ancestors: { original: unknown; written: unknown }[] = [];
  let leastBytes = 0;
  return JSON.stringify(result, function replace(this: object, key: string, value: unknown): unknown {
    // Objects that share their children can be small in memory and endless as text.
    leastBytes += typeof value === 'string' ? value.length + 2 : 1;
    if (leastBytes > LIMITS.toolResultBytes) throw new TooLargeError();
    ancestors.length = ancestors.findLastIndex(({ written }) => written === this) + 1;
    if (ancestors.some(({ original }) => original === value)) return '[circular]';
    const written = plain(Object.getOwnPropertyDescriptor(this, key)?.value, value);
    if (typeof written === 'object' && written !== null) ancestors.push({ original: value, written });
    return written;
  });
}

/** A copy of what a tool returned, as JSON. The effect has happened, so a bad result is described, not thrown. */
export function toResult(returned: unknown): Json {
  try {
    const text = serialise(returned) ?? 'null';
    if (Buffer.byteLength(text) > LIMITS.toolResultBytes) return TOO_LARGE;
    const value: Json = JSON.parse(text);
    return nestsDeeperThan(value, LIMITS.nesting) ? text : value;
  } catch (error) {
    if (error instanceof TooLargeError) return TOO_LARGE;
    return `The tool succeeded, but its result could not be turned into JSON: ${describeError(error)}`;
  }
}
