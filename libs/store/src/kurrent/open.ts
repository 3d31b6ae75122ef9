import { setTimeout as sleep } from 'node:timers/promises';
import type { Logger } from '@belay/contracts';
import { StoreUnavailableError, type EventStore } from '../event-store.ts';
import { parseAddress } from './address.ts';

/** How to wait for a server that is not up yet. */
export interface Patience {
  readonly logger: Logger;
  readonly signal?: AbortSignal | undefined;
}

const RETRY_MS = 250;
const REMINDER_MS = 15_000;

/**
 * Connects to KurrentDB. Throws a `UserError` for a bad URL or refused credentials. Without `patience`, a server
 * that does not answer is a `StoreUnavailableError`.
 */
export async function openKurrentStore(url: string, patience?: Patience): Promise<EventStore> {
  const address = parseAddress(url);
  // The client is slow to load, and most processes never need it.
  const { KurrentStore } = await import('./kurrent-store.ts');
  const store = new KurrentStore(address);
  try {
    await (patience ? untilItAnswers(() => store.check(), patience) : store.check());
    return store;
  } catch (error) {
    await store.close();
    throw error;
  }
}

async function untilItAnswers(check: () => Promise<void>, { logger, signal }: Patience): Promise<void> {
  for (let remindedAt = -Infinity; ; await sleep(RETRY_MS)) {
    signal?.throwIfAborted();
    try {
      return await check();
    } catch (error) {
      if (!(error instanceof StoreUnavailableError)) throw error;
      if (performance.now() - remindedAt < REMINDER_MS) continue;
      remindedAt = performance.now();
      logger.warn({}, `Waiting for the store: ${error.message}`);
    }
  }
}
