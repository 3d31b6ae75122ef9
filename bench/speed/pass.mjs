// One pass over every measure. Each ratio comes from two engines that were measured in turns.
import { startBelay } from './belay.mjs';
import { compare, measureSlowModel, rebuildRate, storedMib, using } from './measures.mjs';
import { startPeer } from './peers.mjs';

const EVENTS_PER_RUN = 43;
const RUNS_IN_FLIGHT = [250, 2000];
const OTHER_PEERS = [
  ['LangGraph', 'langgraph', 'fetch'],
  ['LangGraph, on undici', 'langgraph', 'undici'],
  ['Bare loop, on undici', 'bare', 'undici'],
];

/**
 * Without `filled`, from `fillStore`, it leaves out the full store and the slow model. Only the `first` pass takes the
 * measures that have no target.
 */
export async function takePass(world, seconds, { filled, first }) {
  const [engines, figures] = [{}, {}];

  /** An engine's row is from the first comparison that it is in. Gives the first's throughput over the second's. */
  async function measure(subjects) {
    const names = Object.keys(subjects);
    console.error(`Measuring ${names.join(' against ')}`);
    const results = await compare(Object.values(subjects), world, seconds);
    for (const [index, name] of names.entries()) engines[name] ??= results[index];
    return results[0].runsPerSecond / results[1]?.runsPerSecond;
  }

  await using(await startBelay(world), async (belay) => {
    await using(await startPeer('restate', world, 'fetch'), async (restate) => {
      figures['Embedded throughput / Restate'] = await measure({ Belay: belay, Restate: restate });
    });
    figures['Embedded p50 latency / Restate'] = engines.Belay.p50Ms / engines.Restate.p50Ms;
    figures['Embedded peak MiB'] = engines.Belay.peakMib;
    if (first)
      await using(await startPeer('restate', world, 'undici'), async (restate) => {
        const ratio = await measure({ Belay: belay, 'Restate, on undici': restate });
        figures['Embedded throughput / Restate on undici'] = ratio;
      });
    const governed = belay.as('governed');
    figures['Rule and budget / without'] = await measure({
      'Belay, rule and budget': governed,
      Belay: belay,
    });
    if (filled === undefined) return;

    const rebuilt = await rebuildRate(filled);
    figures['Rebuild / live write rate'] = rebuilt / (engines.Belay.runsPerSecond * EVENTS_PER_RUN);
    const full = await startBelay(world, { folder: filled.folder });
    const kept = await measure({ 'Belay, full store': full, Belay: belay }).finally(full.stop);
    figures['Throughput lost on the full store, %'] = 100 * (1 - kept);
  });

  await using(await startBelay(world, { cluster: true }), async (cluster) => {
    await using(await startPeer('restate', world, 'fetch'), async (restate) => {
      const ratio = await measure({ 'Belay, five processes': cluster, Restate: restate });
      figures['Five processes throughput / Restate'] = ratio;
    });
  });
  for (const [label, name, transport] of first ? OTHER_PEERS : [])
    await using(await startPeer(name, world, transport), (peer) => measure({ [label]: peer }));
  for (const steps of [200, 400]) figures[`MiB for ${steps} steps`] = await storedMib(world, steps);

  for (const runs of filled && first ? RUNS_IN_FLIGHT : []) {
    console.error(`Measuring ${runs} runs on a slow model`);
    const { addedP50Ms, addedP99Ms, peakMib } = await measureSlowModel(world, runs);
    figures[`${runs} slow runs: ms added to a step, p50`] = addedP50Ms;
    figures[`${runs} slow runs: ms added to a step, p99`] = addedP99Ms;
    figures[`${runs} slow runs: peak MiB`] = peakMib;
  }
  return { engines, figures };
}
