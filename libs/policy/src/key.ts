import { LIMITS, shorten } from '@belay/contracts';
import { evaluate } from './expression/evaluate.ts';
import { ExpressionError } from './expression/expression-error.ts';
import type { Scope } from './expression/variables.ts';
import { hasSharedPlaceholder } from './mask/placeholder.ts';

/** The key of a budget, a memory or a thread. Null or empty is an error: it would put strangers under one key. */
export function keyOf(source: string, scope: Scope): string {
  const key = evaluate(source, scope);
  if (typeof key === 'string' && hasSharedPlaceholder(key))
    throw new ExpressionError(`its key is masked as ${describe(key)}, which other people's may be too`);
  if (typeof key === 'number' || (typeof key === 'string' && key !== '' && key.length <= LIMITS.idLength)) {
    return String(key).toWellFormed();
  }
  throw new ExpressionError(
    `its key must be a number or 1 to ${LIMITS.idLength} characters, but is ${describe(key)}`,
  );
}

export function describe(value: unknown): string {
  return shorten(JSON.stringify(value), 80);
}
