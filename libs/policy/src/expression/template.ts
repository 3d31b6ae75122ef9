import { asText, isJsonObject, messageOf, type Json } from '@belay/contracts';
import { checkExpression } from './check.ts';
import { evaluate } from './evaluate.ts';
import { ExpressionError } from './expression-error.ts';
import type { Scope, Variable } from './variables.ts';

export interface TemplateProblem {
  path: (string | number)[];
  problem: string;
}

type Part = string | { readonly source: string };

/** The index just past the CEL string literal that opens at `start`. */
function endOfString(text: string, start: number): number {
  const mark = text.charAt(start);
  const quote = text.startsWith(mark.repeat(3), start) ? mark.repeat(3) : mark;
  for (let index = start + quote.length; index < text.length; index++) {
    if (text.startsWith(quote, index)) return index + quote.length;
    if (text[index] === '\\') index++;
  }
  return text.length;
}

/** The index of the `}}` that closes the expression at `start`: the first outside any string or map. */
function endOfExpression(text: string, start: number): number {
  let depth = 0;
  let index = start;
  while (index < text.length) {
    const character = text[index];
    if (depth === 0 && text.startsWith('}}', index)) return index;
    if (character === '{') depth++;
    if (character === '}' && depth > 0) depth--;
    index = character === '"' || character === "'" ? endOfString(text, index) : index + 1;
  }
  throw new ExpressionError(`{{ is never closed by }}; for the braces themselves, write {{ '{{' }}`);
}

function partsOf(text: string): Part[] {
  const parts: Part[] = [];
  let index = 0;
  for (let open = text.indexOf('{{'); open !== -1; open = text.indexOf('{{', index)) {
    const close = endOfExpression(text, open + 2);
    parts.push(text.slice(index, open), { source: text.slice(open + 2, close).trim() });
    index = close + 2;
  }
  return [...parts, text.slice(index)].filter((part) => part !== '');
}

/** Fills the `{{ CEL }}` of one text with what `fill` makes of each. `literal` may change the text between them. */
export function renderText(
  text: string,
  fill: (source: string) => Json,
  literal = (between: string): string => between,
): Json {
  const values = partsOf(text).map((part) => (typeof part === 'string' ? literal(part) : fill(part.source)));
  const [only] = values;
  return values.length === 1 && only !== undefined ? only : values.map(asText).join('');
}

/**
 * Fills `{{ CEL }}` in every string of `value`, keys aside. A string that is one expression and nothing else
 * takes that expression's type. What is filled in is never expanded again. Throws ExpressionError.
 */
export function render(value: Json, scope: Scope): Json {
  if (typeof value === 'string') return renderText(value, (source) => evaluate(source, scope));
  if (Array.isArray(value)) return value.map((item) => render(item, scope));
  if (!isJsonObject(value)) return value;
  return Object.fromEntries(Object.entries(value).map(([key, item]) => [key, render(item, scope)]));
}

function checkText(text: string, variables: readonly Variable[]): string[] {
  try {
    return partsOf(text).flatMap((part) =>
      typeof part === 'string' ? [] : (checkExpression(part.source, variables) ?? []),
    );
  } catch (error) {
    return [messageOf(error)];
  }
}

/** Every problem that `checkExpression` finds in the strings of `value`, with the path to its string. */
export function checkTemplate(value: Json, variables: readonly Variable[]): TemplateProblem[] {
  if (typeof value === 'string') return checkText(value, variables).map((problem) => ({ path: [], problem }));
  if (typeof value !== 'object' || value === null) return [];
  const children: [string | number, Json][] = Array.isArray(value)
    ? [...value.entries()]
    : Object.entries(value);
  return children.flatMap(([key, child]) =>
    checkTemplate(child, variables).map(({ path, problem }) => ({ path: [key, ...path], problem })),
  );
}
