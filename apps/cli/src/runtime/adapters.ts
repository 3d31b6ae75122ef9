// The only place where embedded and cluster modes differ.
import { randomBytes } from 'node:crypto';
import { setMaxListeners } from 'node:events';
import { join } from 'node:path';
import { connectNatsBus, createLocalBus, type Bus } from '@belay/bus';
import { UserError, type Logger } from '@belay/contracts';
import { systemClock, type Platform } from '@belay/service';
import { openSqliteStore, type EventStore } from '@belay/store';
import type { ServiceName, Settings } from './settings.ts';

export async function openBus(
  { natsUrl, ackWaitMs }: Settings,
  services: readonly ServiceName[],
  logger: Logger,
  signal: AbortSignal | undefined,
): Promise<Bus> {
  if (natsUrl === undefined) return createLocalBus({ logger });
  return connectNatsBus({ url: natsUrl, name: `belay ${services.join(' ')}`, ackWaitMs, logger, signal });
}

export function openStore({ storeUrl, dataDir }: Settings): Promise<EventStore> {
  if (storeUrl !== undefined)
    throw new UserError('BELAY_STORE_URL is not built yet; unset it to use SQLite.');
  return openSqliteStore(join(dataDir, 'events.db'));
}

export function systemPlatform(bus: Bus, logger: Logger, closing: AbortSignal): Platform {
  // Every pause of every worker listens to it.
  setMaxListeners(0, closing);
  const processId = randomBytes(9).toString('base64url');
  let count = 0;
  return {
    bus,
    clock: systemClock,
    logger,
    closing,
    uniqueId: () => `${processId}.${(count++).toString(36)}`,
  };
}
