// A loop over `thread.calls` mostly asks for one tool and one id. Leaving out the other calls before it starts gives the
// same answer, since a false side decides `&&`, and keeps its cost from growing with the thread.
import { isLongInteger } from '@belay/contracts';
import type { ASTNode } from '@marcbachmann/cel-js';
import { GrowingList, type Key } from './growing-list.ts';
import { asReference, type Reference } from './syntax.ts';

/** The loop's condition is false for a call whose value at `keys` differs from `wanted`. */
interface Equality {
  readonly keys: Reference['keys'];
  readonly wanted: ASTNode;
}

const SEARCHES = new Set(['exists', 'exists_one', 'filter']);

/** For a search of `thread.calls`: that list's node, and what the condition requires of a call. */
export function searchIn(node: ASTNode): { list: ASTNode; equalities: Equality[] } | undefined {
  if (node.op !== 'rcall' || !SEARCHES.has(node.args[0])) return undefined;
  const [, list, [item, condition]] = node.args;
  const source = asReference(list);
  if (source?.name !== 'thread' || source.keys.join() !== 'calls') return undefined;
  return item?.op === 'id' && condition
    ? { list, equalities: equalitiesIn(condition, item.args) }
    : undefined;
}

function equalitiesIn(node: ASTNode, item: string): Equality[] {
  if (node.op === '&&') return node.args.flatMap((side) => equalitiesIn(side, item));
  if (node.op !== '==') return [];
  const pair = (field: ASTNode, wanted: ASTNode): Equality[] => {
    const [read, from] = [asReference(field), asReference(wanted)?.name];
    const isFixed = wanted.op === 'value' || ((from === 'args' || from === 'input') && from !== item);
    return read?.name === item && isFixed && isPlain(field) ? [{ keys: read.keys, wanted }] : [];
  };
  const [left, right] = node.args;
  return [...pair(left, right), ...pair(right, left)];
}

/** A path of plain fields, which gives a value and not an optional. */
function isPlain(node: ASTNode): boolean {
  return node.op === 'id' || (node.op === '.' && isPlain(node.args[0]));
}

interface Test {
  readonly equality: Equality;
  readonly value: Key;
}

/** Keeps every call for which the comparisons could all hold, or fail with an error. */
export function narrowed(
  calls: unknown,
  equalities: readonly Equality[],
  run: (node: ASTNode) => unknown,
): unknown {
  const tests = equalities.flatMap((equality) => testOf(equality, run));
  const fixed = tests.filter(({ equality }) => equality.wanted.op === 'value');
  // An id tells calls apart better than a tool's name.
  const best = tests.find((test) => !fixed.includes(test)) ?? tests[0];
  if (!Array.isArray(calls) || best === undefined) return calls;
  const sorting = {
    id: best.equality,
    admits: (call: unknown) => mayPass(call, fixed),
    keyOf: (call: unknown) => valueAt(call, best.equality),
  };
  return GrowingList.candidates(calls, sorting, best.value).filter((call) => mayPass(call, tests));
}

function testOf(equality: Equality, run: (node: ASTNode) => unknown): Test[] {
  try {
    const value = run(equality.wanted);
    const isKey = typeof value === 'number' || (typeof value === 'string' && !isLongInteger(value));
    return isKey ? [{ equality, value }] : [];
  } catch {
    // The loop meets the same error, if it gets that far.
    return [];
  }
}

function mayPass(call: unknown, tests: readonly Test[]): boolean {
  return tests.every(({ equality, value }) => {
    const found = valueAt(call, equality);
    return found === value || typeof found !== typeof value;
  });
}

/** Undefined where a field is missing or unreadable. */
function valueAt(call: unknown, { keys }: Equality): unknown {
  return keys.reduce(
    (owner, key) =>
      typeof owner === 'object' && owner ? Object.getOwnPropertyDescriptor(owner, key)?.value : undefined,
    call,
  );
}
