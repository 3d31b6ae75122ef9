// Throughput, latency and memory on the standard run. Each ratio comes from two engines that were measured in turns.
import { startBelay } from './belay.mjs';
import { drive, inTurns, percentile, sum } from './driver.mjs';
import { startPeer } from './peers.mjs';
import { peakMib, using } from './processes.mjs';

const FIVE_PROCESSES = ['ledger', 'planner', 'guard', 'tool-executor', 'gateway'].map((name) => ({
  services: [name],
}));

/** One result for each subject, to be compared only with the others of the same call. Notes them in `engines`. */
export async function compare({ world, size, engines }, named) {
  const subjects = Object.values(named);
  for (const subject of subjects)
    await drive(subject, world, { clients: size.clients, seconds: size.warmUpSeconds });
  const slices = (clients, seconds) =>
    inTurns(subjects, size.turns, (it) => drive(it, world, { clients, seconds: seconds / size.turns }));
  const loaded = await slices(size.clients, size.seconds);
  const alone = await slices(1, size.seconds / 4);
  return Object.entries(named).map(([name, { pids }], index) => {
    const latencies = alone[index].flatMap((slice) => slice.latencies);
    const result = {
      runsPerSecond: (1000 * sum(loaded[index], 'runs')) / sum(loaded[index], 'elapsedMs'),
      p50Ms: percentile(latencies, 0.5),
      cpuMsPerRun: sum(loaded[index], 'cpuMs') / sum(loaded[index], 'runs'),
      peakMib: peakMib(pids),
    };
    engines[name] ??= result;
    return result;
  });
}

export function throughputRatio([first, second]) {
  const from = { runsPerSecond: first.runsPerSecond, against: second.runsPerSecond };
  return { value: from.runsPerSecond / from.against, from };
}

async function againstRestate(bench, name, { cluster, transport = 'fetch' } = {}) {
  const peer = transport === 'fetch' ? 'Restate' : `Restate, on ${transport}`;
  return using(await startBelay(bench.world, { cluster }), async (belay) =>
    using(await startPeer('restate', bench.world, transport), (restate) =>
      compare(bench, { [name]: belay, [peer]: restate }),
    ),
  );
}

export async function embedded(bench) {
  const [belay, restate] = await againstRestate(bench, 'Belay');
  return [
    { name: 'Embedded throughput / Restate', ...throughputRatio([belay, restate]), atLeast: 2 },
    { name: 'Embedded p50 latency / Restate', value: belay.p50Ms / restate.p50Ms },
    { name: 'Embedded peak MiB', value: belay.peakMib, atMost: 300 },
  ];
}

export async function fiveProcesses(bench) {
  const results = await againstRestate(bench, 'Belay, five processes', { cluster: FIVE_PROCESSES });
  return [{ name: 'Five processes throughput / Restate', ...throughputRatio(results), atLeast: 1.25 }];
}

export async function restateOnUndici(bench) {
  const results = await againstRestate(bench, 'Belay', { transport: 'undici' });
  return [{ name: 'Embedded throughput / Restate on undici', ...throughputRatio(results) }];
}

export async function governed(bench) {
  const results = await using(await startBelay(bench.world), (belay) =>
    compare(bench, { 'Belay, rule and budget': belay.as('governed'), Belay: belay }),
  );
  return [{ name: 'Rule and budget / without', ...throughputRatio(results) }];
}

/** A peer that is compared with nothing. Its figures are in the table of engines. */
export const peerAlone = (label, name, transport) => async (bench) => {
  await using(await startPeer(name, bench.world, transport), (peer) => compare(bench, { [label]: peer }));
  return [];
};
