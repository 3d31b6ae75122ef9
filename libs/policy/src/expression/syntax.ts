// Reading a parsed expression. The parser bounds its size, and so every walk here.
import type { ASTNode } from '@marcbachmann/cel-js';

/** Macros whose first argument names a variable of their own. */
export const BINDERS = new Set(['all', 'exists', 'exists_one', 'map', 'filter', 'bind']);

/** A variable and the fixed keys that follow it: `args.items[0].sku` is `args` with `items`, 0 and `sku`. */
export interface Reference {
  readonly name: string;
  readonly keys: readonly (string | number)[];
}

export function childrenOf(node: ASTNode): readonly ASTNode[] {
  if (node.op === 'value' || node.op === 'id') return [];
  if (node.op === '.' || node.op === '.?') return [node.args[0]];
  if (node.op === '!_' || node.op === '-_') return [node.args];
  if (node.op === 'call') return node.args[1];
  if (node.op === 'rcall') return [node.args[1], ...node.args[2]];
  return node.op === 'map' ? node.args.flat() : node.args;
}

export function nodesOf(node: ASTNode): ASTNode[] {
  return [node, ...childrenOf(node).flatMap(nodesOf)];
}

export function stringLiteral(node: ASTNode | undefined): string | undefined {
  return node?.op === 'value' && typeof node.args === 'string' ? node.args : undefined;
}

function fixedKey(node: ASTNode): string | number | undefined {
  return node.op === 'value' && typeof node.args === 'bigint' ? Number(node.args) : stringLiteral(node);
}

export function asReference(node: ASTNode): Reference | undefined {
  if (node.op === 'id') return { name: node.args, keys: [] };
  if (node.op !== '.' && node.op !== '.?' && node.op !== '[]' && node.op !== '[?]') return undefined;
  const [owner, selector] = node.args;
  const key = typeof selector === 'string' ? selector : fixedKey(selector);
  const start = asReference(owner);
  return start && key !== undefined ? { name: start.name, keys: [...start.keys, key] } : undefined;
}

/** What an expression reads from outside itself, in source order. */
export function referencesIn(node: ASTNode, bound: readonly string[] = []): Reference[] {
  const reference = asReference(node);
  if (reference) return bound.includes(reference.name) ? [] : [reference];
  if (node.op === 'rcall' && BINDERS.has(node.args[0])) {
    const [macro, receiver, [variable, ...rest]] = node.args;
    if (variable?.op === 'id' && rest.length > 0) {
      // In cel.bind(x, value, body), only the body sees x.
      const outside = macro === 'bind' ? [receiver, ...rest.slice(0, 1)] : [receiver];
      const inside = macro === 'bind' ? rest.slice(1) : rest;
      return [
        ...outside.flatMap((child) => referencesIn(child, bound)),
        ...inside.flatMap((child) => referencesIn(child, [...bound, variable.args])),
      ];
    }
  }
  return childrenOf(node).flatMap((child) => referencesIn(child, bound));
}
