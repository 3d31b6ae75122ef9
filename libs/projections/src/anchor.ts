// How a copy shows that it was folded from this store: it notes the last page that held any record, and that page
// must still be there. Its position alone proves nothing, since a store that was restored from a backup may have
// filled the gap up to it with other events.
import { UnknownPositionError, type EventStore, type FeedPage } from '@belay/store';
import { z } from 'zod';
import type { Checkpoint, Copy } from './copies.ts';

const anchor = z.object({
  from: z.object({ position: z.string().nullable(), events: z.int() }),
  types: z.array(z.string()),
  count: z.int().positive(),
  lastId: z.string(),
});

/** Null for a page without records. */
export function anchorOf(
  { position, events }: Checkpoint,
  types: readonly string[],
  page: FeedPage,
): string | null {
  const last = page.records.at(-1);
  if (last === undefined) return null;
  return JSON.stringify({ from: { position, events }, types, count: page.records.length, lastId: last.id });
}

/**
 * Where it is safe to go on from: just after the anchor's last record. Undefined if this store lacks that, even
 * because it was erased: nothing else would prove the copy to be of this store.
 */
export async function safeCheckpoint(store: EventStore, copy: Copy): Promise<Checkpoint | undefined> {
  if (copy.anchor === null) return { position: null, events: 0 };
  const { from, types, count, lastId } = anchor.parse(JSON.parse(copy.anchor));
  let { position, events } = from;
  try {
    // A store may cut a page shorter than it did before.
    for (let limit = count; events < copy.events;) {
      const page = await store.readAll({ after: position ?? undefined, types, limit });
      const wanted = page.records.findIndex(({ id }) => id === lastId) + 1;
      // Some records before it have been erased. Only a page has a position, so read one that ends with it.
      if (wanted > 0 && wanted < limit) {
        limit = wanted;
        continue;
      }
      position = page.position ?? null;
      events += page.passed;
      limit -= page.records.length;
      if (limit === 0) return page.records.at(-1)?.id === lastId ? { position, events } : undefined;
      if (page.atEnd) break;
    }
  } catch (error) {
    if (!(error instanceof UnknownPositionError)) throw error;
  }
  return undefined;
}
