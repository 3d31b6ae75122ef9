import { randomUUID } from 'node:crypto';
import type { EventStore, FeedQuery, FeedRecord, NewRecord } from '../event-store.ts';

export function record(value: unknown, type = 'noted'): NewRecord {
  return { id: randomUUID(), type, json: JSON.stringify(value) };
}

export function texts(records: readonly { json: string }[]) {
  return records.map(({ json }) => json);
}

/** Follows the feed to its end. */
export async function readFeed(store: EventStore, query: Partial<FeedQuery> = {}) {
  const pages: (readonly FeedRecord[])[] = [];
  let after = query.after;
  while (pages.length < 10_000) {
    const page = await store.readAll({ limit: 1000, ...query, after });
    pages.push(page.records);
    after = page.position;
    if (page.atEnd) return { pages, records: pages.flat(), position: after };
  }
  throw new Error('The feed never ended.');
}
