// The stores of trials that did not pass, each in a folder of its own under evals/ in the data folder.
import { cp, mkdir, readdir, rm, writeFile } from 'node:fs/promises';
import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { messageOf, RUN_ID } from '@belay/contracts';
import { readSettings } from '../runtime/settings.ts';
import { printNote } from '../terminal/output.ts';
import { safeLine } from '../terminal/safe-text.ts';

/** The time comes first, so that names sort by age. */
const TRIAL_FOLDER = /^\d{13}-[0-9a-f]{24}$/;
/** Those that would lead a command to another store, server or key. */
const OTHER_STORE =
  /^BELAY_(URL|KEY|ADMIN_KEY|STORE_URL|NATS_URL|(SIGNING|NAMING)_KEY_FILE|LOST_NAMING_KEY)$/;

const rootOf = (dataDir: string): string => join(dataDir, 'evals');

/** Oldest first. */
async function foldersIn(dataDir: string): Promise<string[]> {
  const names = await readdir(rootOf(dataDir)).catch((): string[] => []);
  return names
    .filter((name) => TRIAL_FOLDER.test(name))
    .toSorted()
    .map((name) => join(rootOf(dataDir), name));
}

export async function pruneKeptTrials(dataDir: string, most: number): Promise<void> {
  for (const folder of (await foldersIn(dataDir)).slice(0, -most))
    await rm(folder, { recursive: true, force: true });
}

/** A folder that cannot be written must not cost the results. */
export async function keepTrial(dataDir: string, trialDir: string, runIds: readonly string[]): Promise<void> {
  if (runIds.length === 0) return;
  const folder = join(rootOf(dataDir), `${Date.now()}-${runIds[0]}`);
  try {
    await mkdir(folder, { recursive: true, mode: 0o700 });
    await cp(trialDir, folder, { recursive: true, filter: (path) => path !== join(trialDir, 'workspaces') });
    for (const runId of runIds) await writeFile(join(folder, `${runId}.run`), '');
  } catch (error) {
    printNote(safeLine(`A trial's runs could not be kept in ${folder}: ${messageOf(error)}`));
  }
}

/** If the run is a kept trial's, points this process at that trial's store. */
export async function useKeptTrial(runId: string): Promise<void> {
  if (!RUN_ID.test(runId)) return;
  const folders = await foldersIn(readSettings(process.env).dataDir);
  const folder = folders.find((it) => existsSync(join(it, `${runId}.run`)));
  if (folder === undefined) return;
  for (const name of Object.keys(process.env)) if (OTHER_STORE.test(name)) delete process.env[name];
  Object.assign(process.env, { BELAY_DATA: folder, BELAY_PORT: '0' });
}
