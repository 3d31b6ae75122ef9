import { sealEvent, type Clock, type SealEvent } from '@belay/contracts';
import { SEAL_STREAM } from '@belay/evidence';
import { Contents, lastEvent } from '@belay/journal';
import type { EventStore } from '@belay/store';
import { storeToServe } from './copying.ts';
import { identityIn, refuseNewerStore } from './identity.ts';

/** All are absent until a ledger has opened the store. */
export interface StoreContents {
  readonly storeId?: string | undefined;
  readonly namingKeyId?: string | undefined;
  readonly lastSeal?: SealEvent | undefined;
}

/** Throws what would keep a ledger from opening this store. It writes nothing. */
export async function examineStore(store: EventStore, clock: Clock): Promise<StoreContents> {
  await refuseNewerStore(await storeToServe(store, clock));
  const { storeId, namingKeyId } = await identityIn({ store, contents: new Contents(store), clock });
  return {
    storeId: storeId || undefined,
    namingKeyId,
    lastSeal: await lastEvent(store, sealEvent, { stream: SEAL_STREAM }),
  };
}
