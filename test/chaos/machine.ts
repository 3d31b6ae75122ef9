// The site of a trial on one machine: one NATS, and SQLite on a small disk that can be locked and filled.
import { cpSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import Database from 'better-sqlite3';
import { until } from '../support/belay.ts';
import { natsVersion, startNats } from '../support/nats.ts';
import { planMachineFaults } from './plan.ts';
import { whileFull, whileLocked } from './storage.ts';

function query(file: string, text: string) {
  const database = new Database(file, { fileMustExist: true });
  try {
    return database.prepare(text).all();
  } finally {
    database.close();
  }
}

/** SQLite may find room inside its files, so a full disk lasts until a ledger has complained of it. */
function untilNoticed(cluster, leastMs: number) {
  const complaints = () => cluster.logs().split('disk is full').length;
  const before = complaints();
  const complained = () => complaints() > before;
  return Promise.all([sleep(leastMs), until(complained, 'a ledger to log that the disk is full')]);
}

export async function startMachine(disk) {
  const dataDir = join(disk.folder, 'data');
  const files = ['events.db', 'projections.db', 'wakeups.db'].map((name) => join(dataDir, name));
  const nats = await startNats();

  return {
    servers: `NATS ${await natsVersion()}, SQLite`,
    host: '127.0.0.1',
    nats: { nats },
    natsUrl: nats.url,
    placeOf: () => ({ environment: { BELAY_DATA: dataDir } }),
    store: { records: 'records', sql: async (text) => query(files[0], text) },
    copyStoreTo: (folder) => cpSync(dataDir, folder, { recursive: true }),
    planFaults: planMachineFaults,
    untried:
      disk.unfillable === undefined ? {} : { fill: `no tmpfs can be mounted here: ${disk.unfillable}` },
    strikesOn: ({ cluster, workload }) => ({
      lock: ({ file, ms }) => whileLocked(join(dataDir, file), () => sleep(ms)),
      fill: ({ ms, upTo }) =>
        whileFull(disk, files, () => {
          workload.allow(upTo);
          return untilNoticed(cluster, ms);
        }),
    }),
  };
}
