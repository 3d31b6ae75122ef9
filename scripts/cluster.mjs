// Runs NATS and the five services on this machine, each in its own process, until Ctrl-C or until one of them dies.
import { spawn } from 'node:child_process';
import { readFileSync, statSync } from 'node:fs';
import { resolve } from 'node:path';
import { createInterface } from 'node:readline';
import { parse } from 'dotenv';
import { findNatsServer } from './nats-server.mjs';

const BELAY = resolve(import.meta.dirname, '..', process.env.BELAY_BUILD_DIR || 'dist', 'belay.js');
const WORKERS = ['planner', 'guard', 'tool-executor'];
/** Workers hand their last results to the ledger, and all of them need NATS for that. */
const STOP_ORDER = [['gateway', ...WORKERS], ['ledger'], ['nats']];
/** A service drains until its writes end, which by default takes at most 30 seconds. */
const STOP_TIMEOUT_MS = 120_000;
const PREFIX_WIDTH = Math.max(...WORKERS.map((name) => name.length));

const running = new Map();
let stopping = false;

function say(name, line) {
  process.stdout.write(`${name.padEnd(PREFIX_WIDTH)} | ${line}\n`);
}

/** Resolves with the match once the process prints a line that matches `ready`; never, if it ends first. */
function start(name, [program, ...args], ready, env = {}) {
  if (stopping) return new Promise(() => {});
  // In a group of its own, or Ctrl-C would reach all at once, and NATS would go first.
  const child = spawn(program, args, {
    env: { ...process.env, ...env },
    stdio: ['ignore', 'pipe', 'pipe'],
    detached: process.platform !== 'win32',
  });
  const ended = new Promise((done) => {
    child.once('error', (error) => done(error.message));
    child.once('exit', (code, signal) => done(signal ?? `exit code ${code}`));
  });
  running.set(name, { child, ended });
  if (child.pid !== undefined) say('cluster', `Started ${name} as process ${child.pid}.`);
  void ended.then((how) => stop(`Stopping, because ${name} ended (${how}).`, 1));
  return new Promise((done) => {
    for (const input of [child.stdout, child.stderr]) {
      createInterface({ input }).on('line', (line) => {
        say(name, line);
        const match = ready.exec(line);
        if (match) done(match);
      });
    }
  });
}

async function end({ child, ended }) {
  const timer = setTimeout(() => child.kill('SIGKILL'), STOP_TIMEOUT_MS);
  child.kill('SIGTERM');
  await ended;
  clearTimeout(timer);
}

/** Only the first call counts: under npm, one Ctrl-C arrives twice. */
async function stop(reason, exitCode) {
  if (stopping) return;
  stopping = true;
  process.exitCode = exitCode;
  say('cluster', reason);
  for (const names of STOP_ORDER) {
    await Promise.all(names.filter((name) => running.has(name)).map((name) => end(running.get(name))));
  }
  say('cluster', 'Stopped.');
}

/** The services read `.env` for themselves. This is for the two settings that NATS takes from it. */
function readSettings() {
  const fromFile = statSync('.env', { throwIfNoEntry: false })?.isFile() ? parse(readFileSync('.env')) : {};
  const { BELAY_DATA, BELAY_CLUSTER_NATS_PORT } = { ...fromFile, ...process.env };
  const port = BELAY_CLUSTER_NATS_PORT || '4222';
  if (!/^\d+$/.test(port) || Number(port) > 65_535) {
    throw new Error('BELAY_CLUSTER_NATS_PORT is not valid: expected a whole number from 0 to 65535.');
  }
  // To nats-server, any free port is -1.
  return { storage: resolve(BELAY_DATA || '.belay', 'nats'), port: String(Number(port) || -1) };
}

async function main() {
  const { storage, port } = readSettings();
  const nats = [await findNatsServer(), '-js', '-sd', storage, '-a', '127.0.0.1', '-p', port];
  const [, address] = await start('nats', nats, /client connections on (127\.0\.0\.1:\d+)/);
  const natsUrl = `nats://${address}`;
  const serve = (name, env) =>
    start(name, [process.execPath, BELAY, 'serve', name], /^Belay is (?:ready|listening on (\S+))/, {
      BELAY_NATS_URL: natsUrl,
      ...env,
    });
  const [[, url]] = await Promise.all([
    serve('gateway', {}),
    // The port is the gateway's alone. An empty variable counts as unset, and hides the one in `.env`.
    ...['ledger', ...WORKERS].map((name) => serve(name, { BELAY_PORT: '' })),
  ]);
  if (!stopping) say('cluster', `Ready: HTTP on ${url}, NATS on ${natsUrl}. Ctrl-C stops everything.`);
}

for (const signal of ['SIGINT', 'SIGTERM', 'SIGHUP']) process.on(signal, () => void stop('Stopping.', 0));
process.stdout.on('error', () => void stop('Stopping, because the output was closed.', 0));
process.on('exit', () => {
  for (const { child } of running.values()) child.kill('SIGKILL');
});

main().catch((error) => stop(error.message, 1));
