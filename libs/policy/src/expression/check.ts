import { TypeError as CelTypeError, type ASTNode } from '@marcbachmann/cel-js';
import { parseIn } from './compile.ts';
import { isNumberOrNull } from './corrections.ts';
import { checking, isArithmetic } from './environment.ts';
import { asExpressionError, ExpressionError } from './expression-error.ts';
import { parseHostEntry } from './host-in.ts';
import { compilePattern } from './regex-match.ts';
import { nodesOf, stringLiteral, type Reference } from './syntax.ts';
import { FIELDS, isVariable, type Variable } from './variables.ts';

function noSuchField(owner: keyof typeof FIELDS, field: string | number): ExpressionError {
  const fields = Object.keys(FIELDS[owner]).join(', ');
  return new ExpressionError(
    `${owner === 'call' ? 'a call' : owner} has no field ${field}; it has ${fields}`,
  );
}

function checkReference({ name, keys: [field] }: Reference, variables: readonly Variable[]): void {
  const known = isVariable(name) ? variables.includes(name) : checking.hasVariable(name);
  if (!known) {
    throw new ExpressionError(`unknown variable ${name}; available here: ${variables.join(', ') || 'none'}`);
  }
  // The type checker does not look inside has().
  const hasFields = name === 'run' || name === 'thread' || name === 'now';
  if (hasFields && field !== undefined && !Object.hasOwn(FIELDS[name], field)) {
    throw noSuchField(name, field);
  }
}

function checkLiteralArguments(node: ASTNode): void {
  if (node.op !== 'call') return;
  const [name, [, second]] = node.args;
  const pattern = stringLiteral(second);
  if (name === 'regexMatch' && pattern !== undefined) compilePattern(pattern);
  if (name !== 'hostIn' || second?.op !== 'list') return;
  for (const entry of second.args.map(stringLiteral)) {
    if (entry !== undefined && !parseHostEntry(entry)) {
      throw new ExpressionError(`hostIn takes hosts such as example.com or *.example.com, not "${entry}"`);
    }
  }
}

/** Such as a postcode that was meant as text. CEL would drop the zero. */
function checkLeadingZero(node: ASTNode, source: string): void {
  const typed = source.slice(node.start, node.end);
  if (isNumberOrNull(node) && /^0\d/.test(typed))
    throw new ExpressionError(`${typed} would lose its leading zero; for text write '${typed}'`);
}

/** Mixed arithmetic and mixed branches are typed `dyn`, which hides that they are no condition. */
function isNeverBool(node: ASTNode): boolean {
  if (node.op === '?:') return node.args.slice(1).some(isNeverBool);
  return isArithmetic(node.op) || isNumberOrNull(node);
}

function check(source: string, variables: readonly Variable[], expect: 'bool' | undefined): void {
  const { program, references } = parseIn(checking, source);
  for (const reference of references) checkReference(reference, variables);
  const { error, type = 'dyn' } = program.check();
  if (error instanceof CelTypeError && error.code === 'no_such_key' && error.node?.op === '.') {
    throw noSuchField('call', error.node.args[1]);
  }
  if (error) throw error;
  for (const node of nodesOf(program.ast)) {
    checkLiteralArguments(node);
    checkLeadingZero(node, source);
  }
  if (expect === 'bool' && type !== 'bool' && (type !== 'dyn' || isNeverBool(program.ast))) {
    const found = type === 'dyn' ? 'another kind of value' : type;
    throw new ExpressionError(`expected a condition that is true or false, but this gives ${found}`);
  }
}

/** What is wrong with an expression that may see `variables`, in one line, as far as load time can tell. */
export function checkExpression(
  source: string,
  variables: readonly Variable[],
  expect?: 'bool',
): string | undefined {
  try {
    check(source, variables, expect);
    return undefined;
  } catch (error) {
    return asExpressionError(error, source).message;
  }
}
