// Aged stores. Each is made once, and only its copies are measured.
import { cpSync, existsSync, mkdirSync, renameSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { startBelay } from './belay.mjs';
import { scratchFolder } from './processes.mjs';

/** A stop neither waits for the calls that the world never answers, nor warns of them. */
export const NO_DRAIN = { BELAY_DRAIN: '100ms', BELAY_LOG_LEVEL: 'error' };

/** The longest queue that is measured is over the default limit. */
const LONG_QUEUES = { BELAY_MAX_QUEUED_RUNS: '100000' };

/** Gives a folder with a copy of the store of that `name`. If there is none yet, `age` makes it on a running Belay. */
export async function copyOfStore({ world, stores }, name, age) {
  const kept = join(stores, name);
  if (!existsSync(kept)) {
    console.error(`Making the store ${name}`);
    // It gets its name last, so that one that was interrupted is never taken for whole.
    const folder = `${kept}.unfinished`;
    rmSync(folder, { recursive: true, force: true });
    mkdirSync(folder, { recursive: true });
    const belay = await startBelay(world, { folder, variables: { ...NO_DRAIN, ...LONG_QUEUES } });
    await age(belay).finally(() => belay.stop());
    renameSync(folder, kept);
  }
  const copy = scratchFolder();
  cpSync(kept, copy, { recursive: true });
  return copy;
}
