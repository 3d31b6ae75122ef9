import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { mkdirSync, mkdtempSync, readdirSync, readFileSync, statSync } from 'node:fs';
import { createServer } from 'node:net';
import { join, resolve } from 'node:path';
import { createInterface } from 'node:readline';
import { setTimeout as sleep } from 'node:timers/promises';

export const ROOT = resolve(import.meta.dirname, '../..');

const running = new Set();
process.once('exit', () => running.forEach((child) => child.kill('SIGKILL')));
process.once('SIGINT', () => process.exit(130));
process.once('SIGTERM', () => process.exit(143));

/** Inside the checkout, since the system's temporary folder may be in memory, where a sync costs nothing. */
export function scratchFolder() {
  mkdirSync(join(ROOT, '.cache'), { recursive: true });
  return mkdtempSync(join(ROOT, '.cache', 'bench-'));
}

export function launch(program, args, options = {}) {
  const child = spawn(program, args, { stdio: ['ignore', 'pipe', 'inherit'], ...options });
  const exited = once(child, 'exit').then(() => running.delete(child));
  running.add(child);
  return { child, exited, stop: (signal = 'SIGTERM') => (child.kill(signal), exited) };
}

/** Starts a Node program that prints one line of JSON when it is ready. */
export async function startNode(args, options) {
  const started = launch(process.execPath, args, options);
  const died = started.exited.then(() =>
    Promise.reject(new Error(`${args.join(' ')} exited before it was ready.`)),
  );
  const [line] = await Promise.race([once(createInterface(started.child.stdout), 'line'), died]);
  died.catch(() => {});
  return { ...started, ...JSON.parse(line) };
}

/** Stops the subject and removes its folder once `use` has ended. */
export async function using(subject, use) {
  try {
    return await use(subject);
  } finally {
    await subject.stop();
    subject.remove();
  }
}

/** Linux only, as is `cpuMs`. Elsewhere, and for a process that has ended, they give NaN. */
export function peakMib(pids) {
  return sumOver(pids, 'status', (text) => Number(/VmHWM:\s*(\d+)/.exec(text)?.[1]) / 1024);
}

export function cpuMs(pids) {
  return sumOver(pids, 'stat', (text) => {
    const fields = text.split(') ').at(-1).split(' ');
    return (Number(fields[11]) + Number(fields[12])) * 10;
  });
}

function sumOver(pids, file, measure) {
  try {
    return pids.reduce((sum, pid) => sum + measure(readFileSync(`/proc/${pid}/${file}`, 'utf8')), 0);
  } catch {
    return Number.NaN;
  }
}

export function bytesIn(folder) {
  const files = readdirSync(folder, { recursive: true, withFileTypes: true }).filter((entry) =>
    entry.isFile(),
  );
  return files.reduce((sum, { parentPath, name }) => sum + statSync(join(parentPath, name)).size, 0);
}

/** For servers that cannot be told to pick a port themselves. */
export async function freePort() {
  const server = createServer().listen(0, '127.0.0.1');
  await once(server, 'listening');
  const { port } = server.address();
  await new Promise((done) => server.close(done));
  return port;
}

/** Longer than the pause between two seals. */
const QUIET_SECONDS = 6;

/** Waits until the processes use under a tenth of a core. */
export async function untilQuiet({ pids }, mostSeconds) {
  for (let second = 0; second < mostSeconds; second += QUIET_SECONDS) {
    const before = cpuMs(pids);
    await sleep(QUIET_SECONDS * 1000);
    if (cpuMs(pids) - before < QUIET_SECONDS * 100) return;
  }
  throw new Error(`Belay was still busy after ${mostSeconds} seconds.`);
}
