// Finds a program that tests or scripts need, or installs it into .cache/ without root.
import { execFile } from 'node:child_process';
import { accessSync, constants, statSync } from 'node:fs';
import { chmod, mkdir, mkdtemp, readdir, rename, rm } from 'node:fs/promises';
import { delimiter, join, resolve } from 'node:path';
import { fileURLToPath } from 'node:url';
import { promisify } from 'node:util';

export const STEP_TIMEOUT_MS = 180_000;
const CACHE = fileURLToPath(new URL('../.cache/', import.meta.url));

export function run(command, args, cwd, options = {}) {
  return promisify(execFile)(command, args, { cwd, timeout: STEP_TIMEOUT_MS, ...options });
}

export function isProgram(path) {
  try {
    accessSync(path, constants.X_OK);
    return statSync(path).isFile();
  } catch {
    return false;
  }
}

export async function unpackDebianPackage(debianPackage, file, folder) {
  // With lists and a cache of its own, apt-get needs neither root nor the system's lock.
  const own = [`-oDir::State::Lists=${join(folder, 'lists')}`, `-oDir::Cache=${join(folder, 'cache')}`];
  await mkdir(join(folder, 'lists', 'partial'), { recursive: true });
  await mkdir(join(folder, 'cache', 'archives', 'partial'), { recursive: true });
  // One broken source fails the update although the others were read, so the download decides.
  await run('apt-get', [...own, 'update'], folder).catch(() => undefined);
  await run('apt-get', [...own, 'download', debianPackage], folder);
  const archive = (await readdir(folder)).find((name) => name.endsWith('.deb'));
  if (!archive) throw new Error('apt-get downloaded no package');
  await run('dpkg', ['-x', archive, 'root'], folder);
  const program = ['sbin', 'bin'].map((bin) => join(folder, 'root', 'usr', bin, file)).find(isProgram);
  if (!program) throw new Error(`the package holds no ${file}`);
  return program;
}

export function findProgram(file) {
  const folders = [...(process.env.PATH ?? '').split(delimiter).filter(Boolean), '/usr/sbin', CACHE];
  return folders.map((folder) => resolve(folder, file)).find(isProgram);
}

/** Works in a folder of its own and ends with an atomic rename, so that two installs can race. */
async function install(unpack, target) {
  await mkdir(CACHE, { recursive: true });
  const folder = await mkdtemp(join(CACHE, 'install-'));
  try {
    const program = await unpack(folder);
    await chmod(program, 0o755);
    await run(program, ['--version'], folder);
    if (!isProgram(target)) await rename(program, target);
  } finally {
    await rm(folder, { recursive: true, force: true });
  }
}

/**
 * The absolute path of `file`. `sources` are tried in order: each unpacks it into a folder, and gives its path.
 * @param {string} file
 * @param {Record<string, (folder: string) => Promise<string>>} sources
 * @param {string} advice What to do if all of them fail.
 * @returns {Promise<string>}
 */
export async function findOrInstall(file, sources, advice) {
  const found = findProgram(file);
  if (found) return found;

  const target = join(CACHE, file);
  const failures = [];
  for (const [source, unpack] of Object.entries(sources)) {
    try {
      await install(unpack, target);
      return target;
    } catch (error) {
      failures.push(`${source}: ${error.message.trim().split('\n').at(-1)}`);
    }
  }
  throw new Error(`Could not install ${file} (${failures.join('; ')}); ${advice}.`);
}
