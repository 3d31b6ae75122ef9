import { decodeEvent, type Envelope } from '@belay/contracts';
import type { EventStore } from '@belay/store';
import type { z } from 'zod';
import { readTexts } from './stream-io.ts';

export interface Search<Event> {
  readonly stream: string;
  /** An event that is known to match. */
  readonly known?: Event;
  /** True up to some event, and false from there on. */
  readonly matches?: (event: Event) => boolean;
}

/** For streams too long to read through. Doubles its stride, then halves it: one read if nothing is new. */
export async function lastEvent<Event extends Pick<Envelope, 'seq'>>(
  store: EventStore,
  schema: z.ZodType<Event>,
  { stream, known, matches = (): boolean => true }: Search<Event>,
): Promise<Event | undefined> {
  let found = known;
  let growing = true;
  for (let stride = 1; stride >= 1; stride = growing ? stride * 2 : stride / 2) {
    const from = (found?.seq ?? -1) + stride;
    const [event] = (await readTexts(store, stream, from, 1)).map((json) => decodeEvent(schema, json));
    if (event && matches(event)) found = event;
    else growing = false;
  }
  return found;
}
