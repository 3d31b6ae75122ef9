/** Gives each item its own name, or else the one that `suggest` makes, numbered where that is taken. */
export function nameAll<Item extends { name?: string }>(
  items: readonly Item[],
  suggest: (item: Item, index: number) => string,
): ReadonlyMap<Item, string> {
  const taken = new Set(items.map(({ name }) => name));
  return new Map(
    items.map((item, index) => {
      if (item.name !== undefined) return [item, item.name];
      const wanted = suggest(item, index);
      let name = wanted;
      for (let count = 2; taken.has(name); count++) name = `${wanted} (${count})`;
      taken.add(name);
      return [item, name];
    }),
  );
}
