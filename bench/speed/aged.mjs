// What a run or a start costs on an aged store, against a young one.
import { rmSync } from 'node:fs';
import { startBelay } from './belay.mjs';
import { QUEUE_AGENTS } from './definitions.mjs';
import { drive, inTurns, post, sendMany, sum } from './driver.mjs';
import { scratchFolder, using } from './processes.mjs';
import { copyOfStore, NO_DRAIN } from './stores.mjs';

/** By then a new thread has filled its window, so its prompts are as long as an old one's. */
const YOUNG_THREAD_TURNS = 10;

function row(name, slices) {
  const [aged, young] = slices.map((it) => sum(it, 'elapsedMs') / sum(it, 'runs'));
  return {
    name: `${name}, aged / young`,
    value: aged / young,
    atMost: 1.5,
    from: { agedMs: aged, youngMs: young },
  };
}

/** Most of the warm-up is on another agent, so that the young store stays young. */
async function compareAges(bench, folder, { subjectOf, warmUp, slice }) {
  const { world, size } = bench;
  return using(await startBelay(world, { folder }), async (aged) =>
    using(await startBelay(world), async (young) => {
      const load = { clients: size.clients, seconds: size.warmUpSeconds / 4 };
      await Promise.all([aged, young].map((belay) => drive(belay, world, load)));
      const subjects = [aged, young].map(subjectOf);
      for (const subject of subjects)
        await drive(subject, world, { ...slice, seconds: Infinity, runs: warmUp });
      return inTurns(subjects, size.turns, (subject) => drive(subject, world, slice));
    }),
  );
}

export async function agedBudgets(bench) {
  const { world, size } = bench;
  const subjectOf = (belay) => belay.as('budgeted');
  // The windows of an earlier month would be empty again.
  const name = `budgets-${size.budgetCalls}-${new Date().toISOString().slice(0, 7)}`;
  const folder = await copyOfStore(bench, name, (belay) =>
    drive(subjectOf(belay), world, { clients: size.clients, runs: size.budgetCalls / 5 }),
  );
  const slice = { clients: 1, seconds: size.seconds / 3 / size.turns };
  return [row('Six monthly budgets', await compareAges(bench, folder, { subjectOf, warmUp: 5, slice }))];
}

export async function agedThread(bench) {
  const { world, size } = bench;
  const subjectOf = (belay) => belay.as('threaded', { thread: 'long' });
  const turns = (runs) => ({ clients: 1, toolCalls: 1, runs });
  // The warm-up takes it the rest of the way.
  const folder = await copyOfStore(bench, `thread-${size.threadTurns}`, (belay) =>
    drive(subjectOf(belay), world, turns(size.threadTurns - YOUNG_THREAD_TURNS)),
  );
  const method = { subjectOf, warmUp: YOUNG_THREAD_TURNS, slice: turns(size.turnsTimed / size.turns) };
  return [row('A thread of 100 KB results', await compareAges(bench, folder, method))];
}

export async function agedQueues(bench) {
  const { world, size } = bench;
  function subjectOf(belay) {
    const agents = QUEUE_AGENTS.map((name) => belay.as(name));
    let made = 0;
    return { pids: belay.pids, run: (intent) => agents[made++ % agents.length].run(intent) };
  }
  const folder = await copyOfStore(bench, `queues-${size.runsPerQueue}`, (belay) =>
    drive(subjectOf(belay), world, { clients: size.clients, runs: size.runsPerQueue * QUEUE_AGENTS.length }),
  );
  const slice = { clients: size.clients, seconds: size.seconds / 3 / size.turns };
  const method = { subjectOf, warmUp: size.clients, slice };
  return [row('Five agents with concurrency', await compareAges(bench, folder, method))];
}

/** A start lasts until a first run has ended, so that work which is only put off still counts. */
async function compareStarts({ world, size }, aged) {
  async function start(folder) {
    const startedAt = performance.now();
    const belay = await startBelay(world, { folder, variables: NO_DRAIN });
    try {
      const readyMs = performance.now() - startedAt;
      const { latencies } = await drive(belay, world, { clients: 1, runs: 1 });
      return { runs: 1, elapsedMs: readyMs + latencies[0] };
    } finally {
      await belay.stop();
    }
  }
  const folders = [aged, scratchFolder()];
  try {
    // The first start makes the young store, and reads the aged one from the disk.
    await Promise.all(folders.map(start));
    return await inTurns(folders, Math.ceil(size.turns / 2), start);
  } finally {
    for (const folder of folders) rmSync(folder, { recursive: true, force: true });
  }
}

export async function startWithKeys(bench) {
  const { keys } = bench.size;
  const folder = await copyOfStore(bench, `keys-${keys}`, (belay) =>
    sendMany(keys, (index) => belay.send('/api/keys', { name: `key-${index}`, scopes: ['runs:write'] })),
  );
  return [row(`Start-up with ${keys} keys`, await compareStarts(bench, folder))];
}

export async function startWithQueuedRuns(bench) {
  const { queuedRuns } = bench.size;
  // The first run holds the agent's one place for as long as its model is silent.
  await post(`${bench.world.url}/delays`, { held: null });
  const folder = await copyOfStore(bench, `queued-${queuedRuns}`, (belay) =>
    sendMany(queuedRuns + 1, (index) => belay.as('blocked').submit(`blocked-${index} 0`)),
  );
  return [row(`Start-up with ${queuedRuns} queued runs`, await compareStarts(bench, folder))];
}
