// Whether ledgers share the work of a run, or each repeat it.
import { startBelay } from './belay.mjs';
import { drive, percentile, post } from './driver.mjs';
import { using } from './processes.mjs';

const MODEL_CALLS = 6;

const ledger = (roles) => ({ services: ['ledger'], variables: { BELAY_LEDGER_ROLES: roles } });

/** Only the ledgers with the role `runs` are in its `pids`. */
async function startLedgers(world, count) {
  const cluster = [
    ...Array.from({ length: count }, () => ledger('runs')),
    ledger('projector,relay'),
    { services: ['planner', 'guard', 'tool-executor', 'gateway'] },
  ];
  // No run waits for a planner, so each lasts as long as its model calls.
  const belay = await startBelay(world, { cluster, variables: { BELAY_CONCURRENCY: '1024' } });
  return { ...belay, pids: belay.pids.slice(0, count) };
}

export async function sharedLedgers({ world, size }) {
  await post(`${world.url}/delays`, { paced: size.longRunMs / MODEL_CALLS });
  // By runs for each ledger, or the four would be colder than the one, and pay for that in CPU.
  const warmUp = ({ pids }) => ({ clients: size.clients, runs: size.warmUpRunsPerLedger * pids.length });
  const load = { clients: size.longRuns, runs: size.longRuns, rampMs: size.longRunMs / 2 };
  const [four, one] = await using(await startLedgers(world, 4), async (first) =>
    using(await startLedgers(world, 1), async (second) => {
      // These runs mostly wait, so both clusters fit on the cores at once, and meet the same machine.
      const both = [first, second];
      await Promise.all(both.map((belay) => drive(belay, world, warmUp(belay))));
      return Promise.all(both.map((belay) => drive({ ...belay.as('long'), pids: belay.pids }, world, load)));
    }),
  );
  const [fourMs, oneMs] = [four, one].map(({ cpuMs, runs }) => cpuMs / runs);
  return [
    {
      name: `CPU for a run of ${size.longRunMs / 1000} s, four ledgers / one`,
      value: fourMs / oneMs,
      atMost: 1.4,
      from: { fourMs, oneMs, runMs: percentile([...four.latencies, ...one.latencies], 0.5) },
    },
  ];
}
