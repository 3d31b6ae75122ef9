import { existsSync } from 'node:fs';
import { COMMAND, startBelay } from './belay.mjs';
import { drive, percentile, post } from './driver.mjs';
import { addCopies } from './fill.mjs';
import { bytesIn, launch, peakMib } from './processes.mjs';

const CLIENTS = 64;
const TURNS = 4;
/** As a share of the time measured. V8 takes this long to optimise the larger engines. */
const WARM_UP = 1.5;
const MIB = 1024 * 1024;

export async function using(subject, use) {
  try {
    return await use(subject);
  } finally {
    await subject.stop();
    subject.remove();
  }
}

/** Gives each subject's slices. They take turns, since a shared machine changes speed from one minute to the next. */
async function inTurns(subjects, world, { clients, seconds }) {
  const slices = subjects.map(() => []);
  for (let turn = 0; turn < TURNS; turn++) {
    for (const [index, subject] of subjects.entries())
      slices[index].push(await drive(subject, world, { clients, seconds: seconds / TURNS }));
  }
  return slices;
}

const warm = new WeakSet();
const sum = (slices, field) => slices.reduce((total, slice) => total + slice[field], 0);

/** One result for each subject, to be compared only with the others of the same call. */
export async function compare(subjects, world, seconds) {
  for (const subject of subjects.filter((it) => !warm.has(it))) {
    await drive(subject, world, { clients: CLIENTS, seconds: seconds * WARM_UP });
    warm.add(subject);
  }
  const loaded = await inTurns(subjects, world, { clients: CLIENTS, seconds });
  const alone = await inTurns(subjects, world, { clients: 1, seconds: seconds / 3 });
  return subjects.map(({ pids }, index) => ({
    runsPerSecond: (1000 * sum(loaded[index], 'runs')) / sum(loaded[index], 'elapsedMs'),
    p50Ms: percentile(
      alone[index].flatMap(({ latencies }) => latencies),
      0.5,
    ),
    cpuMsPerRun: sum(loaded[index], 'cpuMs') / sum(loaded[index], 'runs'),
    peakMib: peakMib(pids),
  }));
}

/** The growth of the whole data folder, between two orderly stops. */
export async function storedMib(world, steps) {
  const empty = await startBelay(world);
  await empty.stop();
  const before = bytesIn(empty.dataFolder);
  return using(await startBelay(world, { folder: empty.folder }), async (belay) => {
    await drive(belay, world, { clients: 1, runs: 1, toolCalls: steps - 1 });
    await belay.stop();
    return (bytesIn(belay.dataFolder) - before) / MIB;
  });
}

async function command({ folder, env }, args) {
  const startedAt = performance.now();
  const { child, exited } = launch(process.execPath, [COMMAND, ...args], { cwd: folder, env });
  const output = Buffer.concat(await child.stdout.toArray()).toString();
  await exited;
  if (child.exitCode !== 0) throw new Error(`belay ${args.join(' ')} exited with ${child.exitCode}.`);
  return { output, seconds: (performance.now() - startedAt) / 1000 };
}

/** Gives the stopped Belay whose folder holds the store. A `folder` that is there already is taken as filled. */
export async function fillStore(world, { ended, waiting, folder }) {
  const isFilled = folder !== undefined && existsSync(folder);
  const first = await startBelay(world, { folder });
  if (isFilled) return first.stop().then(() => first);
  const originals = [await first.run('ended 5'), await first.as('waiting', 'waiting').run('waiting 5')];
  // The world need not judge those two.
  await post(`${world.url}/judge`, { ids: [], toolCalls: 0 });
  await first.stop();
  await addCopies(first.dataFolder, originals[0], 1, ended);
  await addCopies(first.dataFolder, originals[1], 1, waiting);
  // This seals the copies, as a ledger would have done while they ran.
  await command(first, ['export', originals[0].runId]);
  return first;
}

/** Events a second, the command's start included. */
export async function rebuildRate(stopped) {
  const { output, seconds } = await command(stopped, ['projections', 'rebuild', '--json']);
  return JSON.parse(output).events / seconds;
}

/** What Belay adds to a step is the time from the end of one reply to the next request, tool call included. */
export async function measureSlowModel(world, runs) {
  return using(await startBelay(world, { variables: { BELAY_CONCURRENCY: String(runs) } }), async (belay) => {
    const { gaps } = await drive(belay.as('streaming'), world, {
      clients: runs,
      runs: 2 * runs,
      rampMs: 6000,
    });
    return {
      addedP50Ms: percentile(gaps, 0.5),
      addedP99Ms: percentile(gaps, 0.99),
      peakMib: peakMib(belay.pids),
    };
  });
}
