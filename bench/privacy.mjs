// What retention leaves in the store, what an erasure takes, and what `privacy` costs. docs/reference/performance.md gives the method.
import { mkdirSync, readdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { parseArgs } from 'node:util';
import Database from 'better-sqlite3';
import { TOOL } from './peers/tool.mjs';
import { startBelay } from './speed/belay.mjs';
import { drive, inTurns, percentile, sum } from './speed/driver.mjs';
import { cpuMs, ROOT, scratchFolder, startNode, untilQuiet, using } from './speed/processes.mjs';
import { copyOfStore } from './speed/stores.mjs';

const FULL = {
  clients: 64,
  warmUp: 500,
  runs: 1500,
  crowds: [10_000, 100_000],
  people: 7,
  turns: 6,
  seconds: 2.5,
};
const SMOKE = { clients: 4, warmUp: 10, runs: 20, crowds: [10, 100], people: 1, turns: 1, seconds: 0.3 };
const RUNS_OF_A_PERSON = 5;
const PATIENCE_MS = 120_000;

const { values: options } = parseArgs({
  options: {
    only: { type: 'string', default: 'growth,erasure,throughput' },
    smoke: { type: 'boolean', default: false },
  },
});
const size = options.smoke ? SMOKE : FULL;
const world = await startNode([join(import.meta.dirname, 'speed', 'world.mjs')]);

/** The standard agent, with its runs kept for a year, and for a second. */
function start(folder = scratchFolder()) {
  const agents = join(folder, 'definitions', 'agents');
  mkdirSync(agents, { recursive: true });
  for (const [name, retain] of Object.entries({ private: '395d', expiring: '1s' })) {
    const privacy = { subject: 'input.user', retain, mask: ['card_number', 'iban', 'email'] };
    const agent = { name, privacy, tools: [{ name: TOOL.name, authority: 'auto' }] };
    writeFileSync(join(agents, `${name}.json`), JSON.stringify(agent));
  }
  return startBelay(world, { folder });
}

/** Without a `person`, each run has its own. */
function runner(belay, definition, person) {
  async function run(intent) {
    const [id] = intent.split(' ');
    const body = { definition, id, intent, input: { user: person ?? id } };
    const summary = await belay.send('/api/agent-runs?wait=10m', body);
    if (summary.status !== 'completed') throw new Error(`A run ended ${summary.status}: ${summary.outcome}`);
    return summary;
  }
  return { pids: belay.pids, run };
}

async function until(isMet, pauseMs) {
  for (const startedAt = performance.now(); !(await isMet()); await sleep(pauseMs))
    if (performance.now() - startedAt > PATIENCE_MS) throw new Error(`This never held: ${isMet.toString()}`);
}

/** Gives the CPU time of each run, from its start until nothing but its receipt is left. */
async function runAndExpire(belay, runs) {
  const before = cpuMs(belay.pids);
  await drive(runner(belay, 'expiring'), world, { clients: size.clients, runs });
  await until(
    async () => (await belay.get('/api/agent-runs?definition=expiring&limit=1')).runs.length === 0,
    500,
  );
  await untilQuiet(belay, PATIENCE_MS / 1000);
  return (cpuMs(belay.pids) - before) / runs;
}

/** By file. Free pages are left out, since the next runs use them. */
function bytesInUse({ dataFolder }) {
  const files = readdirSync(dataFolder).filter((name) => name.endsWith('.db'));
  return files.map((name) => {
    const database = new Database(join(dataFolder, name));
    const [all, free, bytes] = ['page_count', 'freelist_count', 'page_size'].map((it) =>
      database.pragma(it, { simple: true }),
    );
    database.close();
    return [name, (all - free) * bytes];
  });
}

async function growth() {
  const first = await start();
  await runAndExpire(first, size.clients);
  await first.stop();
  const before = new Map(bytesInUse(first));
  return using(await start(first.folder), async (belay) => {
    await runAndExpire(belay, size.runs);
    await belay.stop();
    const parts = bytesInUse(belay).map(([name, bytes]) => [
      name,
      Math.round((bytes - before.get(name)) / size.runs),
    ]);
    const total = parts.reduce((bytes, [, part]) => bytes + part, 0);
    console.log(
      `Bytes left by an expired run: ${total}, at most 2048 (${parts.map((it) => it.join(' ')).join(', ')})`,
    );
    return total <= 2048;
  });
}

/** Each copy is another person's, since its subject is its intent's id. */
async function fill(plain, runs) {
  const { addCopies } = await import('./speed/fill.mjs');
  await plain.stop();
  const belay = await start(plain.folder);
  const original = await runner(belay, 'private').run('somebody 0');
  await belay.stop();
  await addCopies(belay.dataFolder, original, 1, runs);
  // Until the copies are listed and sealed, as they would have been while they ran.
  const filled = await start(plain.folder);
  await untilQuiet(filled, PATIENCE_MS / 1000).finally(() => filled.stop());
}

async function eraseOne(belay, person) {
  await drive(runner(belay, 'private', person), world, { clients: 1, runs: RUNS_OF_A_PERSON });
  const [startedAt, cpuBefore] = [performance.now(), cpuMs(belay.pids)];
  const { erasureId, runs } = await belay.send('/api/erasures', { subject: person });
  if (runs.length !== RUNS_OF_A_PERSON) throw new Error(`The erasure found ${runs.length} runs.`);
  await until(async () => (await belay.get(`/api/erasures/${erasureId}`)).state === 'done', 20);
  return { ms: performance.now() - startedAt, cpu: cpuMs(belay.pids) - cpuBefore };
}

async function erasure() {
  const bench = { world, stores: join(ROOT, '.cache') };
  const open = async (runs) => start(await copyOfStore(bench, `privacy-${runs}`, (it) => fill(it, runs)));
  let erased = 0;
  const slices = await using(await open(size.crowds[0]), async (small) =>
    using(await open(size.crowds[1]), async (large) => {
      await Promise.all([small, large].map((it) => untilQuiet(it, PATIENCE_MS / 1000)));
      return inTurns([small, large], size.people, (belay) => eraseOne(belay, `person-${erased++}`));
    }),
  );
  const medians = (field) =>
    slices.map((of) =>
      Math.round(
        percentile(
          of.map((it) => it[field]),
          0.5,
        ),
      ),
    );
  const [ms, cpu] = [medians('ms'), medians('cpu')];
  console.log(
    `Erasing a person among ${size.crowds.join(' and ')} runs: ${ms.join(' and ')} ms, with ${cpu.join(' and ')} ms of CPU`,
  );
  console.log(`The second over the first: ${(ms[1] / ms[0]).toFixed(2)}, between 0.5 and 2`);
  return ms[1] <= 2 * ms[0] && ms[0] <= 2 * ms[1];
}

async function throughput() {
  return using(await start(), async (belay) => {
    const subjects = ['plain', 'private'].map((name) => runner(belay, name));
    const { clients, seconds } = size;
    for (const it of subjects) await drive(it, world, { clients, runs: size.warmUp });
    const slices = await inTurns(subjects, size.turns, (it) => drive(it, world, { clients, seconds }));
    const [plain, kept] = slices.map((it) => (1000 * sum(it, 'runs')) / sum(it, 'elapsedMs'));
    const lost = 100 * (1 - kept / plain);
    console.log(
      `Runs a second: ${plain.toFixed(1)}, and ${kept.toFixed(1)} with privacy: ${lost.toFixed(1)}% lost, under 5`,
    );
    const keptMs = sum(slices[1], 'cpuMs') / sum(slices[1], 'runs');
    const expiringMs = await runAndExpire(belay, size.runs);
    console.log(`CPU of a run: ${keptMs.toFixed(1)} ms, and ${expiringMs.toFixed(1)} ms with its expiry`);
    return lost < 5;
  });
}

const MEASURES = { growth, erasure, throughput };
try {
  for (const name of options.only.split(',')) {
    if (!Object.hasOwn(MEASURES, name))
      throw new Error(`--only takes some of ${Object.keys(MEASURES).join(', ')}.`);
    if (!(await MEASURES[name]()) && !options.smoke) process.exitCode = 1;
  }
} finally {
  await world.stop();
}
process.exit();
