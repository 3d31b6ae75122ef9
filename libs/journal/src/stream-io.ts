import {
  decodeEvent,
  messageOf,
  refuse,
  RefusedError,
  type Envelope,
  type EventBody,
} from '@belay/contracts';
import { eventIdOf, type Chained } from '@belay/core';
import { AppendTooLargeError, appendWithResends, StoreUnavailableError, type EventStore } from '@belay/store';
import type { z } from 'zod';

export const READ_PAGE = 256;

export type Readable = Pick<EventStore, 'read'>;

export async function appendChained(
  store: EventStore,
  stream: string,
  expected: number,
  chained: readonly Chained<EventBody & Envelope>[],
): Promise<'appended' | 'conflict'> {
  const records = chained.map(({ event, json }) => ({ id: eventIdOf(event.hash), type: event.type, json }));
  return appendWithResends(store, stream, expected, records).catch((error: unknown) => {
    throw asRefusal(error);
  });
}

export interface Page<Event> {
  readonly events: Event[];
  readonly bytes: number;
}

interface PageQuery {
  readonly stream: string;
  readonly from: number;
  readonly limit?: number;
  readonly mostBytes?: number;
}

export async function readEvents<Event>(
  store: Readable,
  schema: z.ZodType<Event>,
  { stream, from, limit = READ_PAGE, mostBytes = Infinity }: PageQuery,
): Promise<Page<Event>> {
  const found = await store.read(stream, from, limit).catch((error: unknown) => {
    throw asRefusal(error);
  });
  const texts = firstThatFit(found, mostBytes, (json) => json.length);
  return {
    events: texts.map((json) => decodeEvent(schema, json)),
    bytes: texts.reduce((sum, json) => sum + json.length, 0),
  };
}

/** Returns at least one item, so that a reader always makes progress. */
export function firstThatFit<Item>(
  items: Item[],
  mostBytes: number,
  bytesOf: (item: Item) => number,
): Item[] {
  let bytes = 0;
  const over = items.findIndex((item) => (bytes += bytesOf(item)) > mostBytes);
  return over === -1 ? items : items.slice(0, Math.max(1, over));
}

function asRefusal(error: unknown): unknown {
  if (error instanceof AppendTooLargeError) return new RefusedError(refuse('invalid', error.message));
  return error instanceof StoreUnavailableError
    ? new RefusedError(refuse('unavailable', messageOf(error)))
    : error;
}
