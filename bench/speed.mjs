// Belay against its peers, its own young store and its required figures. docs/reference/performance.md gives the method.
import { rmSync, writeFileSync } from 'node:fs';
import { availableParallelism, cpus } from 'node:os';
import { join, resolve } from 'node:path';
import { parseArgs } from 'node:util';
import { findNatsServer } from '../scripts/nats-server.mjs';
import { hasOnlyLoopback, rerunOnLoopback } from './speed/loopback.mjs';
import { MEASURES, REQUIRED } from './speed/measures.mjs';
import { installPeers } from './speed/peers.mjs';
import { scratchFolder, startNode } from './speed/processes.mjs';
import { printEngines, printRow, printSummary } from './speed/report.mjs';
import { FULL, SMOKE } from './speed/sizes.mjs';

const { values: options } = parseArgs({
  options: {
    /** Names of measures with commas between them, or `all`. */
    only: { type: 'string', default: Object.keys(REQUIRED).join() },
    passes: { type: 'string', default: '1' },
    seconds: { type: 'string' },
    smoke: { type: 'boolean', default: false },
    /** Keeps the aged stores in this folder, and uses those that are there. */
    store: { type: 'string' },
    json: { type: 'string' },
  },
});

function refuse(message) {
  console.error(message);
  process.exit(2);
}

function wholeNumber(name) {
  if (!/^[1-9]\d{0,3}$/.test(options[name])) refuse(`--${name} must be a whole number from 1 to 9999.`);
  return Number(options[name]);
}

const count = wholeNumber('passes');
const size = { ...(options.smoke ? SMOKE : FULL) };
if (options.seconds !== undefined) size.seconds = wholeNumber('seconds');
const names = options.only === 'all' ? Object.keys(MEASURES) : options.only.split(',');
for (const name of names.filter((it) => !Object.hasOwn(MEASURES, it)))
  refuse(`There is no measure "${name}". --only takes all, or some of ${Object.keys(MEASURES).join(', ')}.`);

const peers = names.flatMap((name) => MEASURES[name].peer ?? []);
if (peers.length > 0) installPeers();
if (peers.includes('restate') && !hasOnlyLoopback()) {
  // It may have to be downloaded, which cannot be done from there.
  await findNatsServer();
  process.exit(await rerunOnLoopback());
}

const machine = { cpu: cpus()[0]?.model, cores: availableParallelism(), node: process.version };
console.log(machine);
const world = await startNode([join(import.meta.dirname, 'speed', 'world.mjs')]);
const stores = options.store === undefined ? scratchFolder() : resolve(options.store);

async function takePass() {
  const [engines, rows] = [{}, []];
  for (const name of names) {
    console.error(`Measuring ${name}`);
    const taken = await MEASURES[name].take({ world, size, stores, engines });
    taken.forEach(printRow);
    rows.push(...taken);
  }
  printEngines(engines);
  return { engines, rows };
}

const passes = [];
try {
  while (passes.length < count) {
    passes.push(await takePass());
    if (options.json) writeFileSync(options.json, `${JSON.stringify({ machine, size, passes }, null, 2)}\n`);
  }
  printSummary(passes, { isSmoke: options.smoke });
} finally {
  if (options.store === undefined) rmSync(stores, { recursive: true, force: true });
  await world.stop();
}
process.exit();
