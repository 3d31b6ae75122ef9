// Where the CEL library would give a wrong answer in silence, or refuse what people write. It has no way to
// replace a built-in, so this file uses the hooks on its nodes. Each correction has a test.
import { parseJson } from '@belay/contracts';
import type { ASTNode } from '@marcbachmann/cel-js';
import { isRounding } from '../rounding.ts';
import { checkConvertible, REPLACED_CONVERSIONS } from './conversions.ts';
import { isArithmetic } from './environment.ts';
import { EXACT_OPERATORS } from './exact-operators.ts';
import { ExpressionError } from './expression-error.ts';
import { narrowed, searchIn } from './narrowing.ts';
import { childrenOf } from './syntax.ts';
import { celMap, finite } from './values.ts';

interface Evaluator {
  run(node: ASTNode, context: unknown): unknown;
}

interface Hooks {
  check(checker: { readonly dynType: unknown }): unknown;
  evaluate(evaluator: Evaluator, node: ASTNode, context: unknown): unknown;
}

const CHECKED_CONVERSIONS = new Set(['int', 'uint', 'double']);

function hasHooks(node: ASTNode): node is ASTNode & { readonly meta: Hooks } {
  return 'meta' in node;
}

function hooksOf(node: ASTNode): Hooks {
  if (hasHooks(node)) return node.meta;
  throw new Error('This version of the CEL library has no hooks on its nodes.');
}

/** Gives values to the overload that the library chose for `node` when it checked it. */
function builtIn(node: ASTNode, ...values: unknown[]): unknown {
  return Reflect.apply(Reflect.get(node, 'handle'), node, values);
}

function isText(node: ASTNode | undefined): boolean {
  return node !== undefined && String(Reflect.get(node, 'checkedType')) === 'string';
}

function correctOperator(node: ASTNode): void {
  const exact = EXACT_OPERATORS[node.op];
  const [first, second] = childrenOf(node);
  if (!exact || !first || !second) return;
  hooksOf(node).evaluate = (evaluator, _node, context): unknown => {
    const [left, right] = [evaluator.run(first, context), evaluator.run(second, context)];
    const joins = node.op === '+' && (isText(first) || isText(second));
    const value = joins || isRounding() ? undefined : exact(left, right);
    return value ?? builtIn(node, left, right, node, evaluator);
  };
}

function correctCall(node: ASTNode, name: string, argument: ASTNode): void {
  const convert = Object.hasOwn(REPLACED_CONVERSIONS, name) ? REPLACED_CONVERSIONS[name] : undefined;
  if (!convert && !CHECKED_CONVERSIONS.has(name)) return;
  hooksOf(node).evaluate = (evaluator, _node, context): unknown => {
    const value = evaluator.run(argument, context);
    if (convert) return convert(value);
    if (!isRounding()) checkConvertible(name, value);
    return builtIn(node, [value], node, evaluator);
  };
}

function correctJson(node: ASTNode, receiver: ASTNode): void {
  hooksOf(node).evaluate = (evaluator, _node, context): unknown => {
    const bytes = evaluator.run(receiver, context);
    const rounded = builtIn(node, [bytes], evaluator, node);
    return bytes instanceof Uint8Array && !isRounding() ? parseJson(Buffer.from(bytes).toString()) : rounded;
  };
}

/** A NaN makes every comparison false, which would let a call slip past `amount > limit`. */
function refuseNonFinite(hooks: Hooks): void {
  const evaluate = hooks.evaluate.bind(hooks);
  hooks.evaluate = (evaluator, node, context): unknown => {
    const value = evaluate(evaluator, node, context);
    return typeof value === 'number' ? finite(value) : value;
  };
}

function narrowSearch(node: ASTNode): void {
  const { list, equalities } = searchIn(node) ?? {};
  if (!list || !equalities) return;
  const hooks = hooksOf(list);
  const evaluate = hooks.evaluate.bind(hooks);
  hooks.evaluate = (evaluator, self, context): unknown =>
    narrowed(evaluate(evaluator, self, context), equalities, (wanted) => evaluator.run(wanted, context));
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
  narrowSearch(node);
  if (node.op === 'call') {
    const [name, [argument]] = node.args;
    if (argument) correctCall(node, name, argument);
    if (name === 'double') refuseNonFinite(hooksOf(node));
  } else if (node.op === 'rcall' && node.args[0] === 'json') {
    correctJson(node, node.args[1]);
  } else if (Object.hasOwn(EXACT_OPERATORS, node.op)) {
    correctOperator(node);
    if (isArithmetic(node.op)) refuseNonFinite(hooksOf(node));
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
