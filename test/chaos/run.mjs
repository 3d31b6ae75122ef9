// `npm run chaos`: gives the trial a small disk or a network, and a process group of its own, and ends that group whatever happens.
import { spawn, spawnSync } from 'node:child_process';
import { randomInt } from 'node:crypto';
import { once } from 'node:events';
import { chmodSync, mkdirSync, mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { Command, InvalidArgumentError } from 'commander';
import { createJiti } from 'jiti';

const LEAST_RUNS_FOR_A_KILL = 10;
const NETWORK_NEEDS = 'Linux, root or user namespaces, util-linux, procps, iproute2 and PostgreSQL';
const MIB = 1024 * 1024;
// Not `--import jiti/register`: under its hooks, Node 24 cannot load better-sqlite3's binary.
const JITI = join(import.meta.dirname, '../../node_modules/.bin/jiti');
const MOUNT_THEN_RUN = 'mount -t tmpfs -o "size=$1" tmpfs "$2" && shift 2 && exec "$@"';

function atLeast(least) {
  return (text) => {
    if (/^\d{1,9}$/.test(text) && Number(text) >= least) return Number(text);
    throw new InvalidArgumentError(`Expected a whole number from ${least} to 999999999.`);
  };
}

/** What to put before a command so that it alone sees a tmpfs on `folder`, or why that cannot be done here. */
function smallDisk(folder, bytes) {
  mkdirSync(folder);
  const args = ['--map-root-user', '--mount', 'sh', '-c', MOUNT_THEN_RUN, 'sh', String(bytes), folder];
  const { status, error, stderr } = spawnSync('unshare', [...args, 'true'], { encoding: 'utf8' });
  if (status === 0) return { prefix: ['unshare', ...args], disk: { folder, bytes } };
  return { prefix: [], disk: { folder, unfillable: error?.message ?? stderr.trim() } };
}

/**
 * What to put before a command so that it has a network of its own, with no way to the machine's. Its processes are its
 * own too, so the kernel ends them all with it, and their networks with them. A user who is not root stays so, as
 * PostgreSQL demands.
 */
async function ownNetwork() {
  const asUser = process.getuid?.() === 0 ? [] : ['--map-current-user', '--keep-caps'];
  const args = [...asUser, '--net', '--ipc', '--pid', '--mount-proc', '--kill-child'];
  const { findProgram } = await createJiti(import.meta.url).import('../support/postgres.ts');
  const needs = `error: --network needs ${NETWORK_NEEDS}.`;
  const missing = ['unshare', 'nsenter', 'ip', 'ps', 'postgres'].filter((name) => !findProgram(name));
  if (missing.length > 0) command.error(`${needs} Not found: ${missing.join(', ')}.`);
  const veth = [findProgram('ip'), 'link', 'add', 'type', 'veth'];
  const { status, stderr } = spawnSync('unshare', [...args, ...veth], { encoding: 'utf8' });
  if (status !== 0) command.error(`${needs} Here: ${stderr.trim()}`);
  return ['unshare', ...args];
}

function killGroup({ pid }) {
  try {
    process.kill(-pid, 'SIGKILL');
  } catch (error) {
    if (error.code !== 'ESRCH') throw error;
  }
}

async function supervise({ runs, kills, seed, network }, scratch) {
  const { prefix, disk } = network
    ? { prefix: isolation }
    : smallDisk(join(scratch, 'disk'), 128 * MIB + runs * 48 * 1024);
  const trial = [process.execPath, JITI, join(import.meta.dirname, 'trial.ts')];
  const [program, ...args] = [...prefix, ...trial, JSON.stringify({ runs, kills, seed, disk, network })];
  const minutes = Math.ceil((network ? 10 : 5) + runs / 1000 + kills / 10);
  console.log(`Seed ${seed}: ${runs} runs and at least ${kills} kills, within ${minutes} minutes`);

  const child = spawn(program, args, {
    cwd: import.meta.dirname,
    detached: true,
    stdio: ['ignore', 'inherit', 'inherit'],
    env: { ...process.env, TMPDIR: scratch },
  });
  const cutShort = (why) => {
    console.log(why);
    killGroup(child);
  };
  const deadline = setTimeout(cutShort, minutes * 60_000, `The deadline of ${minutes} minutes has passed.`);
  for (const signal of ['SIGINT', 'SIGTERM', 'SIGHUP']) process.on(signal, () => cutShort('Interrupted.'));
  const [code] = await once(child, 'exit');
  clearTimeout(deadline);
  killGroup(child);
  return code === 0;
}

const command = new Command('npm run chaos --')
  .option('--runs <count>', 'runs to submit', atLeast(100), 10_000)
  .option(
    '--kills <count>',
    'the least number of processes to kill (default: 100, or with --network 1 in 1,000 runs)',
    atLeast(0),
  )
  .option(
    '--network',
    `three NATS nodes and PostgreSQL with a standby, each cut off in turn; needs ${NETWORK_NEEDS}`,
  )
  .option('--seed <number>', 'picks the load and the faults (default: any)', atLeast(0))
  .parse();
const {
  runs,
  network,
  kills = network ? Math.ceil(runs / 1000) : 100,
  seed = randomInt(1e9),
} = command.opts();
if (runs < kills * LEAST_RUNS_FOR_A_KILL)
  command.error(`error: ${kills} kills need --runs ${kills * LEAST_RUNS_FOR_A_KILL} or more, to meet work.`);

const isolation = network && (await ownNetwork());

const scratch = mkdtempSync(join(tmpdir(), 'belay-chaos-'));
// Under root, PostgreSQL runs as another user, who must reach its folders.
chmodSync(scratch, 0o711);
try {
  if (!(await supervise({ runs, kills, seed, network }, scratch))) {
    console.log(
      `Seed ${seed} failed: npm run chaos --${network ? ' --network' : ''} --runs ${runs} --kills ${kills} --seed ${seed}`,
    );
    process.exitCode = 1;
  }
} finally {
  rmSync(scratch, { recursive: true, force: true, maxRetries: 5 });
}
