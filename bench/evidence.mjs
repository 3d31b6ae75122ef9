// Shows that a back-test and a verify keep memory flat: each runs over a tenth of the runs, then over all of them.
// Usage: npm run bench:evidence -- [runs]
import { join } from 'node:path';
import { COMMAND, startBelay } from './speed/belay.mjs';
import { addCopies } from './speed/fill.mjs';
import { launch, peakMib, startNode } from './speed/processes.mjs';

const RUNS = Number(process.argv[2] ?? 100_000);
const HEAP_MB = 128;

async function measure({ folder, env }, args) {
  const startedAt = performance.now();
  const { child, exited } = launch(process.execPath, [`--max-old-space-size=${HEAP_MB}`, COMMAND, ...args], {
    cwd: folder,
    env,
  });
  let mib = 0;
  const watcher = setInterval(() => (mib = peakMib([child.pid]) || mib), 100);
  const output = Buffer.concat(await child.stdout.toArray()).toString();
  await exited.finally(() => clearInterval(watcher));
  if (child.exitCode !== 0)
    throw new Error(`belay ${args.join(' ')} exited with ${child.exitCode ?? child.signalCode}.`);
  return { output, seconds: Math.round((performance.now() - startedAt) / 1000), mib: Math.round(mib) };
}

const world = await startNode([join(import.meta.dirname, 'speed', 'world.mjs')]);
const belay = await startBelay(world);
const original = await belay.run('original 1');
await Promise.all([belay.stop(), world.stop()]);

const rows = [];
for (const [from, runs] of [
  [1, RUNS / 10],
  [RUNS / 10, RUNS],
]) {
  await addCopies(belay.dataFolder, original, from, runs);
  // An export seals all that is new.
  await measure(belay, ['export', original.runId]);
  const { output: verified, ...verify } = await measure(belay, ['verify', '--json']);
  const { output: tested, ...backtest } = await measure(belay, ['backtest', 'definitions', '--json']);
  const [{ events, unsealed }, { calls }] = [JSON.parse(verified), JSON.parse(tested)];
  if (unsealed !== 0 || calls !== runs)
    throw new Error(`${unsealed} events were unsealed, and ${calls} of ${runs} calls were judged.`);
  rows.push({
    runs,
    events,
    'verify s': verify.seconds,
    'verify MiB': verify.mib,
    'backtest s': backtest.seconds,
    'backtest MiB': backtest.mib,
  });
}
console.table(rows);
belay.remove();
