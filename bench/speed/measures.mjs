// Each measure starts its own processes on a new store, and removes them.
import { statSync } from 'node:fs';
import { join } from 'node:path';
import { COMMAND, startBelay } from './belay.mjs';
import { drive, percentile, post } from './driver.mjs';
import { addCopies } from './fill.mjs';
import { startPeer } from './peers.mjs';
import { bytesIn, launch, peakMib } from './processes.mjs';

const CLIENTS = 64;
const LONG_RUN_STEPS = 200;
const MIB = 1024 * 1024;

async function using(subject, use) {
  try {
    return await use(subject);
  } finally {
    await subject.stop();
    subject.remove();
  }
}

async function throughput(subject, world, seconds) {
  await drive(subject, world, { clients: CLIENTS, seconds });
  const { runsPerSecond, cpuMsPerRun } = await drive(subject, world, { clients: CLIENTS, seconds });
  return { runsPerSecond, cpuMsPerRun, peakMib: peakMib(subject.pids) };
}

async function speed(subject, world, seconds) {
  const loaded = await throughput(subject, world, seconds);
  const { p50Ms } = await drive(subject, world, { clients: 1, seconds: seconds / 3 });
  return { ...loaded, p50Ms };
}

export async function measurePeer(name, transport, world, seconds) {
  return using(await startPeer(name, world, transport), (peer) => speed(peer, world, seconds));
}

export async function measureBelay(options, world, seconds) {
  return using(await startBelay(world, options), (belay) =>
    speed(belay.as(options.definition ?? 'plain'), world, seconds),
  );
}

/** The growth of the whole data folder, between two orderly stops. */
export async function storedMib(world, steps = LONG_RUN_STEPS) {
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

/** Throughput on a store that is already full, and how fast its projections are rebuilt. */
export async function measureFullStore(world, seconds, { ended, waiting }) {
  const first = await startBelay(world);
  const originals = [await first.run('ended 5'), await first.as('waiting', 'waiting').run('waiting 5')];
  // The world need not judge those two.
  await post(`${world.url}/judge`, { ids: [], toolCalls: 0 });
  await first.stop();
  await addCopies(first.dataFolder, originals[0], 1, ended);
  await addCopies(first.dataFolder, originals[1], 1, waiting);
  // This seals and projects the copies, as a ledger would have done while they ran.
  await command(first, ['export', originals[0].runId]);
  const rebuild = await command(first, ['projections', 'rebuild', '--json']);
  const storeMib = statSync(join(first.dataFolder, 'events.db')).size / MIB;
  const loaded = await using(await startBelay(world, { folder: first.folder }), (belay) =>
    throughput(belay, world, seconds),
  );
  return { ...loaded, storeMib, rebuildEventsPerSecond: JSON.parse(rebuild.output).events / rebuild.seconds };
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
