import {
  decodeEvent,
  messageOf,
  refuse,
  RefusedError,
  type Envelope,
  type EventBody,
} from '@belay/contracts';
import { eventIdOf, type Chained } from '@belay/core';
import {
  appendAsResend,
  AppendTooLargeError,
  appendWithResends,
  LostStreamError,
  StoreUnavailableError,
  type EventStore,
  type NewRecord,
} from '@belay/store';
import type { z } from 'zod';

export const READ_PAGE = 256;

export type Readable = Pick<EventStore, 'read'>;

export async function appendChained(
  store: EventStore,
  stream: string,
  expected: number,
  chained: readonly Chained<EventBody & Envelope>[],
): Promise<'appended' | 'conflict'> {
  const records = chained.map(recordOf);
  return appendWithResends(store, stream, expected, records).catch(throwRefusal);
}

/** For an event that every writer makes alike, so that another may be appending it too. */
export function appendCommon(
  store: EventStore,
  stream: string,
  chained: Chained<EventBody & Envelope>,
): Promise<'appended' | 'conflict'> {
  return appendAsResend(store, stream, chained.event.seq - 1, [recordOf(chained)]).catch(throwRefusal);
}

function recordOf({ event, json }: Chained<EventBody & Envelope>): NewRecord {
  return { id: eventIdOf(event.hash), type: event.type, json };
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
  const found = await store.read(stream, from, limit).catch(throwRefusal);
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

function throwRefusal(error: unknown): never {
  if (error instanceof AppendTooLargeError) throw new RefusedError(refuse('invalid', error.message));
  if (error instanceof LostStreamError) throw new RefusedError(refuse('unprocessable', error.message));
  throw error instanceof StoreUnavailableError
    ? new RefusedError(refuse('unavailable', messageOf(error)))
    : error;
}
