// Restate asks GitHub for its latest version when it starts, so it is only ever run where there is no network.
import { spawn, spawnSync } from 'node:child_process';
import { once } from 'node:events';
import { networkInterfaces } from 'node:os';

/** An ordinary user stays who they are, since PostgreSQL does not run as root. */
const AS_USER = process.getuid?.() === 0 ? [] : ['--map-current-user', '--keep-caps'];
const UNSHARE = ['--net', ...AS_USER, 'sh', '-c', 'ip link set lo up && exec "$@"', 'sh'];

export function hasOnlyLoopback() {
  return Object.values(networkInterfaces()).every((addresses) => addresses.every(({ internal }) => internal));
}

/** Runs this program again in a network namespace of its own, and gives its exit code. */
export async function rerunOnLoopback() {
  const { status, error, stderr } = spawnSync('unshare', [...UNSHARE, 'true'], { encoding: 'utf8' });
  if (status !== 0) {
    console.error(
      `Restate must run with loopback only, and unshare failed: ${error?.message ?? stderr.trim()}`,
    );
    console.error('Run this in a container with no network, or choose other measures with --only.');
    return 2;
  }
  const args = [...UNSHARE, process.execPath, ...process.execArgv, ...process.argv.slice(1)];
  const child = spawn('unshare', args, { stdio: 'inherit' });
  process.once('exit', () => child.kill());
  const [code] = await once(child, 'exit');
  return code ?? 1;
}
