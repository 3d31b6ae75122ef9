import { LIMITS, nestsDeeperThan, parseJson, replaceNumbers, type Json } from '@belay/contracts';

const MAY_BE_INFINITE = /\d{300}|\d[eE]\+?\d{3}/;

/** Elsewhere a number such as 1e999 is refused. Here the effect has happened, so it is kept as text. */
function quoteInfinite(text: string): string {
  if (!MAY_BE_INFINITE.test(text)) return text;
  return replaceNumbers(text, (literal) => (Number.isFinite(Number(literal)) ? literal : `"${literal}"`));
}

/** The value of `text`, or `text` itself if it is not JSON or nests too deeply. */
export function parseResult(text: string): Json {
  try {
    const value = parseJson(text);
    if (nestsDeeperThan(value, LIMITS.nesting)) return text;
    const finite = quoteInfinite(text);
    return finite === text ? value : parseJson(finite);
  } catch {
    return text;
  }
}
