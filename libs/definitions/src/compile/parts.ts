import type { BudgetSpec, ModelConfig, NamedRead, ToolSpec } from '@belay/contracts';
import type { Folder } from '../folder.ts';
import type { Servers } from '../mcp/wildcards.ts';
import { compareText } from '../report.ts';

/** All that the agents of one folder can refer to. */
export interface Parts extends Pick<Folder, 'dir' | 'skills' | 'contextFiles'> {
  readonly models: ReadonlyMap<string, ModelConfig>;
  readonly budgets: ReadonlyMap<string, BudgetSpec>;
  readonly tools: ReadonlyMap<string, ToolSpec>;
  readonly servers: Servers;
}

export function pick<Item extends { name: string }>(
  items: ReadonlyMap<string, Item>,
  names: Iterable<string | undefined>,
): Item[] {
  return sorted(
    [...new Set(names)].flatMap((name) => (name === undefined ? [] : [checked(items.get(name))])),
  );
}

export function byName<Item extends { name: string }>(items: readonly Item[]): Map<string, Item> {
  return new Map(items.map((item) => [item.name, item]));
}

export function sorted<Item extends { name: string }>(items: readonly Item[]): Item[] {
  return items.toSorted((a, b) => compareText(a.name, b.name));
}

/** An optional list of the pinned form is absent when empty, so that it has one spelling and one hash. */
export function unlessEmpty<Item>(items: Item[] | null | undefined): Item[] | undefined {
  return items?.length ? items : undefined;
}

export function withArgs<Written extends { args?: NamedRead['args'] | null }>(
  reader: Written,
): Written & Pick<NamedRead, 'args'> {
  return { ...reader, args: reader.args ?? {} };
}

export function checked<Value>(value: Value | undefined): Value {
  if (value === undefined) throw new Error('A folder with an unreported mistake reached the compiler.');
  return value;
}
