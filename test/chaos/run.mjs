// `npm run chaos`: gives the trial a small disk and a process group of its own, and ends that group whatever happens.
import { spawn, spawnSync } from 'node:child_process';
import { randomInt } from 'node:crypto';
import { once } from 'node:events';
import { mkdirSync, mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { Command, InvalidArgumentError } from 'commander';

const LEAST_RUNS_FOR_A_KILL = 10;
const MIB = 1024 * 1024;
const MOUNT_THEN_RUN = 'mount -t tmpfs -o "size=$1" tmpfs "$2" && shift 2 && exec "$@"';

function atLeast(least) {
  return (text) => {
    if (/^\d{1,9}$/.test(text) && Number(text) >= least) return Number(text);
    throw new InvalidArgumentError(`Expected a whole number from ${least} to 999999999.`);
  };
}

/** What to put before a command so that it alone sees a tmpfs on `folder`, or why that cannot be done here. */
function smallDisk(folder, bytes) {
  const args = ['--map-root-user', '--mount', 'sh', '-c', MOUNT_THEN_RUN, 'sh', String(bytes), folder];
  const { status, error, stderr } = spawnSync('unshare', [...args, 'true'], { encoding: 'utf8' });
  if (status === 0) return { prefix: ['unshare', ...args], disk: { folder, bytes } };
  return { prefix: [], disk: { folder, unfillable: error?.message ?? stderr.trim() } };
}

function killGroup({ pid }) {
  try {
    process.kill(-pid, 'SIGKILL');
  } catch (error) {
    if (error.code !== 'ESRCH') throw error;
  }
}

async function supervise({ runs, kills, seed }, scratch) {
  const folder = join(scratch, 'disk');
  mkdirSync(folder);
  const { prefix, disk } = smallDisk(folder, 128 * MIB + runs * 48 * 1024);
  const trial = [process.execPath, '--import', 'jiti/register', join(import.meta.dirname, 'trial.ts')];
  const [program, ...args] = [...prefix, ...trial, JSON.stringify({ runs, kills, seed, disk })];
  const minutes = Math.ceil(5 + runs / 1000 + kills / 10);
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
  .option('--kills <count>', 'the least number of processes to kill', atLeast(0), 100)
  .option('--seed <number>', 'picks the load and the faults (default: any)', atLeast(0))
  .parse();
const { runs, kills, seed = randomInt(1e9) } = command.opts();
if (runs < kills * LEAST_RUNS_FOR_A_KILL)
  command.error(`error: ${kills} kills need --runs ${kills * LEAST_RUNS_FOR_A_KILL} or more, to meet work.`);

const scratch = mkdtempSync(join(tmpdir(), 'belay-chaos-'));
try {
  if (!(await supervise({ runs, kills, seed }, scratch))) {
    console.log(`Seed ${seed} failed: npm run chaos -- --runs ${runs} --kills ${kills} --seed ${seed}`);
    process.exitCode = 1;
  }
} finally {
  rmSync(scratch, { recursive: true, force: true, maxRetries: 5 });
}
