import { LIMITS, nestsDeeperThan, type Json } from '@belay/contracts';

const MAY_BE_INEXACT = /\d{16}|\d[eE]\+?\d{3}/;

function isInexact(number: string): boolean {
  return /^-?\d+$/.test(number) ? !Number.isSafeInteger(Number(number)) : !Number.isFinite(Number(number));
}

/** `text` must be valid JSON. */
function quoteInexactNumbers(text: string): string {
  let inString = false;
  return text.replace(/\\.|"|-?\d[\d.eE+-]*/g, (token) => {
    if (token === '"') inString = !inString;
    else if (!inString && isInexact(token)) return `"${token}"`;
    return token;
  });
}

/**
 * The value of `text`, or `text` itself if it is not JSON or nests too deeply. Integers past 2^53 become
 * strings: most are ids, and a rounded id names something else.
 */
export function parseJson(text: string): Json {
  try {
    const value: Json = JSON.parse(text);
    if (nestsDeeperThan(value, LIMITS.nesting)) return text;
    const exact: Json = MAY_BE_INEXACT.test(text) ? JSON.parse(quoteInexactNumbers(text)) : value;
    return exact;
  } catch {
    return text;
  }
}
