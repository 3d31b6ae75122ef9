// `npm run simulate`: bundles the services with the simulator, and runs seeds.
import { mkdirSync, mkdtempSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { pathToFileURL } from 'node:url';
import { Command, InvalidArgumentError, Option } from 'commander';
import { build } from 'rolldown';
import { library } from '../../rolldown.config.mjs';
import { plantBugs, PLANTED } from './planted.mjs';

const MOST_SEEDS_FOR_A_BUG = 500;
const MOST_FAILURES = 10;

const SMALL_CACHES = join(import.meta.dirname, 'small-caches.ts');
const isCache = (id, importer) => id === 'lru-cache' && importer !== SMALL_CACHES;
const external = (id, importer) => library.external(id) && !isCache(id, importer);
const smallCaches = {
  name: 'small-caches',
  resolveId: (id, importer) => (isCache(id, importer) ? SMALL_CACHES : null),
};

function atLeast(least) {
  return (text) => {
    if (/^\d{1,9}$/.test(text) && Number(text) >= least) return Number(text);
    throw new InvalidArgumentError(`Expected a whole number from ${least} to 999999999.`);
  };
}

async function load(plugins) {
  // Inside the project, so that the bundle finds its dependencies.
  const cache = join(library.cwd, '.cache');
  mkdirSync(cache, { recursive: true });
  const dir = mkdtempSync(join(cache, 'simulation-'));
  try {
    const input = { simulate: 'test/simulation/simulate.ts' };
    await build({
      ...library,
      input,
      external,
      plugins: [smallCaches, ...plugins],
      output: { ...library.output, dir },
    });
    return (await import(pathToFileURL(join(dir, 'simulate.js')).href)).simulate;
  } finally {
    rmSync(dir, { recursive: true });
  }
}

function report(seed, { breaches }) {
  console.log(`Seed ${seed} failed. To see it again: npm run simulate -- --seed ${seed} --trace`);
  for (const { guarantee, text } of breaches)
    console.log(`  ${guarantee ? `Guarantee ${guarantee}` : 'Error'}: ${text}`);
}

async function runOne({ seed, trace }) {
  const simulate = await load([]);
  const result = await simulate(seed, trace ? console.log : undefined);
  if (result.breaches.length > 0) report(seed, result);
  console.log(`Seed ${seed}: trace ${result.traceHash}, ${result.simulatedMs} ms simulated.`);
  return result.breaches.length === 0;
}

async function runMany({ from, seeds, counts }) {
  const simulate = await load([]);
  const cpuBefore = process.cpuUsage();
  const totals = {};
  let [ran, failed, simulatedMs, traceHash] = [0, 0, 0, ''];
  for (; ran < seeds && failed < MOST_FAILURES; ran++) {
    const result = await simulate(from + ran);
    for (const [what, count] of Object.entries(result.counts)) totals[what] = (totals[what] ?? 0) + count;
    simulatedMs += result.simulatedMs;
    ({ traceHash } = result);
    if (result.breaches.length === 0) continue;
    failed++;
    report(from + ran, result);
  }
  const { user, system } = process.cpuUsage(cpuBefore);
  for (const what of counts ? Object.keys(totals).toSorted() : [])
    console.log(`${String(totals[what]).padStart(8)} ${what}`);
  console.log(`${ran - failed} of ${ran} seeds passed, from ${from}. The last had trace ${traceHash}.`);
  console.log(
    `A seed took ${Math.round((user + system) / 1000 / ran)} ms of CPU and ${Math.round(simulatedMs / 1000 / ran)} s of simulated time.`,
  );
  return failed === 0;
}

/** A seed counts only if it passes without the bug. */
async function catchBug(simulate, { name, guarantee, seed: from }) {
  for (let seed = from; seed < from + MOST_SEEDS_FOR_A_BUG; seed++) {
    globalThis.plantedBug = name;
    const breach = (await simulate(seed)).breaches.find((it) => it.guarantee === guarantee);
    globalThis.plantedBug = undefined;
    if (breach && (await simulate(seed)).breaches.length === 0)
      return `by checker ${guarantee} at seed ${seed}: ${breach.text}`;
  }
  return undefined;
}

async function runPlanted() {
  const simulate = await load([plantBugs()]);
  let caught = 0;
  for (const bug of PLANTED) {
    const how = await catchBug(simulate, bug);
    console.log(
      how ? `Caught "${bug.name}" ${how}` : `MISSED "${bug.name}" in ${MOST_SEEDS_FOR_A_BUG} seeds.`,
    );
    if (how) caught++;
  }
  console.log(`${caught} of ${PLANTED.length} planted bugs were caught.`);
  return caught === PLANTED.length;
}

const options = new Command('npm run simulate --')
  .addOption(
    new Option('--seed <n>', 'run one seed').argParser(atLeast(0)).conflicts(['seeds', 'from', 'planted']),
  )
  .option('--trace', 'with --seed, print everything that happens')
  .option('--seeds <n>', 'how many seeds to run', atLeast(1), 100)
  .option('--from <n>', 'the first seed', atLeast(0), 1)
  .option('--counts', 'print how often each fault and event occurred')
  .option('--planted', 'show that each planted bug is caught')
  .parse()
  .opts();
const run = options.planted ? runPlanted : options.seed === undefined ? runMany : runOne;
process.exitCode = (await run(options)) ? 0 : 1;
