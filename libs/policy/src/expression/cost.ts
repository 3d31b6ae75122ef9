// Bounds the work of one evaluation. It counts steps and not time, so every guard and every replay agree.
import { LIMITS } from '@belay/contracts';
import type { ASTNode } from '@marcbachmann/cel-js';
import { ExpressionError } from './expression-error.ts';
import { BINDERS, childrenOf } from './syntax.ts';

type Evaluate = (this: ASTNode, evaluator: unknown, node: unknown, context: unknown) => unknown;
type Price = (value: unknown) => number;

const CHARACTERS_PER_STEP = 16;
/** `all`, `exists`, `&&` and `||` go on after an error, and making one is slow. */
const STEPS_PER_ERROR = 200;
/** Operators that may read the whole of an operand. */
const READERS = new Set(['==', '!=', '<', '<=', '>', '>=', 'in', '+', 'call', 'rcall']);
/** Made once: a loop that goes on after errors meets it again for each item that it has left. */
const TOO_COSTLY = new ExpressionError(
  `the expression takes more than the limit of ${LIMITS.expressionSteps} steps; bound its lists with maxItems`,
);

// Evaluation is synchronous and never nests, so one counter serves all.
let stepsLeft = 0;
let sizes = new WeakMap<object, number>();

export function spend(steps: number): void {
  stepsLeft -= steps;
  if (stepsLeft < 0) throw TOO_COSTLY;
}

/** Remembered, since a list that holds one list many times is small in memory and huge to read. */
function sizeOf(value: unknown): number {
  if (typeof value === 'string' || value instanceof Uint8Array)
    return 1 + Math.floor(value.length / CHARACTERS_PER_STEP);
  if (typeof value !== 'object' || value === null) return 1;
  let size = sizes.get(value);
  if (size === undefined) {
    const parts: unknown[] = value instanceof Map ? [...value.values()] : Object.values(value);
    size = parts.reduce<number>((sum, part) => sum + sizeOf(part), 1);
    sizes.set(value, size);
  }
  return size;
}

const oneStep: Price = () => 1;
const unlessList: Price = (value) => (Array.isArray(value) ? 1 : sizeOf(value));

/** What `node` pays for each value that it is handed. */
function priceOfOperands(node: ASTNode): Price {
  const name = node.op === 'call' || node.op === 'rcall' ? node.args[0] : '';
  if (name === 'bind' || !READERS.has(node.op)) return oneStep;
  // A loop pays for its items as its body runs.
  return name === 'size' || BINDERS.has(name) ? unlessList : sizeOf;
}

/** Makes `node`, and every node below it, pay each time that it is evaluated. */
export function meter(node: ASTNode, price: Price = sizeOf): void {
  let evaluate: Evaluate = Reflect.get(node, 'evaluate');
  const metered: Evaluate = (evaluator, self, context) => {
    spend(0);
    let value: unknown;
    try {
      value = evaluate.call(node, evaluator, self, context);
    } catch (error) {
      stepsLeft -= STEPS_PER_ERROR;
      throw error;
    }
    spend(price(value));
    return value;
  };
  // On its first run a node replaces its own `evaluate` and calls that, which would then pay twice.
  let replaced = false;
  Object.defineProperty(node, 'evaluate', {
    get: (): Evaluate => {
      const unmetered = replaced;
      replaced = false;
      return unmetered ? evaluate : metered;
    },
    set: (faster: Evaluate): void => {
      evaluate = faster;
      replaced = true;
    },
  });
  for (const child of childrenOf(node)) meter(child, priceOfOperands(node));
}

/** Runs a metered program. Past the limit it throws, even where the expression would absorb the error. */
export function withinCostLimit(run: () => unknown): unknown {
  stepsLeft = LIMITS.expressionSteps;
  sizes = new WeakMap();
  try {
    const value = run();
    spend(0);
    return value;
  } catch (error) {
    throw stepsLeft < 0 ? TOO_COSTLY : error;
  }
}
