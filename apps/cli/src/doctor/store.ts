import { existsSync, statSync } from 'node:fs';
import type { ClockReading } from '@belay/contracts';
import { holdsSeal } from '@belay/evidence';
import { examineStore, type StoreContents } from '@belay/ledger';
import { systemClock } from '@belay/service';
import { examinePostgres, isPostgresUrl } from '@belay/store';
import { openStoreToExamine, sqliteStoreFile } from '../runtime/adapters.ts';
import { refuseIfMoved } from '../runtime/moved-store.ts';
import type { Settings } from '../runtime/settings.ts';
import { readSavedSeal } from '../runtime/signing.ts';
import { attempt } from './attempt.ts';
import { fault, ok, skipped, warning, type Checked, type Finding, type Setup } from './finding.ts';
import { whyNotWritable } from './writable.ts';

export interface StoreFacts extends StoreContents {
  readonly clock?: ClockReading | undefined;
}

/** What can be told of a store before it is opened. */
interface Place {
  readonly name: string;
  readonly mayHoldStore: boolean;
  readonly findings: readonly Finding[];
  readonly clock?: ClockReading;
}

const SERVER_ADVICE =
  'See that the server is up, and check the address, credentials and options in BELAY_STORE_URL.';
const FOLDER_ADVICE = "Check BELAY_DATA, and that this user owns the folder and the store's files.";

export function checkStore(setup: Setup): Promise<Checked<StoreFacts>> {
  const { settings, services } = setup;
  const advice = settings.storeUrl === undefined ? FOLDER_ADVICE : SERVER_ADVICE;
  return attempt(setup, { subject: 'The store', advice }, async () => {
    if (!services.includes('ledger')) return { findings: [skipped('Only a ledger uses the store.')] };
    const { name, mayHoldStore, findings, clock } = await findPlace(settings);
    const { contents, lostSeal } = mayHoldStore
      ? await readContents(settings)
      : { contents: {}, lostSeal: readSavedSeal(settings)?.seq };
    // A ledger keeps its lists and its index there, whatever the store.
    const unwritable = whyNotWritable(settings.dataDir);
    const first = unwritable ? fault(unwritable, FOLDER_ADVICE) : judge(name, contents, lostSeal, settings);
    // A folder that is closed to this user may hide a store.
    const isKnown = mayHoldStore || settings.storeUrl !== undefined || !unwritable;
    return { findings: [first, ...findings], facts: isKnown ? { ...contents, clock } : undefined };
  });
}

async function findPlace(settings: Settings): Promise<Place> {
  const { storeUrl } = settings;
  if (storeUrl === undefined) {
    const file = sqliteStoreFile(settings);
    refuseIfMoved(file);
    // Opening a blank file would fill it.
    return { name: file, mayHoldStore: existsSync(file) && statSync(file).size > 0, findings: [] };
  }
  if (!isPostgresUrl(storeUrl)) return { name: 'KurrentDB', mayHoldStore: true, findings: [] };

  const { name, schema, hasStore, mayWrite, fsync, clock } = await examinePostgres(storeUrl);
  const findings: Finding[] = [];
  if (!mayWrite) {
    const advice = `Make this user the owner of the schema ${schema} and its tables, and see that its transactions are not read-only.`;
    findings.push(fault(`This user may not ${hasStore ? 'write to' : 'make'} the store on ${name}.`, advice));
  }
  if (!fsync)
    findings.push(warning(`${name} has fsync off: a power cut can lose events.`, 'Set fsync = on.'));
  return { name: `The schema ${schema} on ${name}`, mayHoldStore: hasStore, findings, clock };
}

async function readContents(
  settings: Settings,
): Promise<{ contents: StoreContents; lostSeal: number | undefined }> {
  // Before the store is read: a ledger that runs saves a seal only once it is stored.
  const saved = readSavedSeal(settings);
  const store = await openStoreToExamine(settings);
  try {
    const contents = await examineStore(store, systemClock);
    return { contents, lostSeal: saved && !(await holdsSeal(store, saved)) ? saved.seq : undefined };
  } finally {
    await store.close();
  }
}

function judge(
  name: string,
  { storeId }: StoreContents,
  lostSeal: number | undefined,
  { storeUrl }: Settings,
): Finding {
  if (lostSeal !== undefined) {
    return fault(
      `${name} lacks seal ${lostSeal}, which this data folder has seen, so a ledger halts everything.`,
      'If this is the wrong store, mend BELAY_STORE_URL or BELAY_DATA. If it is a new one, run `belay store copy` before any ledger starts on it. If it was restored, start Belay, cancel the runs that went further, and run `belay resume`.',
    );
  }
  if (storeId !== undefined) return ok(`${name} holds the store ${storeId}.`);
  const message = `${name} holds no store yet. The first start makes one.`;
  if (storeUrl === undefined) return ok(message);
  return warning(
    message,
    'If you expected one, check the database, schema or streamPrefix in BELAY_STORE_URL.',
  );
}
