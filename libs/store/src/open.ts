import { UserError } from '@belay/contracts';
import type { EventStore } from './event-store.ts';
import { openKurrentStore } from './kurrent/open.ts';
import type { Patience } from './patience.ts';
import { isPostgresUrl } from './postgres/address.ts';
import { openPostgresStore } from './postgres/open.ts';
import type { Access } from './postgres/postgres-store.ts';

const KURRENT_SCHEME = /^\s*(?:kurrentdb|kurrent|kdb|esdb)\b/;

/** Opens the store that a URL names. With the access `read`, it makes none where there is none. */
export async function openStoreAt(url: string, patience?: Patience, access?: Access): Promise<EventStore> {
  if (isPostgresUrl(url)) return openPostgresStore(url, patience, access);
  if (KURRENT_SCHEME.test(url)) return openKurrentStore(url, patience);
  throw new UserError('The URL of a store is not valid: it must begin with postgres:// or kurrentdb://.');
}
