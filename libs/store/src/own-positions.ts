import { UnknownPositionError, type EventStore } from './event-store.ts';

/**
 * Marks the store's positions with `tag`, and knows no others. A copy of a store can have the same positions as its
 * source for other records, and a reader who went on from one would pass over some.
 */
export function withPositionsOf(tag: string, store: EventStore): Required<EventStore> {
  const prefix = `${tag}/`;
  return {
    append: (stream, expected, records) => store.append(stream, expected, records),
    begin: (stream, revision, records) => store.begin(stream, revision, records),
    truncate: (stream, before) => store.truncate(stream, before),
    scrub: () => store.scrub(),
    read: (stream, from, limit) => store.read(stream, from, limit),
    async readAll(query) {
      const { after } = query;
      if (after !== undefined && !after.startsWith(prefix)) {
        throw new UnknownPositionError(`This store has no position ${JSON.stringify(after)}.`);
      }
      const page = await store.readAll({ ...query, after: after?.slice(prefix.length) });
      return { ...page, position: page.position === undefined ? undefined : prefix + page.position };
    },
    quietSpell: () => store.quietSpell?.(),
    close: () => store.close(),
  };
}
