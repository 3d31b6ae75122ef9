import type { EventStore } from '../event-store.ts';
import { whenItAnswers, type Patience } from '../patience.ts';
import { parseAddress } from './address.ts';

/**
 * Connects to KurrentDB. Throws a `UserError` for a bad URL or refused credentials. Without `patience`, a server
 * that does not answer is a `StoreUnavailableError`.
 */
export async function openKurrentStore(url: string, patience?: Patience): Promise<EventStore> {
  const address = parseAddress(url);
  // The client is slow to load, and most processes never need it.
  const { KurrentStore } = await import('./kurrent-store.ts');
  const store = new KurrentStore(address);
  return whenItAnswers(store, () => store.check(), patience);
}
