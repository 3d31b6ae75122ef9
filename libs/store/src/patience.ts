import { setTimeout as sleep } from 'node:timers/promises';
import type { Logger } from '@belay/contracts';
import { StoreUnavailableError, type EventStore } from './event-store.ts';

/** How to wait for a server that is not up yet. */
export interface Patience {
  readonly logger: Logger;
  readonly signal?: AbortSignal | undefined;
}

const RETRY_MS = 250;
const REMINDER_MS = 15_000;

/** Gives the store once `check` passes, and closes it if that fails for good. */
export async function whenItAnswers(
  store: EventStore,
  check: () => Promise<void>,
  patience: Patience | undefined,
): Promise<EventStore> {
  try {
    await (patience ? untilItAnswers(check, patience) : check());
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
