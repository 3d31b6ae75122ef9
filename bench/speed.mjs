// Belay and its peers on the standard run. docs/performance.md gives the method.
import { writeFileSync } from 'node:fs';
import { availableParallelism, cpus } from 'node:os';
import { join, resolve } from 'node:path';
import { parseArgs } from 'node:util';
import { fillStore } from './speed/measures.mjs';
import { takePass } from './speed/pass.mjs';
import { installPeers } from './speed/peers.mjs';
import { startNode } from './speed/processes.mjs';

const { values: options } = parseArgs({
  options: {
    seconds: { type: 'string', default: '12' },
    passes: { type: 'string', default: '1' },
    /** Leaves out the two measures that take minutes: the full store and the slow model. */
    quick: { type: 'boolean', default: false },
    /** Keeps the full store in this folder, or uses the one that is there. */
    store: { type: 'string' },
    json: { type: 'string' },
  },
});
const [seconds, count] = ['seconds', 'passes'].map((name) => {
  if (/^[1-9]\d{0,3}$/.test(options[name])) return Number(options[name]);
  console.error(`--${name} must be a whole number from 1 to 9999.`);
  return process.exit(2);
});

const rounded = (value) =>
  JSON.parse(JSON.stringify(value, (_key, it) => (typeof it === 'number' ? Number(it.toPrecision(3)) : it)));

installPeers();
const machine = { cpu: cpus()[0]?.model, cores: availableParallelism(), node: process.version };
console.log(machine);
const world = await startNode([join(import.meta.dirname, 'speed', 'world.mjs')]);
if (!options.quick) console.error('Filling a store');
const filled = options.quick
  ? undefined
  : await fillStore(world, {
      ended: 100_000,
      waiting: 10_000,
      folder: options.store && resolve(options.store),
    });

const passes = [];
try {
  while (passes.length < count) {
    const { engines, figures } = await takePass(world, seconds, { filled, first: passes.length === 0 });
    passes.push({ engines, figures });
    console.table(rounded(engines));
    console.table(rounded(figures));
    if (options.json) writeFileSync(options.json, `${JSON.stringify({ machine, passes }, null, 2)}\n`);
  }
} finally {
  if (options.store === undefined) filled?.remove();
  await world.stop();
}
process.exit();
