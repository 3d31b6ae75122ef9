// Which files of a folder count. The loader and the watcher must agree on this.
import { statSync } from 'node:fs';
import { isAbsolute, posix, relative, resolve, sep } from 'node:path';
import { codeOf } from '@belay/contracts';

export const SETTINGS_FILE = /^belay\.(ya?ml|json)$/i;
export const LOCK_FILES = { mcp: 'mcp.lock.json', openapi: 'openapi.lock.json' } as const;
export const DATA_FILE = /\.(ya?ml|json)$/i;
export const CODE_FILE = /\.[cm]?[jt]s$/;
export const LOADED_FOLDERS = ['agents', 'policies', 'tools'];

export function skillFile(name: string): string {
  return `skills/${name}/SKILL.md`;
}

/** Hidden files, editors' backups and lock files, type declarations, tests, and what npm and tsc keep nearby. */
export function isPassedOver(name: string): boolean {
  return (
    /^[.#~]|~$|\.(bak|orig|swp|tmp|test|spec)\.[^.]+$|\.d\.[cm]?ts$/i.test(name) ||
    /^(node_modules|package(-lock)?\.json|[jt]sconfig\.json)$/.test(name)
  );
}

/**
 * `path` relative to `dir` with forward slashes, or undefined if it leads outside. Symbolic links are not
 * examined: whoever can put one in the folder can put code there too.
 */
export function pathInside(dir: string, path: string): string | undefined {
  const inside = relative(dir, resolve(dir, path));
  const parts = inside.split(sep);
  return inside === '' || parts[0] === '..' || isAbsolute(inside) ? undefined : parts.join('/');
}

/** Where a tool file's OpenAPI document may be: by its path from the folder, or else from that file. */
export function documentPaths(dir: string, toolFile: string, written: string): string[] {
  const path = written.replaceAll('\\', '/');
  return [path, posix.join(posix.dirname(toolFile), path)].flatMap((it) => pathInside(dir, it) ?? []);
}

/**
 * The one spelling of a workspace's `from`, which may lie outside `dir`. Undefined for `dir` and the folders
 * around it: their copy would show commands the policy, and often .env and the data folder too.
 */
export function workspaceSource(dir: string, path: string): string | undefined {
  const folder = resolve(dir, path);
  if (folder === resolve(dir) || pathInside(folder, resolve(dir)) !== undefined) return undefined;
  return pathInside(dir, path) ?? (isAbsolute(path) ? folder : relative(dir, folder).split(sep).join('/'));
}

/** The one spelling of a path inside a workspace, or undefined if it leads outside. */
export function workspacePath(path: string): string | undefined {
  const normal = posix.normalize(path);
  return /^\/|^\.\.(\/|$)/.test(normal) || path.includes('\0') ? undefined : normal.replace(/\/$/, '');
}

/** What is at `path`, with links followed. */
export function kindAt(path: string): 'file' | 'folder' | undefined {
  try {
    return statSync(path).isDirectory() ? 'folder' : 'file';
  } catch {
    return undefined;
  }
}

export function errorCode(error: unknown): string {
  return codeOf(error) || 'unknown error';
}
