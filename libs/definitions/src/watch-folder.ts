// Polls, because change events are lost on mounted volumes, differ between systems, and stop when an editor or a
// deployment replaces a file or folder by renaming another over it.
import { type Dirent, readdirSync, statSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { CODE_FILE, DATA_FILE, isPassedOver, SETTINGS_FILE } from './files/layout.ts';

const POLL_MS = 200;
const LOADED_FOLDERS = ['agents', 'tools'];
/** Bounds on the search for helper code, since the folder may also hold any amount of data. */
const MAX_FOLDERS = 200;
const MAX_ENTRIES = 10_000;

export interface FolderWatcher {
  close(): void;
}

/** Calls `onChange` once the files that matter have changed and then held still. Keeps no process alive. */
export function watchFolder(dir: string, onChange: () => void): FolderWatcher {
  const root = resolve(dir);
  let announced = fingerprint(root);
  let previous = announced;
  const timer = setInterval(() => {
    const current = fingerprint(root);
    const settled = current === previous;
    previous = current;
    if (!settled || current === announced) return;
    announced = current;
    onChange();
  }, POLL_MS).unref();
  return { close: () => clearInterval(timer) };
}

function fingerprint(root: string): string {
  const stamps: string[] = [];
  const folders = new Set(['', ...LOADED_FOLDERS]);
  let entriesSeen = 0;
  for (const folder of folders) {
    for (const entry of entriesOf(join(root, folder))) {
      if (++entriesSeen > MAX_ENTRIES) break;
      if (isPassedOver(entry.name)) continue;
      const path = join(folder, entry.name);
      if (matters(folder, entry.name)) stamps.push(`${path} ${stampOf(join(root, path))}`);
      else if (entry.isDirectory() && folders.size < MAX_FOLDERS) folders.add(path);
    }
    if (entriesSeen > MAX_ENTRIES) break;
  }
  return stamps.toSorted().join('\n');
}

/** Code counts anywhere, since a tool may import it. YAML and JSON count only where the loader reads them. */
function matters(folder: string, name: string): boolean {
  if (CODE_FILE.test(name)) return true;
  return folder === '' ? SETTINGS_FILE.test(name) : LOADED_FOLDERS.includes(folder) && DATA_FILE.test(name);
}

// Whatever cannot be read is the loader's to report. Here it only has to differ from what can.
function entriesOf(path: string): Dirent[] {
  try {
    return readdirSync(path, { withFileTypes: true });
  } catch {
    return [];
  }
}

function stampOf(path: string): string {
  try {
    const { ino, size, mtimeMs, ctimeMs } = statSync(path);
    return `${ino}:${size}:${mtimeMs}:${ctimeMs}`;
  } catch {
    return 'unreadable';
  }
}
