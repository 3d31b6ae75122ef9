// A small CRM for the example agents: one SQLite file in Belay's data folder, made on first use.
import { mkdirSync } from 'node:fs';
import { join } from 'node:path';
import Database from 'better-sqlite3';
import { MIGRATIONS } from './migrations.ts';

export type Crm = Database.Database;

/** Runs `work` as one transaction. No connection outlives it, so a server can reload this code freely. */
export function withCrm<Result>(work: (crm: Crm) => Result): Result {
  const folder = process.env.BELAY_DATA || '.belay';
  mkdirSync(folder, { recursive: true, mode: 0o700 });
  const crm = new Database(join(folder, 'crm.sqlite'));
  try {
    // Immediate, so that executors in several processes take turns.
    crm.transaction(() => migrate(crm)).immediate();
    return crm.transaction(() => work(crm)).immediate();
  } finally {
    crm.close();
  }
}

function migrate(crm: Crm): void {
  const applied = Number(crm.pragma('user_version', { simple: true }));
  if (applied >= MIGRATIONS.length) return;
  for (const step of MIGRATIONS.slice(applied)) crm.exec(step);
  crm.pragma(`user_version = ${MIGRATIONS.length}`);
}
