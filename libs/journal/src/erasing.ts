// Deleting the events of a stream that goes on.
import { decodeEvent, refuse, RefusedError, type Envelope } from '@belay/contracts';
import { chain, type Head, type NewEvent } from '@belay/core';
import type { z } from 'zod';
import { appendChained, readAllTexts, sinceErased, truncate } from './stream-io.ts';
import type { Log } from './stream.ts';

const MOST_CONFLICTS = 16;

export interface Erasing<Event> {
  readonly erasureId: string;
  readonly schema: z.ZodType<Event>;
  /** What is to stand in place of these events, or undefined to leave them. */
  readonly keep: (
    events: readonly NoInfer<Event>[],
  ) => Promise<NewEvent[] | undefined> | NewEvent[] | undefined;
  readonly stamp?: object;
}

/** Appends `stream_erased` with what is kept, and deletes all before it. Safe to repeat, to race and to cut short. */
export async function eraseStream<Event extends Envelope>(
  log: Log,
  stream: string,
  erasing: Erasing<Event>,
): Promise<void> {
  const marker = await markErased(log, stream, erasing);
  if (marker !== undefined) await truncate(log.store, stream, marker);
}

/** The first half of that. Gives the `seq` of the stream's last marker, if it has one. */
export async function markErased<Event extends Envelope>(
  { store, clock }: Log,
  stream: string,
  erasing: Erasing<Event>,
): Promise<number | undefined> {
  const { erasureId, schema, stamp } = erasing;
  for (let conflicts = 0; conflicts < MOST_CONFLICTS; conflicts++) {
    const { marker, texts } = sinceErased(await readAllTexts(store, stream));
    const events = texts.map((json) => decodeEvent(schema, json));
    const last = events.at(-1);
    const kept = last && (await erasing.keep(events));
    if (!kept) return marker?.seq;
    const at = new Date(Math.max(clock.now(), Date.parse(last.at))).toISOString();
    let head: Head = last;
    const batch = [{ type: 'stream_erased', erasureId }, ...kept].map((body) => {
      const chained = chain(body, { stream, ...stamp }, head, at);
      head = chained.event;
      return chained;
    });
    if ((await appendChained(store, stream, last.seq, batch)) === 'appended') return last.seq + 1;
  }
  throw new RefusedError(refuse('unavailable', `Other ledgers kept changing ${stream}.`));
}
