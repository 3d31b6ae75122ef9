// Polls, because change events are lost on mounted volumes, differ between systems, and stop when an editor or a
// deployment replaces a file or folder by renaming another over it.
import { type Dirent, readdirSync, statSync } from 'node:fs';
import { join, posix, resolve } from 'node:path';
import { type AgentPaths, agentPathsIn, documentPathsIn } from './files/agent-paths.ts';
import {
  CODE_FILE,
  DATA_FILE,
  isPassedOver,
  kindAt,
  LOADED_FOLDERS,
  LOCK_FILES,
  SETTINGS_FILE,
  skillFile,
} from './files/layout.ts';
import { bundledPaths } from './files/skill-files.ts';
import { FOLDER_LIMITS } from './limits.ts';

const POLL_MS = 200;
/** Bounds on the search for helper code, since the folder may also hold any amount of data. */
const MAX_FOLDERS = 200;
const MAX_ENTRIES = 10_000;

export interface FolderWatcher {
  close(): void;
}

/** Calls `onChange` once the files that matter have changed and then held still. Keeps no process alive. */
export function watchFolder(dir: string, onChange: () => void): FolderWatcher {
  const root = resolve(dir);
  const agents = pathsNamedIn(root, 'agents', agentPathsIn);
  const documents = pathsNamedIn(root, 'tools', documentPathsIn);
  const look = (): string => fingerprint(root, agents(), documents().flat());
  let announced = look();
  let previous = announced;
  const timer = setInterval(() => {
    const current = look();
    const settled = current === previous;
    previous = current;
    if (!settled || current === announced) return;
    announced = current;
    onChange();
  }, POLL_MS).unref();
  return { close: () => clearInterval(timer) };
}

/** The paths that the files of one subfolder name. Parses a file again only when it has changed. */
function pathsNamedIn<Paths>(
  root: string,
  folder: string,
  read: (root: string, file: string) => Paths,
): () => Paths[] {
  let byStamp = new Map<string, Paths>();
  return () => {
    const files = namesIn(root, folder).filter((name) => DATA_FILE.test(name));
    byStamp = new Map(
      files.map((name) => {
        const file = `${folder}/${name}`;
        const stamp = stampOf(root, file);
        return [stamp, byStamp.get(stamp) ?? read(root, file)];
      }),
    );
    return [...byStamp.values()];
  };
}

function fingerprint(root: string, agents: readonly AgentPaths[], documents: readonly string[]): string {
  const pinned = new Set([
    ...Object.values(LOCK_FILES),
    ...documents,
    ...agents.flatMap(({ contextFiles }) => contextFiles),
    ...skillFilesIn(root),
  ]);
  const workspaces = new Set(agents.flatMap(({ workspace }) => workspace ?? []));
  // A workspace's files are not pinned, so only whether its folder is there counts.
  const stamps = [
    ...[...pinned].map((file) => stampOf(root, file)),
    ...[...workspaces].map((folder) => `${folder} ${kindAt(resolve(root, folder))}`),
  ];
  const folders = new Set(['', ...LOADED_FOLDERS]);
  let entriesSeen = 0;
  for (const folder of folders) {
    for (const entry of entriesOf(join(root, folder))) {
      if (++entriesSeen > MAX_ENTRIES) break;
      if (isPassedOver(entry.name)) continue;
      const path = posix.join(folder, entry.name);
      if (matters(folder, entry.name)) stamps.push(stampOf(root, path));
      else if (entry.isDirectory() && !workspaces.has(path) && folders.size < MAX_FOLDERS) folders.add(path);
    }
    if (entriesSeen > MAX_ENTRIES) break;
  }
  return stamps.toSorted().join('\n');
}

function skillFilesIn(root: string): string[] {
  const files: string[] = [];
  for (const name of namesIn(root, 'skills')) {
    files.push(skillFile(name));
    try {
      const bundled = files.length < MAX_ENTRIES ? bundledPaths(join(root, 'skills', name)) : [];
      files.push(...bundled.map((path) => `skills/${name}/${path}`));
    } catch {
      // The loader says why they cannot be listed.
    }
  }
  return files;
}

/** Code counts anywhere, since a tool may import it. YAML and JSON count only where the loader reads them. */
function matters(folder: string, name: string): boolean {
  if (CODE_FILE.test(name)) return true;
  return folder === '' ? SETTINGS_FILE.test(name) : LOADED_FOLDERS.includes(folder) && DATA_FILE.test(name);
}

function namesIn(root: string, folder: string): string[] {
  const names = entriesOf(join(root, folder)).map(({ name }) => name);
  return names.filter((name) => !isPassedOver(name)).slice(0, FOLDER_LIMITS.files);
}

// Whatever cannot be read is the loader's to report. Here it only has to differ from what can.
function entriesOf(path: string): Dirent[] {
  try {
    return readdirSync(path, { withFileTypes: true });
  } catch {
    return [];
  }
}

function stampOf(root: string, file: string): string {
  try {
    const { ino, size, mtimeMs, ctimeMs } = statSync(join(root, file));
    return `${file} ${ino}:${size}:${mtimeMs}:${ctimeMs}`;
  } catch {
    return `${file} unreadable`;
  }
}
