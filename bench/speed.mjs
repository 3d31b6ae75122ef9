// One pass of Belay and its peers on the standard run. docs/performance.md gives the method.
import { writeFileSync } from 'node:fs';
import { availableParallelism, cpus } from 'node:os';
import { join } from 'node:path';
import { parseArgs } from 'node:util';
import {
  measureBelay,
  measureFullStore,
  measurePeer,
  measureSlowModel,
  storedMib,
} from './speed/measures.mjs';
import { installPeers } from './speed/peers.mjs';
import { startNode } from './speed/processes.mjs';

const EVENTS_PER_RUN = 43;

const { values: options } = parseArgs({
  options: {
    seconds: { type: 'string', default: '10' },
    /** Leaves out the two measures that take minutes: the full store and the slow model. */
    quick: { type: 'boolean', default: false },
    json: { type: 'string' },
  },
});
const seconds = Number(options.seconds);

installPeers();
const world = await startNode([join(import.meta.dirname, 'speed', 'world.mjs')]);
const engines = {};
async function measure(name, taking) {
  console.error(`Measuring ${name}`);
  return (engines[name] = await taking());
}

const embedded = await measure('Belay', () => measureBelay({}, world, seconds));
const restate = await measure('Restate', () => measurePeer('restate', 'fetch', world, seconds));
const governed = await measure('Belay, rule and budget', () =>
  measureBelay({ definition: 'governed' }, world, seconds),
);
const cluster = await measure('Belay, five processes', () => measureBelay({ cluster: true }, world, seconds));
await measure('Restate, on undici', () => measurePeer('restate', 'undici', world, seconds));
await measure('LangGraph', () => measurePeer('langgraph', 'fetch', world, seconds));
await measure('LangGraph, on undici', () => measurePeer('langgraph', 'undici', world, seconds));
await measure('Bare loop, on undici', () => measurePeer('bare', 'undici', world, seconds));

const figures = {
  'Embedded throughput / Restate': embedded.runsPerSecond / restate.runsPerSecond,
  'Embedded p50 latency / Restate': embedded.p50Ms / restate.p50Ms,
  'Five processes throughput / Restate': cluster.runsPerSecond / restate.runsPerSecond,
  'Rule and budget / without': governed.runsPerSecond / embedded.runsPerSecond,
  'MiB for 200 steps': await storedMib(world),
  'MiB for 400 steps': await storedMib(world, 400),
  'Embedded peak MiB': embedded.peakMib,
};
if (!options.quick) {
  const full = await measure('Belay, full store', () =>
    measureFullStore(world, seconds, { ended: 100_000, waiting: 10_000 }),
  );
  const slow = await measureSlowModel(world, 2000);
  Object.assign(figures, {
    'Throughput lost on the full store, %': 100 * (1 - full.runsPerSecond / embedded.runsPerSecond),
    'Rebuild / live write rate': full.rebuildEventsPerSecond / (embedded.runsPerSecond * EVENTS_PER_RUN),
    'Slow model: ms added to a step, p50': slow.addedP50Ms,
    'Slow model: ms added to a step, p99': slow.addedP99Ms,
    'Slow model: peak MiB': slow.peakMib,
  });
}
await world.stop();

const machine = { cpu: cpus()[0]?.model, cores: availableParallelism(), node: process.version };
const rounded = (value) =>
  JSON.parse(JSON.stringify(value, (_key, it) => (typeof it === 'number' ? Number(it.toPrecision(3)) : it)));
console.log(machine);
console.table(rounded(engines), ['runsPerSecond', 'p50Ms', 'cpuMsPerRun', 'peakMib']);
console.table(rounded(figures));
if (options.json) writeFileSync(options.json, `${JSON.stringify({ machine, engines, figures }, null, 2)}\n`);
process.exit();
