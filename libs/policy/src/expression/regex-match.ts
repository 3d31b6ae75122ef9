import { LIMITS, messageOf } from '@belay/contracts';
import { LRUCache } from 'lru-cache';
import { RE2JS } from 're2js';
import { ExpressionError } from './expression-error.ts';

const patterns = new LRUCache<string, RE2JS>({ max: 256 });

export function compilePattern(pattern: string): RE2JS {
  const cached = patterns.get(pattern);
  if (cached) return cached;
  if (pattern.length > LIMITS.patternLength) {
    throw new ExpressionError(`a regular expression may have at most ${LIMITS.patternLength} characters`);
  }
  try {
    const compiled = RE2JS.compile(pattern);
    patterns.set(pattern, compiled);
    return compiled;
  } catch (error) {
    throw new ExpressionError(
      `regexMatch takes RE2 syntax, which has no lookaround or backreferences: ${messageOf(error)}`,
    );
  }
}

/** Whether `pattern`, in RE2 syntax, matches anywhere in `text`. Takes time linear in the text. */
export function regexMatch(text: string, pattern: string): boolean {
  return compilePattern(pattern).test(text);
}
