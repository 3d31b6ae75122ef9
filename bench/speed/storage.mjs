// What a run adds to the store, and what a full store costs.
import { COMMAND, startBelay } from './belay.mjs';
import { drive } from './driver.mjs';
import { compare, throughputRatio } from './engines.mjs';
import { bytesIn, launch, using } from './processes.mjs';
import { copyOfStore } from './stores.mjs';

const EVENTS_PER_RUN = 43;
const MIB = 1024 * 1024;

/** The growth of the whole data folder, between two orderly stops. */
export async function storedSize({ world, size }) {
  const rows = [];
  for (const steps of size.steps) {
    const empty = await startBelay(world);
    await empty.stop();
    const before = bytesIn(empty.dataFolder);
    await using(await startBelay(world, { folder: empty.folder }), async (belay) => {
      await drive(belay, world, { clients: 1, runs: 1, toolCalls: steps - 1 });
      await belay.stop();
      rows.push({ name: `MiB for ${steps} steps`, value: (bytesIn(belay.dataFolder) - before) / MIB });
    });
  }
  return rows;
}

async function command({ folder, env }, args) {
  const startedAt = performance.now();
  const { child, exited } = launch(process.execPath, [COMMAND, ...args], { cwd: folder, env });
  const output = Buffer.concat(await child.stdout.toArray()).toString();
  await exited;
  if (child.exitCode !== 0) throw new Error(`belay ${args.join(' ')} exited with ${child.exitCode}.`);
  return { output, seconds: (performance.now() - startedAt) / 1000 };
}

async function fill(belay, { endedRuns, waitingRuns }) {
  // It compiles the product's source, which no other measure should wait for.
  const { addCopies } = await import('./fill.mjs');
  const ended = await belay.run('ended 5');
  const waiting = await belay.as('waiting', { expected: 'waiting' }).run('waiting 5');
  await belay.stop();
  await addCopies(belay.dataFolder, ended, 1, endedRuns);
  await addCopies(belay.dataFolder, waiting, 1, waitingRuns);
  // This seals the copies, as a ledger would have done while they ran.
  await command(belay, ['export', ended.runId]);
}

export async function fullStore(bench) {
  const { world, size } = bench;
  const folder = await copyOfStore(bench, `full-${size.endedRuns}`, (belay) => fill(belay, size));
  return using(await startBelay(world), async (belay) => {
    const { output, seconds } = await command({ folder, env: belay.env }, [
      'projections',
      'rebuild',
      '--json',
    ]);
    const [full, empty] = await using(await startBelay(world, { folder }), (filled) =>
      compare(bench, { 'Belay, full store': filled, Belay: belay }),
    );
    const { value: kept, from } = throughputRatio([full, empty]);
    const rebuildRate = JSON.parse(output).events / seconds;
    return [
      { name: 'Throughput lost on the full store, %', value: 100 * (1 - kept), from },
      { name: 'Rebuild / live write rate', value: rebuildRate / (empty.runsPerSecond * EVENTS_PER_RUN) },
    ];
  });
}
