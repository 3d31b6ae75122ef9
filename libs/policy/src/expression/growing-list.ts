// A list that only grows, as the calls of a thread's settled turns do. Each search keeps an index of it.
import { asPrepared } from './values.ts';

export type Key = string | number;

/** How a search divides items. */
export interface Sorting {
  /** The same object each time that it divides them in the same way. */
  readonly id: object;
  /** False for an item that it never wants. */
  admits(item: unknown): boolean;
  keyOf(item: unknown): unknown;
}

interface Index {
  count: number;
  readonly byKey: Map<unknown, number[]>;
  /** For each type of key, the items whose key is of another, and so cannot be ruled out by it. */
  readonly notOfType: Record<'string' | 'number', number[]>;
}

const origins = new WeakMap<readonly unknown[], { list: GrowingList; count: number }>();

export class GrowingList {
  /** CEL values. */
  readonly items: unknown[] = [];
  readonly #indexes = new WeakMap<object, Index>();

  /** The first `count` items and then `rest`, as a list for an expression. */
  view(count: number, rest: readonly unknown[]): readonly unknown[] {
    const view = asPrepared(this.items.slice(0, count).concat(rest));
    origins.set(view, { list: this, count });
    return view;
  }

  /** At least those items of `view` that the sorting admits and that may have this key, in order. */
  static candidates(view: readonly unknown[], sorting: Sorting, key: Key): readonly unknown[] {
    const { list, count = 0 } = origins.get(view) ?? {};
    if (list === undefined) return view;
    const { byKey, notOfType } = list.#indexFor(sorting);
    return [...(byKey.get(key) ?? []), ...notOfType[typeof key === 'string' ? 'string' : 'number']]
      .filter((position) => position < count)
      .toSorted((a, b) => a - b)
      .map((position) => view[position])
      .concat(view.slice(count));
  }

  #indexFor(sorting: Sorting): Index {
    const index: Index = this.#indexes.get(sorting.id) ?? {
      count: 0,
      byKey: new Map(),
      notOfType: { string: [], number: [] },
    };
    this.#indexes.set(sorting.id, index);
    for (; index.count < this.items.length; index.count++) {
      const item = this.items[index.count];
      if (!sorting.admits(item)) continue;
      const key = sorting.keyOf(item);
      const same = index.byKey.get(key);
      if (same) same.push(index.count);
      else index.byKey.set(key, [index.count]);
      for (const type of ['string', 'number'] as const)
        if (typeof key !== type) index.notOfType[type].push(index.count);
    }
    return index;
  }
}
