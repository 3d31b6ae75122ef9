// The files that a sandbox sees, as bubblewrap's options. Nothing is there unless it is named here.
import { lstatSync, readlinkSync, realpathSync } from 'node:fs';
import { join } from 'node:path';

const WORKSPACE = '/workspace';
export const SCRATCH = '/tmp';
/** The running Node is shown alone, since the folder that it is in may be someone's home. */
const NODE_FOLDER = '/opt/node/bin';
export const SEARCH_PATH = `${NODE_FOLDER}:/usr/local/bin:/usr/bin:/bin`;
export const SCRATCH_BYTES = 256 * 2 ** 20;

const PROGRAMS = ['bin', 'sbin', 'lib', 'lib32', 'lib64', 'libexec', 'include', 'share'];
/** Not the whole of /usr: applications and their secrets are often put in /usr/src or /usr/local/etc. */
const SYSTEM = ['/usr', '/usr/local', '/'].flatMap((root) => PROGRAMS.map((name) => join(root, name)));
const SETTINGS = [
  'alternatives',
  'ld.so.cache',
  'hosts',
  'nsswitch.conf',
  'resolv.conf',
  'ssl/certs',
  'ssl/openssl.cnf',
  'pki/tls/certs',
  'pki/ca-trust',
].map((name) => join('/etc', name));

function realPathOf(path: string): string[] {
  try {
    return [realpathSync(path)];
  } catch {
    return [];
  }
}

/** Leaves out each path that is inside another. */
export function outermost(paths: readonly string[]): string[] {
  if (paths.includes('.')) return ['.'];
  return [...new Set(paths)].filter((path) => !paths.some((other) => path.startsWith(`${other}/`)));
}

function systemFolder(path: string): string[] {
  const found = lstatSync(path, { throwIfNoEntry: false });
  if (found === undefined) return [];
  return found.isSymbolicLink() ? ['--symlink', readlinkSync(path), path] : ['--ro-bind', path, path];
}

/** `hidden` are folders to cover up, should they lie among the system's. */
export function systemView(hidden: readonly string[]): string[] {
  const exposed = hidden.flatMap(realPathOf).filter((path) => SYSTEM.some((it) => path.startsWith(`${it}/`)));
  return [
    SYSTEM.flatMap(systemFolder),
    SETTINGS.flatMap((path) => ['--ro-bind-try', path, path]),
    outermost(exposed).flatMap((path) => ['--tmpfs', path, '--remount-ro', path]),
    ['--ro-bind', process.execPath, join(NODE_FOLDER, 'node')],
    // Under an executor that runs as root, the kernel's settings in /proc would otherwise be writable.
    ['--proc', '/proc', '--remount-ro', '/proc', '--dev', '/dev'],
    [SCRATCH, '/dev/shm'].flatMap((path) => ['--size', String(SCRATCH_BYTES), '--tmpfs', path]),
    ['--remount-ro', '/dev'],
  ].flat();
}

/**
 * No path in `writable` may be inside another. Each is then a mount point in a read-only parent, so no command
 * can rename it, put a link in its place, or make a hard link across its edge.
 */
export function workspaceView(folder: string, writable: readonly string[]): string[] {
  return [
    ['--ro-bind', folder, WORKSPACE],
    writable.flatMap((path) => ['--bind', join(folder, path), join(WORKSPACE, path)]),
    ['--chdir', WORKSPACE],
  ].flat();
}
