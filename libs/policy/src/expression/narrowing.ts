// A loop over `thread.calls` mostly asks for one tool and one id. Leaving out the other calls before it starts gives the
// same answer, since a false side decides `&&`, and keeps its cost from growing with the thread.
import { isLongInteger } from '@belay/contracts';
import type { ASTNode } from '@marcbachmann/cel-js';
import { asReference, type Reference } from './syntax.ts';

/** The loop's condition is false for a call whose value at `keys` differs from `wanted`. */
export interface Equality {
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

/** Keeps every call for which the comparison could hold or fail. */
export function narrowed(
  calls: unknown,
  { keys, wanted }: Equality,
  run: (node: ASTNode) => unknown,
): unknown {
  if (!Array.isArray(calls)) return calls;
  try {
    const value = run(wanted);
    const type = typeof value;
    if ((type !== 'string' && type !== 'number') || isLongInteger(value)) return calls;
    return calls.filter((call: unknown) => {
      let found = call;
      for (const key of keys)
        found = typeof found === 'object' && found ? Reflect.get(found, key) : undefined;
      return found === value || typeof found !== type;
    });
  } catch {
    // The loop meets the same error, if it gets that far.
    return calls;
  }
}
