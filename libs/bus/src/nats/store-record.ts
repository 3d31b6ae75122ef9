import { UserError } from '@belay/contracts';
import { DiscardPolicy, type JetStreamManager, StorageType } from '@nats-io/jetstream';
import type { StreamSpec } from './streams.ts';
import { subjects } from './subjects.ts';

/** Holds one message, so of several ledgers that write at once, one wins. */
export const STORE_STREAM: StreamSpec = {
  name: 'BELAY_STORE',
  subjects: [subjects.store],
  storage: StorageType.File,
  discard: DiscardPolicy.New,
  max_msgs: 1,
};

export async function readStoreId({ streams }: JetStreamManager): Promise<string | undefined> {
  return (await streams.getMessage(STORE_STREAM.name, { last_by_subj: subjects.store }))?.string();
}

/** Records `storeId` unless a store is recorded already. Throws a `UserError` if that is another. */
export async function claimForStore(
  manager: JetStreamManager,
  where: string,
  storeId: string,
): Promise<void> {
  const write = (): Promise<string> =>
    manager
      .jetstream()
      .publish(subjects.store, storeId)
      .then(
        () => storeId,
        async (error: unknown) => (await readStoreId(manager)) ?? Promise.reject(error),
      );
  const served = (await readStoreId(manager)) ?? (await write());
  if (served === storeId) return;
  throw new UserError(
    `${where} serves the store ${served}, but this ledger has the store ${storeId}: point BELAY_STORE_URL or ` +
      `BELAY_DATA at the cluster's store or, if that is gone for good, stop its ledgers and run ` +
      `\`nats stream rm ${STORE_STREAM.name}\`.`,
  );
}
