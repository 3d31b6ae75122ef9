import { Environment } from '@marcbachmann/cel-js';
import { ExpressionError } from './expression-error.ts';
import { hostIn } from './host-in.ts';
import { pathUnder } from './path-under.ts';
import { regexMatch } from './regex-match.ts';
import { ALL_VARIABLES, FIELDS, type Variable } from './variables.ts';

const ARITHMETIC: Record<string, (left: number, right: number) => number> = {
  '+': (left, right) => left + right,
  '-': (left, right) => left - right,
  '*': (left, right) => left * right,
  '/': (left, right) => left / right,
  '%': (left, right) => left % right,
};

export function isArithmetic(operator: string): boolean {
  return Object.hasOwn(ARITHMETIC, operator);
}

/** JSON numbers are doubles and `1` is an int, which standard CEL will not mix. */
function registerMixedNumbers(environment: Environment): void {
  for (const [operator, apply] of Object.entries(ARITHMETIC)) {
    const mixed = (left: number | bigint, right: number | bigint): number =>
      apply(Number(left), Number(right));
    // Declared `dyn`, so that the result may in turn meet an int, as in `args.n * 0.5 in [1, 2]`.
    environment.registerOperator(`double ${operator} int: dyn`, mixed);
    environment.registerOperator(`int ${operator} double: dyn`, mixed);
    if (operator === '%') environment.registerOperator('double % double', mixed);
  }
  environment.registerOperator(
    'int == double',
    (left: bigint, right: number) => Number.isInteger(right) && left === BigInt(right),
  );
}

function hostInList(url: string, hosts: unknown[]): boolean {
  if (hosts.every((host) => typeof host === 'string')) return hostIn(url, hosts);
  throw new ExpressionError('hostIn takes a list of strings');
}

function createEnvironment(): Environment {
  const environment = new Environment({
    homogeneousAggregateLiterals: false,
    enableOptionalTypes: true,
    limits: { maxAstNodes: 1000, maxDepth: 64 },
  });
  registerMixedNumbers(environment);
  return environment
    .registerFunction('pathUnder(string, string): bool', pathUnder, { async: false })
    .registerFunction('hostIn(string, list): bool', hostInList, { async: false })
    .registerFunction('regexMatch(string, string): bool', regexMatch, { async: false });
}

/** Knows the fields of `run`, `thread` and `now`, to find mistakes at load. */
export const checking = createEnvironment()
  .registerType('Call', { fields: FIELDS.call })
  .registerType('Run', { fields: FIELDS.run })
  .registerType('Thread', { fields: FIELDS.thread })
  .registerType('Now', { fields: FIELDS.now });

/** Takes every variable as plain data, which needs no conversion to declared types. */
export const running = createEnvironment();

const TYPES: Partial<Record<Variable, string>> = { run: 'Run', thread: 'Thread', now: 'Now' };

for (const variable of ALL_VARIABLES) {
  checking.registerVariable(variable, TYPES[variable] ?? 'dyn');
  running.registerVariable(variable, 'dyn');
}
