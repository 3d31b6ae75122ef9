// The only place where embedded and cluster modes differ.
import { randomBytes } from 'node:crypto';
import { setMaxListeners } from 'node:events';
import { join } from 'node:path';
import {
  connectNatsBus,
  connectNatsPublicBus,
  createLocalBus,
  type Bus,
  type NatsBusOptions,
  type NatsPublicBusOptions,
} from '@belay/bus';
import type { Logger } from '@belay/contracts';
import type { PublicSide } from '@belay/ledger';
import { systemClock, type Platform } from '@belay/service';
import { openSqliteStore, openStoreAt, readSqliteStore, type EventStore, type Patience } from '@belay/store';
import { existing } from './existing-store.ts';
import { refuseIfMoved } from './moved-store.ts';
import type { ServiceName, Settings } from './settings.ts';

function natsOptions(settings: Settings, url: string): Omit<NatsBusOptions, 'name' | 'logger'> {
  return { url, files: settings.natsFiles, replicas: settings.replicas, ackWaitMs: settings.ackWaitMs };
}

export async function openBus(
  settings: Settings,
  services: readonly ServiceName[],
  logger: Logger,
  signal: AbortSignal | undefined,
): Promise<Bus> {
  if (settings.natsUrl === undefined) return createLocalBus({ logger });
  const name = `belay ${services.join(' ')}`;
  const privateInboxes = services.includes('ledger') || services.includes('guard');
  return connectNatsBus({ ...natsOptions(settings, settings.natsUrl), name, logger, signal, privateInboxes });
}

export async function openPublicSide(
  settings: Settings,
  rest: Pick<NatsPublicBusOptions, 'logger' | 'signal' | 'onDisplaced'>,
): Promise<PublicSide | undefined> {
  const { natsUrl, retention, resendMs } = settings;
  if (natsUrl === undefined) return undefined;
  const options = { ...natsOptions(settings, natsUrl), name: 'belay public subjects', retention, ...rest };
  return { bus: await connectNatsPublicBus(options), resendMs };
}

export function sqliteStoreFile({ dataDir }: Settings): string {
  return join(dataDir, 'events.db');
}

/** With `patience`, waits for a server that is not up yet. */
export async function openStore(settings: Settings, patience: Patience | undefined): Promise<EventStore> {
  const { storeUrl } = settings;
  if (storeUrl !== undefined) return openStoreAt(storeUrl, patience);
  const file = sqliteStoreFile(settings);
  refuseIfMoved(file);
  return openSqliteStore(file);
}

/** Finding no store is an error. */
export async function openStoreToRead(settings: Settings): Promise<EventStore> {
  const store = await openStoreToExamine(settings);
  return settings.storeUrl === undefined ? store : existing(store, 'BELAY_STORE_URL');
}

/** Makes no store where there is none. */
export async function openStoreToExamine(settings: Settings): Promise<EventStore> {
  const { storeUrl } = settings;
  return storeUrl === undefined
    ? readSqliteStore(sqliteStoreFile(settings))
    : openStoreAt(storeUrl, undefined, 'read');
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
