import { UserError } from '@belay/contracts';
import { storeIdDecider, type StoreIdentity } from '@belay/core';
import { Journal, type Log } from '@belay/journal';
import type { EventStore } from '@belay/store';
import { Names, namingKeyIdOf } from './names.ts';
import { refuseNewerEvents } from './newer-events.ts';

export const STORE_STREAM = 'store';

export interface NamingKeySource {
  /** Makes a key if there is none and `mayMake`. */
  read(mayMake: boolean): string | undefined;
  /** Where it is looked for. */
  readonly file: string;
  /** The id of a key that is gone for good, and that this one may replace. */
  readonly lostId?: string | undefined;
}

export async function refuseNewerStore(store: EventStore): Promise<void> {
  // A new store has nothing to check, and may share its server with a great deal that is not Belay's.
  if ((await store.read(STORE_STREAM, 0, 1)).length > 0) await refuseNewerEvents(store);
}

export async function identityIn(log: Log): Promise<StoreIdentity> {
  return (await new Journal(log, storeIdDecider).load(STORE_STREAM)).state;
}

/** The first ledger to open a store gives it the id `proposed`, and its naming key. One with another key is refused. */
export async function identify(
  log: Log,
  proposed: string,
  source: NamingKeySource | undefined,
): Promise<{ storeId: string; names: Names }> {
  await refuseNewerStore(log.store);
  const known = (await identityIn(log)).namingKeyId;
  const key = source?.read(known === undefined || known === source.lostId);
  const namingKeyId = key === undefined ? undefined : namingKeyIdOf(key);
  const command = { proposed, namingKeyId, lostId: source?.lostId };
  const { state } = await new Journal(log, storeIdDecider).execute(STORE_STREAM, command);
  if (state.namingKeyId !== namingKeyId) {
    const { problem, advice } = wrongNamingKey(source?.file ?? 'its file', namingKeyId, state.namingKeyId);
    throw new UserError(`${problem} ${advice}`);
  }
  return { storeId: state.storeId, names: new Names(key, state.hasPlainNames ? log.store : undefined) };
}

export function wrongNamingKey(
  file: string,
  found: string | undefined,
  wanted: string | undefined,
): { problem: string; advice: string } {
  const what = found === undefined ? `there is none at ${file}` : `${file} holds ${found}`;
  return {
    problem: `This store needs the naming key ${wanted}, and ${what}.`,
    advice: `Copy the file from another ledger or a backup, or set BELAY_NAMING_KEY_FILE. If it is lost for good, BELAY_LOST_NAMING_KEY=${wanted} starts every limit for a key, thread, memory and intent id afresh.`,
  };
}
