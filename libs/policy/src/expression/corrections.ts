// Where the CEL library would give a wrong answer in silence, or refuse what people write. It has no way to
// replace a built-in, so this file uses the hooks on its nodes. Each correction has a test.
import { parse, type ASTNode } from '@marcbachmann/cel-js';
import { isArithmetic } from './environment.ts';
import { ExpressionError } from './expression-error.ts';
import { celMap, finite } from './values.ts';

interface Evaluator {
  run(node: ASTNode, context: unknown): unknown;
}

interface Hooks {
  check(checker: { readonly dynType: unknown }): unknown;
  evaluate(evaluator: Evaluator, node: ASTNode, context: unknown): unknown;
}

const RFC_3339 = /^\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d(?:\.\d{1,9})?(?:Z|[+-]\d\d:\d\d)$/i;
const DURATION_LENGTH = 64;
const builtInDuration = parse('duration(text)');

function hasHooks(node: ASTNode): node is ASTNode & { readonly meta: Hooks } {
  return 'meta' in node;
}

function hooksOf(node: ASTNode): Hooks {
  if (hasHooks(node)) return node.meta;
  throw new Error('This version of the CEL library has no hooks on its nodes.');
}

/** The built-in reads a time without an offset in the host's zone, so two guards could disagree. */
function timestamp(value: unknown): Date {
  const isSeconds = typeof value === 'number' || typeof value === 'bigint';
  const text = typeof value === 'string' && RFC_3339.test(value) ? value : '';
  const date = new Date(isSeconds ? Number(value) * 1000 : text);
  if (!Number.isNaN(date.getTime())) return date;
  throw new ExpressionError('timestamp() takes seconds since 1970, or text such as 2030-01-31T09:00:00Z');
}

/** The built-in takes cubic time on a long run of digits. */
function duration(text: unknown): unknown {
  if (typeof text === 'string' && text.length <= DURATION_LENGTH) return builtInDuration({ text });
  throw new ExpressionError('duration() takes text such as 1h30m');
}

/** A NaN makes every comparison false, which would let a call slip past `amount > limit`. */
function refuseNonFinite(hooks: Hooks): void {
  const evaluate = hooks.evaluate.bind(hooks);
  hooks.evaluate = (evaluator, node, context): unknown => {
    const value = evaluate(evaluator, node, context);
    return typeof value === 'number' ? finite(value) : value;
  };
}

function mapKey(key: unknown): string {
  if (typeof key === 'string') return key;
  if (typeof key === 'number' || typeof key === 'bigint' || typeof key === 'boolean') return String(key);
  throw new ExpressionError('a map key must be a string, a number or a boolean');
}

export function isNumberOrNull(node: ASTNode): boolean {
  if (node.op !== 'value') return false;
  return node.args === null || typeof node.args === 'number' || typeof node.args === 'bigint';
}

/** Call once on each node, before the expression is checked or run. */
export function correct(node: ASTNode): void {
  if (isArithmetic(node.op) || (node.op === 'call' && node.args[0] === 'double')) {
    refuseNonFinite(hooksOf(node));
  } else if (node.op === 'call' && (node.args[0] === 'timestamp' || node.args[0] === 'duration')) {
    const [name, [argument]] = node.args;
    const convert = name === 'timestamp' ? timestamp : duration;
    hooksOf(node).evaluate = (evaluator, _node, context): unknown =>
      convert(argument && evaluator.run(argument, context));
  } else if (node.op === 'map') {
    // The built-in drops keys such as `constructor`, and its maps inherit others.
    hooksOf(node).evaluate = (evaluator, _node, context): unknown =>
      celMap(
        node.args.map(([key, value]) => [mapKey(evaluator.run(key, context)), evaluator.run(value, context)]),
      );
  } else if (node.op === '?:') {
    // Lets the branches differ, as in `gold ? 0.5 : 1` and `known ? name : null`.
    for (const branch of node.args.slice(1).filter(isNumberOrNull)) {
      hooksOf(branch).check = (checker): unknown => checker.dynType;
    }
  }
}
