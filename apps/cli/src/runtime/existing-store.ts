import { UserError } from '@belay/contracts';
import type { EventStore } from '@belay/store';

/** A server holds a store once a ledger has given it an id. Otherwise this closes it, and throws. */
export async function existing(store: EventStore, where: string): Promise<EventStore> {
  try {
    if ((await store.read('store', 0, 1)).length > 0) return store;
    throw new UserError(`There is no store at ${where}: check its host, and its streamPrefix or schema.`);
  } catch (error) {
    await store.close();
    throw error;
  }
}
