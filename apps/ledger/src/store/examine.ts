import { sealEvent, storeEvent, type Clock, type SealEvent } from '@belay/contracts';
import { SEAL_STREAM } from '@belay/evidence';
import { lastEvent } from '@belay/journal';
import type { EventStore } from '@belay/store';
import { storeToServe } from './copying.ts';
import { refuseNewerStore, STORE_STREAM } from './identity.ts';

/** Both are absent until a ledger has opened the store. */
export interface StoreContents {
  readonly storeId?: string | undefined;
  readonly lastSeal?: SealEvent | undefined;
}

/** Throws what would keep a ledger from opening this store. It writes nothing. */
export async function examineStore(store: EventStore, clock: Clock): Promise<StoreContents> {
  await refuseNewerStore(await storeToServe(store, clock));
  const created = await lastEvent(store, storeEvent, { stream: STORE_STREAM });
  return { storeId: created?.storeId, lastSeal: await lastEvent(store, sealEvent, { stream: SEAL_STREAM }) };
}
