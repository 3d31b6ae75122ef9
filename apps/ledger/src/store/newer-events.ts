// A ledger that wrote after a newer one could act on half-understood history, so it does not start.
import { FORMAT_VERSION, RefusedError, UserError } from '@belay/contracts';
import { parseObject, SEAL_STREAM } from '@belay/evidence';
import { lastEvent } from '@belay/journal';
import { UnknownPositionError, type EventStore } from '@belay/store';
import { z } from 'zod';

const PAGE = 500;
const anySeal = z.object({ seq: z.int(), reach: z.object({ position: z.string().nullable() }) });
const anyEvent = z.object({ v: z.int() });

/** Reads the last seal and all that it does not cover, which is where the last writer's events are. */
export async function refuseNewerEvents(store: EventStore): Promise<void> {
  const seal = await lastEvent(store, anySeal, { stream: SEAL_STREAM }).catch((error: unknown) => {
    if (error instanceof RefusedError) throw error;
    // A seal of an unknown shape says nothing about where to look.
    return undefined;
  });
  await refuseNewerAfter(store, seal?.reach.position ?? undefined).catch((error: unknown) => {
    // A copy of the store has other positions.
    if (error instanceof UnknownPositionError) return refuseNewerAfter(store, undefined);
    throw error;
  });
}

async function refuseNewerAfter(store: EventStore, start: string | undefined): Promise<void> {
  for (let after = start, atEnd = false; !atEnd;) {
    const page = await store.readAll({ after, limit: PAGE });
    for (const { json } of page.records) {
      const format = anyEvent.safeParse(parseObject(json)).data?.v ?? FORMAT_VERSION;
      if (format > FORMAT_VERSION) {
        throw new UserError(
          `The store holds events in format ${format} and this Belay reads format ${FORMAT_VERSION}: upgrade Belay.`,
        );
      }
    }
    ({ position: after, atEnd } = page);
  }
}
