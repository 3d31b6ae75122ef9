import {
  decodeEvent,
  envelope,
  ErasedError,
  eventIn,
  isReceipt,
  isStreamErased,
  messageOf,
  refuse,
  RefusedError,
  runReceipt,
  streamErased,
  type Envelope,
  type EventBody,
  type StreamErased,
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
  /** Stands before `events`, in place of all that came earlier. */
  readonly marker?: StreamErased | undefined;
}

interface PageQuery {
  readonly stream: string;
  readonly from: number;
  readonly limit?: number;
  readonly mostBytes?: number;
}

/** Throws `ErasedError` on meeting a run's receipt, so that no reader has to look for one. */
export async function readEvents<Event>(
  store: Readable,
  schema: z.ZodType<Event>,
  { stream, from, limit = READ_PAGE, mostBytes = Infinity }: PageQuery,
): Promise<Page<Event> & { readonly isFull: boolean }> {
  const found = await readTexts(store, stream, from, limit);
  const last = found.at(-1);
  if (last !== undefined && isReceipt(last)) throw new ErasedError(decodeEvent(runReceipt, last));
  const { marker, texts: since } = sinceErased(found);
  const texts = firstThatFit(since, mostBytes, (json) => json.length);
  return {
    events: texts.map((json) => decodeEvent(schema, json)),
    bytes: texts.reduce((sum, json) => sum + json.length, 0),
    marker,
    isFull: found.length === limit,
  };
}

export function readTexts(store: Readable, stream: string, from: number, limit: number): Promise<string[]> {
  return store.read(stream, from, limit).catch(throwRefusal);
}

/** All that a stream holds, wherever it begins. */
export async function readAllTexts(store: Readable, stream: string): Promise<string[]> {
  const texts: string[] = [];
  for (let from = 0; ;) {
    const page = await readTexts(store, stream, from, READ_PAGE);
    texts.push(...page);
    if (page.length < READ_PAGE) return texts;
    from = decodeEvent(envelope, page.at(-1) ?? '').seq + 1;
  }
}

export function sinceErased(texts: string[]): { marker: StreamErased | undefined; texts: string[] } {
  const at = texts.findLastIndex(isStreamErased);
  if (at === -1) return { marker: undefined, texts };
  return { marker: decodeEvent(streamErased, texts[at] ?? ''), texts: texts.slice(at + 1) };
}

/** Whether an erasure has deleted the event at `seq`. */
export async function isErasedAt(store: Readable, stream: string, seq: number): Promise<boolean> {
  const [json = ''] = await readTexts(store, stream, seq, 1);
  return (isReceipt(json) || isStreamErased(json)) && (eventIn(envelope, json)?.seq ?? seq) > seq;
}

export function truncate(store: EventStore, stream: string, before: number): Promise<void> {
  return store.truncate(stream, before).catch(throwRefusal);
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
