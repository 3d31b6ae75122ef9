// Finds nats-server, or installs it into .cache/ without root. Run directly, it prints the path.
import { execFile } from 'node:child_process';
import { createHash } from 'node:crypto';
import { accessSync, constants, realpathSync, statSync } from 'node:fs';
import { chmod, mkdir, mkdtemp, readdir, rename, rm, writeFile } from 'node:fs/promises';
import { delimiter, join, resolve } from 'node:path';
import { fileURLToPath } from 'node:url';
import { promisify } from 'node:util';

const RELEASE = 'v2.10.22';
const RELEASE_URL = `https://github.com/nats-io/nats-server/releases/download/${RELEASE}`;
const STEP_TIMEOUT_MS = 180_000;
const PROGRAM = process.platform === 'win32' ? 'nats-server.exe' : 'nats-server';
const CACHE = fileURLToPath(new URL('../.cache/', import.meta.url));

function run(command, args, cwd) {
  return promisify(execFile)(command, args, { cwd, timeout: STEP_TIMEOUT_MS });
}

function isProgram(path) {
  try {
    accessSync(path, constants.X_OK);
    return statSync(path).isFile();
  } catch {
    return false;
  }
}

async function unpackDebianPackage(folder) {
  // With lists and a cache of its own, apt-get needs neither root nor the system's lock.
  const own = [`-oDir::State::Lists=${join(folder, 'lists')}`, `-oDir::Cache=${join(folder, 'cache')}`];
  await mkdir(join(folder, 'lists', 'partial'), { recursive: true });
  await mkdir(join(folder, 'cache', 'archives', 'partial'), { recursive: true });
  // One broken source fails the update although the others were read, so the download decides.
  await run('apt-get', [...own, 'update'], folder).catch(() => undefined);
  await run('apt-get', [...own, 'download', 'nats-server'], folder);
  const archive = (await readdir(folder)).find((name) => name.endsWith('.deb'));
  if (!archive) throw new Error('apt-get downloaded no package');
  await run('dpkg', ['-x', archive, 'root'], folder);
  const program = ['sbin', 'bin'].map((bin) => join(folder, 'root', 'usr', bin, PROGRAM)).find(isProgram);
  if (!program) throw new Error('the package holds no nats-server');
  return program;
}

async function download(name) {
  const response = await fetch(`${RELEASE_URL}/${name}`, { signal: AbortSignal.timeout(STEP_TIMEOUT_MS) });
  if (!response.ok) throw new Error(`${name} gave HTTP ${response.status}`);
  return Buffer.from(await response.arrayBuffer());
}

async function unpackRelease(folder) {
  const system = process.platform === 'win32' ? 'windows' : process.platform;
  const processor = { x64: 'amd64', ia32: '386', arm: 'arm7' }[process.arch] ?? process.arch;
  const name = `nats-server-${RELEASE}-${system}-${processor}`;
  const archive = `${name}.${system === 'windows' ? 'zip' : 'tar.gz'}`;
  const [bytes, sums] = await Promise.all([download(archive), download('SHA256SUMS')]);
  if (!sums.toString().includes(createHash('sha256').update(bytes).digest('hex'))) {
    throw new Error(`${archive} does not match its published checksum`);
  }
  await writeFile(join(folder, archive), bytes);
  await run('tar', ['-xf', archive], folder);
  return join(folder, name, PROGRAM);
}

/** Works in a folder of its own and ends with an atomic rename, so that two installs can race. */
async function install(unpack, target) {
  await mkdir(CACHE, { recursive: true });
  const folder = await mkdtemp(join(CACHE, 'nats-install-'));
  try {
    const program = await unpack(folder);
    await chmod(program, 0o755);
    await run(program, ['--version'], folder);
    if (!isProgram(target)) await rename(program, target);
  } finally {
    await rm(folder, { recursive: true, force: true });
  }
}

/** @returns {Promise<string>} The absolute path of a nats-server. */
export async function findNatsServer() {
  const chosen = process.env.BELAY_TEST_NATS_SERVER;
  if (chosen) {
    if (isProgram(chosen)) return resolve(chosen);
    throw new Error(`BELAY_TEST_NATS_SERVER names ${chosen}, which is not a program.`);
  }
  const folders = [...(process.env.PATH ?? '').split(delimiter).filter(Boolean), '/usr/sbin', CACHE];
  const found = folders.map((folder) => resolve(folder, PROGRAM)).find(isProgram);
  if (found) return found;

  const target = join(CACHE, PROGRAM);
  const failures = [];
  for (const [source, unpack] of Object.entries({ apt: unpackDebianPackage, GitHub: unpackRelease })) {
    try {
      await install(unpack, target);
      return target;
    } catch (error) {
      failures.push(`${source}: ${error.message.trim().split('\n').at(-1)}`);
    }
  }
  throw new Error(
    `Could not install nats-server (${failures.join('; ')}); put it on PATH or set BELAY_TEST_NATS_SERVER.`,
  );
}

if (process.argv[1] && isEntryPoint(process.argv[1])) {
  try {
    console.log(await findNatsServer());
  } catch (error) {
    console.error(error.message);
    process.exitCode = 1;
  }
}

function isEntryPoint(path) {
  try {
    return realpathSync(path) === fileURLToPath(import.meta.url);
  } catch {
    return false;
  }
}
