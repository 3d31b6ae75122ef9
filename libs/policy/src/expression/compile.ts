import { LIMITS } from '@belay/contracts';
import type { ASTNode, Environment, ParseResult } from '@marcbachmann/cel-js';
import { LRUCache } from 'lru-cache';
import { correct } from './corrections.ts';
import { meter } from './cost.ts';
import { running } from './environment.ts';
import { ExpressionError } from './expression-error.ts';
import { nodesOf, referencesIn, type Reference } from './syntax.ts';
import { isVariable, type Variable } from './variables.ts';

const TIME_GETTER = /^get(?:Date|DayOfMonth|DayOfWeek|FullYear|Hours|Milliseconds|Minutes|Month|Seconds)$/;

export interface Compiled {
  readonly program: ParseResult;
  readonly references: readonly Reference[];
  readonly variables: ReadonlySet<Variable>;
}

function refuseUnsafe(node: ASTNode): void {
  if (node.op !== 'call' && node.op !== 'rcall') return;
  const [name] = node.args;
  if (name === 'matches') {
    throw new ExpressionError('matches() can take exponential time; use regexMatch(text, pattern)');
  }
  // These go through the host's own time zone, getDayOfYear even when it is given none.
  if (
    node.op === 'rcall' &&
    (name === 'getDayOfYear' || (TIME_GETTER.test(name) && node.args[2].length > 0))
  ) {
    throw new ExpressionError(
      `${name}(${node.args[2].length > 0 ? 'timezone' : ''}) is wrong around daylight saving changes; ` +
        "use now.hour, now.minute and now.weekday, which follow the definition's timezone",
    );
  }
}

export function parseIn(environment: Environment, source: string): Compiled {
  if (source.trim() === '') throw new ExpressionError('the expression is empty');
  if (source.length > LIMITS.expressionLength) {
    throw new ExpressionError(`an expression may have at most ${LIMITS.expressionLength} characters`);
  }
  const program = environment.parse(source);
  for (const node of nodesOf(program.ast)) {
    refuseUnsafe(node);
    correct(node);
  }
  const references = referencesIn(program.ast);
  return { program, references, variables: new Set(references.map(({ name }) => name).filter(isVariable)) };
}

const cache = new LRUCache<string, Compiled>({ max: 2048 });

export function compile(source: string): Compiled {
  const cached = cache.get(source);
  if (cached) return cached;
  const compiled = parseIn(running, source);
  meter(compiled.program.ast);
  cache.set(source, compiled);
  return compiled;
}
