// How long a search takes among many runs, over HTTP. docs/reference/performance.md gives the method.
import { join } from 'node:path';
import { parseArgs } from 'node:util';
import { startBelay } from './speed/belay.mjs';
import { percentile } from './speed/driver.mjs';
import { ROOT, startNode, untilQuiet, using } from './speed/processes.mjs';
import { copyOfStore } from './speed/stores.mjs';

const { values: options } = parseArgs({ options: { smoke: { type: 'boolean', default: false } } });
const [RUNS, TRIES] = options.smoke ? [3000, 3] : [100_000, 21];
const REQUIRED_MS = 100;
const RUNS_OF_A_MEMBER = 10;
const TOPICS = ['birthday', 'delivery', 'loyalty', 'refund', 'welcome'];
const PATIENCE_S = 600;

/** Each search, and how many runs it must find. The first is also the server's first, with nothing in its cache. */
const SEARCHES = [
  ['One member', { q: 'M-103' }, RUNS_OF_A_MEMBER],
  ['One order', { q: 'ORD-2999' }, 1],
  ['A word in no run', { q: 'nowhere' }, 0],
  ['A word in a fifth of the runs', { q: 'refund' }, RUNS / TOPICS.length],
  ['A word in every run', { q: 'coupon' }, RUNS],
  ['Four words in every run', { q: 'please send a coupon' }, RUNS],
  [
    'A word in every run, with filters',
    {
      q: 'coupon',
      definition: 'plain',
      version: 1,
      status: 'completed',
      tool: 'save_note',
      since: '2020-01-01',
    },
    RUNS,
  ],
  ['The runs behind a cost', { counted: 'cost', since: '2020-01-01' }, RUNS],
  ['No search, with its total', {}, RUNS],
];

const world = await startNode([join(import.meta.dirname, 'speed', 'world.mjs')]);

/** The original stands for copy 0. */
function vary(text, number) {
  return text
    .replaceAll('M-0', `M-${number % (RUNS / RUNS_OF_A_MEMBER)}`)
    .replaceAll('ORD-0', `ORD-${number}`)
    .replaceAll(TOPICS[0], TOPICS[number % TOPICS.length]);
}

async function fill(belay) {
  const { addCopies } = await import('./speed/fill.mjs');
  const startedAt = performance.now();
  const original = await belay.send('/api/agent-runs?wait=1m', {
    definition: 'plain',
    // The first line tells the model how many calls to make.
    intent: `M-0 1\nPlease send this member a ${TOPICS[0]} coupon for their last order, if they may have one.`,
    input: { memberId: 'M-0', order: 'ORD-0' },
    metadata: { channel: 'email' },
  });
  await belay.stop();
  await addCopies(belay.dataFolder, original, 1, RUNS, vary);
  const filled = await startBelay(world, { folder: belay.folder });
  await untilQuiet(filled, PATIENCE_S).finally(() => filled.stop());
  console.error(`That took ${Math.round((performance.now() - startedAt) / 1000)} s`);
}

async function time(belay, query, expected) {
  const startedAt = performance.now();
  const { total } = await belay.get(`/api/agent-runs?${new URLSearchParams(query).toString()}`);
  if (total !== expected) throw new Error(`${JSON.stringify(query)} found ${total} runs, not ${expected}.`);
  return performance.now() - startedAt;
}

async function measure(belay) {
  await untilQuiet(belay, PATIENCE_S);
  let slowest = 0;
  for (const [name, query, expected] of SEARCHES) {
    const times = [];
    while (times.length < TRIES) times.push(await time(belay, query, expected));
    const [median, worst] = [percentile(times, 0.5), Math.max(...times)];
    console.log(`${name}: ${median.toFixed(1)} ms, at worst ${worst.toFixed(1)} (${expected} found)`);
    slowest = Math.max(slowest, median);
  }
  console.log(`The slowest median among ${RUNS} runs: ${slowest.toFixed(1)} ms, at most ${REQUIRED_MS}`);
  return slowest <= REQUIRED_MS;
}

try {
  const folder = await copyOfStore({ world, stores: join(ROOT, '.cache') }, `search-${RUNS}`, fill);
  if (!(await using(await startBelay(world, { folder }), measure)) && !options.smoke) process.exitCode = 1;
} finally {
  await world.stop();
}
process.exit();
