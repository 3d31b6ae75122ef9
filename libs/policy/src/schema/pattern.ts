import { messageOf } from '@belay/contracts';
import { RE2JS } from 're2js';

interface Pattern {
  test(text: string): boolean;
  /** Ajv tells patterns apart by this. */
  toString(): string;
}

// Schemas speak ECMAScript, where `\s` and line ends reach beyond ASCII. RE2's do not.
const SPACE = String.raw`\t-\r \xa0\x{1680}\x{2000}-\x{200a}\x{2028}\x{2029}\x{202f}\x{205f}\x{3000}\x{feff}`;
const NOT_SPACE =
  String.raw`\x00-\x08\x0e-\x1f!-\x9f\xa1-\x{167f}\x{1681}-\x{1fff}\x{200b}-\x{2027}\x{202a}-\x{202e}` +
  String.raw`\x{2030}-\x{205e}\x{2060}-\x{2fff}\x{3001}-\x{fefe}\x{ff00}-\x{10ffff}`;
const NOT_LINE_END = String.raw`[^\n\r\x{2028}\x{2029}]`;

function toRe2(source: string): string {
  let inClass = false;
  return RE2JS.translateRegExp(source).replace(/\\.|[[\].]/gs, (token) => {
    if (token === '[' || token === ']') inClass = token === '[';
    if (token === '.' && !inClass) return NOT_LINE_END;
    if (token !== '\\s' && token !== '\\S') return token;
    const ranges = token === '\\s' ? SPACE : NOT_SPACE;
    return inClass ? ranges : `[${ranges}]`;
  });
}

function linear(source: string): Pattern {
  const compiled = RE2JS.compile(toRe2(source));
  return { test: (text) => compiled.test(text), toString: () => source };
}

// Lookaround and backreferences need the native engine, and escapes such as `\_` need it without `u`.
const ENGINES: readonly ((source: string) => Pattern)[] = [
  linear,
  (source): Pattern => new RegExp(source, 'u'),
  (source): Pattern => new RegExp(source),
];

/** A schema's `pattern`, in linear time wherever RE2 can express it. */
export function compilePattern(source: string): Pattern {
  let failure: unknown;
  for (const engine of ENGINES) {
    try {
      return engine(source);
    } catch (error) {
      failure = error;
    }
  }
  throw new Error(`a pattern is not valid: ${messageOf(failure)}`);
}
