import { storeIdDecider } from '@belay/core';
import { Journal, type Log } from '@belay/journal';
import type { EventStore } from '@belay/store';
import { refuseNewerEvents } from './newer-events.ts';

export const STORE_STREAM = 'store';

export async function refuseNewerStore(store: EventStore): Promise<void> {
  // A new store has nothing to check, and may share its server with a great deal that is not Belay's.
  if ((await store.read(STORE_STREAM, 0, 1)).length > 0) await refuseNewerEvents(store);
}

/** The store's id. The first ledger to open a store gives it `proposed`. */
export async function storeIdOf(log: Log, proposed: string): Promise<string> {
  await refuseNewerStore(log.store);
  return (await new Journal(log, storeIdDecider).execute(STORE_STREAM, { proposed })).state;
}
