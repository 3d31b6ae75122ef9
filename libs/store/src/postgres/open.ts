import type { EventStore } from '../event-store.ts';
import { whenItAnswers, type Patience } from '../patience.ts';
import { parseAddress } from './address.ts';
import type { Access } from './postgres-store.ts';

/**
 * Connects to PostgreSQL. To write, it makes or migrates the tables; to read, it changes nothing. Throws a `UserError`
 * for a bad URL or a refusal. Without `patience`, a server that does not answer is a `StoreUnavailableError`.
 */
export async function openPostgresStore(
  url: string,
  patience?: Patience,
  access: Access = 'write',
): Promise<EventStore> {
  const address = parseAddress(url);
  // Most processes never need the client.
  const { PostgresStore } = await import('./postgres-store.ts');
  const store = new PostgresStore(address, access);
  return whenItAnswers(store, () => store.check(patience?.logger), patience);
}
