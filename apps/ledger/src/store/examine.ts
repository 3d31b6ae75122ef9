import { sealEvent, storeEvent, type Clock, type SealEvent } from '@belay/contracts';
import { SEAL_STREAM } from '@belay/evidence';
import { Contents, lastEvent } from '@belay/journal';
import type { EventStore } from '@belay/store';
import { refuseUnusableStore, STORE_STREAM } from './identity.ts';

/** Both are absent until a ledger has opened the store. */
export interface StoreContents {
  readonly storeId?: string | undefined;
  readonly lastSeal?: SealEvent | undefined;
}

/** Throws what would keep a ledger from opening this store. It writes nothing. */
export async function examineStore(store: EventStore, clock: Clock): Promise<StoreContents> {
  await refuseUnusableStore({ store, contents: new Contents(store), clock });
  const created = await lastEvent(store, storeEvent, { stream: STORE_STREAM });
  return { storeId: created?.storeId, lastSeal: await lastEvent(store, sealEvent, { stream: SEAL_STREAM }) };
}
