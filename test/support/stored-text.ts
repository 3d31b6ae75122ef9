import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';

/** Every byte in a data folder, to search for what must not be there. Its server may be running. */
export function storedText(dataDir: string): string {
  const files = readdirSync(dataDir, { recursive: true, withFileTypes: true }).filter((it) => it.isFile());
  return files.map(({ parentPath, name }) => readIfStillThere(join(parentPath, name))).join('');
}

/** The server replaces some files by renaming a draft. */
function readIfStillThere(file: string): string {
  try {
    return readFileSync(file, 'latin1');
  } catch (error) {
    if ((error as NodeJS.ErrnoException).code === 'ENOENT') return '';
    throw error;
  }
}
