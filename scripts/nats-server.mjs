// Finds nats-server, or installs it into .cache/ without root. Run directly, it prints the path.
//   debian    Debian's package, the oldest server that is tested, whatever is on PATH
//   current   the release below, likewise
import { createHash } from 'node:crypto';
import { realpathSync } from 'node:fs';
import { writeFile } from 'node:fs/promises';
import { join, resolve } from 'node:path';
import { fileURLToPath } from 'node:url';
import { findOrInstall, isProgram, run, STEP_TIMEOUT_MS, unpackDebianPackage } from './programs.mjs';

export const RELEASE = 'v2.15.3';
const RELEASE_URL = `https://github.com/nats-io/nats-server/releases/download/${RELEASE}`;
const PROGRAM = process.platform === 'win32' ? 'nats-server.exe' : 'nats-server';
const BUILD_TIMEOUT_MS = 900_000;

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

async function buildRelease(folder) {
  const env = { ...process.env, GOBIN: folder, CGO_ENABLED: '0' };
  const args = ['install', `github.com/nats-io/nats-server/v2@${RELEASE}`];
  await run('go', args, folder, { env, timeout: BUILD_TIMEOUT_MS });
  return join(folder, PROGRAM);
}

const apt = (folder) => unpackDebianPackage('nats-server', PROGRAM, folder);

function findTestedServer(which) {
  if (which === 'debian') return findOrInstall(`debian-${PROGRAM}`, { apt }, 'this needs Debian');
  if (which !== 'current') throw new Error(`Choose debian or current, not ${which}.`);
  const sources = { Go: buildRelease, GitHub: unpackRelease };
  return findOrInstall(`${RELEASE}-${PROGRAM}`, sources, 'this needs Go or a way to GitHub');
}

/** @returns {Promise<string>} The absolute path of a nats-server. */
export async function findNatsServer() {
  const chosen = process.env.BELAY_TEST_NATS_SERVER;
  if (chosen) {
    if (isProgram(chosen)) return resolve(chosen);
    throw new Error(`BELAY_TEST_NATS_SERVER names ${chosen}, which is not a program.`);
  }
  return findOrInstall(
    PROGRAM,
    { apt, GitHub: unpackRelease },
    'put it on PATH or set BELAY_TEST_NATS_SERVER',
  );
}

if (process.argv[1] && isEntryPoint(process.argv[1])) {
  try {
    const which = process.argv[2];
    console.log(await (which ? findTestedServer(which) : findNatsServer()));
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
