import type { PublicBus } from '@belay/bus';
import { LEDGER_ROLES, type LedgerRole, type LegalHoldChange } from '@belay/contracts';
import type { Connection, EventStore } from '@belay/store';
import type { SavedErasures, SavedList } from './erasure/saved-erasures.ts';
import type { SendWebhook } from './outbox/webhook.ts';
import type { Signing } from './seals/sealer.ts';
import type { SavedSealFile } from './seals/saved-seal-keeper.ts';
import type { NamingKeySource } from './store/identity.ts';

export interface PublicSide {
  readonly bus: PublicBus;
  /** How far back outcomes are published again when the bus has lost them. */
  readonly resendMs: number;
}

export interface LedgerOptions {
  readonly store: EventStore;
  readonly projectionsFile: string | Connection;
  readonly wakeupsFile: string | Connection;
  readonly sendWebhook: SendWebhook;
  /** Where people open the console, for the link in an alert. It ends with no slash. */
  readonly publicUrl?: string | undefined;
  /** At this many runs that neither wait nor queue, new intents are refused. */
  readonly mostActiveRuns: number;
  /** The same for the queue of one thread, or of one definition's `concurrency`. */
  readonly mostQueuedRuns?: number | undefined;
  /** The fewest events between two checkpoints of a stream. Default 256. */
  readonly checkpointEvery?: number | undefined;
  /** Without it, names are plain hashes, and a store that has had a naming key is refused. */
  readonly namingKey?: NamingKeySource | undefined;
  /** Without it, nothing is sealed and no run can be exported. */
  readonly signing?: Signing | undefined;
  /** For a ledger that does not sign. Without this or `signing`, it cannot notice a restore. */
  readonly savedSealFile?: SavedSealFile | undefined;
  /** Without them, a restore brings back what was erased since the backup. */
  readonly savedErasures?: SavedErasures | undefined;
  /** Without them, a restore loses the legal holds that were placed since the backup. */
  readonly savedLegalHolds?: SavedList<LegalHoldChange> | undefined;
  readonly publicSide?: PublicSide | undefined;
  /** Default: all. */
  readonly roles?: readonly LedgerRole[] | undefined;
}

export function rolesOf({ roles = LEDGER_ROLES }: LedgerOptions): LedgerRole[] {
  return LEDGER_ROLES.filter((role) => roles.includes(role));
}
