// What a skill bundles beside its SKILL.md. The loader and the watcher must agree on this.
import { readdirSync, realpathSync } from 'node:fs';
import { join, posix } from 'node:path';
import { FOLDER_LIMITS } from '../limits.ts';
import { compareText } from '../report.ts';
import { kindAt, pathInside } from './layout.ts';

/** Hidden files, such as a .env, editors' backups, and installed packages. */
const PASSED_OVER = /^[.#~]|~$|^(node_modules|__pycache__)$/;

/** Paths from the skill's folder, in one order on every machine. Throws past the limit, or if a folder is unreadable. */
export function bundledPaths(folder: string): string[] {
  const root = realpathSync(folder);
  const paths: string[] = [];
  const folders = [''];
  for (const parent of folders) {
    for (const entry of readdirSync(join(root, parent), { withFileTypes: true })) {
      const path = posix.join(parent, entry.name);
      if (path === 'SKILL.md' || PASSED_OVER.test(entry.name)) continue;
      if (entry.isSymbolicLink() && !staysInside(root, path)) continue;
      (kindAt(join(root, path)) === 'folder' ? folders : paths).push(path);
      if (folders.length + paths.length - 1 > FOLDER_LIMITS.skillEntries)
        throw new RangeError(
          `it holds more than the limit of ${FOLDER_LIMITS.skillEntries} files and folders`,
        );
    }
  }
  return paths.toSorted(compareText);
}

/** Skills come from strangers, and a link that leads out could show a model any file of this machine. */
function staysInside(root: string, link: string): boolean {
  const path = join(root, link);
  return kindAt(path) !== undefined && pathInside(root, realpathSync(path)) !== undefined;
}
