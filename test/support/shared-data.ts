// Recorded third-party data lives beside the repository, not in it, so a fresh clone may not have it.
import { existsSync, readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { describe, it } from 'vitest';

const ROOT = fileURLToPath(new URL('../../../shared/data', import.meta.url));

export function sharedDataPath(...parts: string[]): string {
  return join(ROOT, ...parts);
}

/**
 * A suite over one folder of recorded data; `define` gets the folder's path. Where the folder is absent,
 * `define` is not called, and the suite holds one test that says why. It is skipped only if there is no data at all.
 */
export function describeWithSharedData(title: string, folder: string, define: (path: string) => void): void {
  const path = sharedDataPath(folder);
  describe(title, () => {
    if (existsSync(path)) {
      define(path);
      return;
    }
    const reason = `there is no recorded data at ${path}`;
    it('needs recorded data', (context) => {
      if (existsSync(ROOT)) throw new Error(`${ROOT} is there, so no suite may skip, but ${reason}.`);
      // The default reporter only counts skipped tests, so the reason is printed too.
      process.stderr.write(`Skipped "${title}": ${reason}.\n`);
      context.skip(reason);
    });
  });
}

/** Every `.json` file directly in a folder, parsed, in the order of their names. */
export function readJsonFiles<T>(path: string): { name: string; content: T }[] {
  return readdirSync(path)
    .filter((file) => file.endsWith('.json'))
    .toSorted()
    .map((file) => ({
      name: file.slice(0, -'.json'.length),
      content: JSON.parse(readFileSync(join(path, file), 'utf8')) as T,
    }));
}

/** The rows of a JSON Lines file. */
export function readJsonLines<T>(file: string): T[] {
  return readFileSync(file, 'utf8')
    .trim()
    .split('\n')
    .map((line) => JSON.parse(line) as T);
}
