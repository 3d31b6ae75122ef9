// How long the standard run of one agent takes while another agent floods the same Belay.
import { setTimeout as sleep } from 'node:timers/promises';
import { startBelay } from './belay.mjs';
import { drive, post, sendMany } from './driver.mjs';
import { using } from './processes.mjs';

const SLOW_CALL_MS = 2000;
/** For the last runs of a flood to reach the call that stops them. */
const SETTLE_MS = 2000;

async function flood({ world, size }, name, { agent, runs, toolCalls }) {
  const setSlowCall = (held) => post(`${world.url}/delays`, { held });
  return using(await startBelay(world), async (belay) => {
    await drive(belay, world, { clients: size.clients, seconds: size.warmUpSeconds / 10 });
    const timeRun = async () => (await drive(belay, world, { clients: 1, runs: 1 })).latencies[0];
    const aloneMs = await timeRun();

    // No slow call ends until all are in, so the flood has its whole size however slowly it was submitted.
    await setSlowCall(null);
    await sendMany(runs, (index) => belay.as(agent).submit(`${agent}-${index} ${toolCalls}`));
    await sleep(SETTLE_MS);
    const { stalled } = await setSlowCall(SLOW_CALL_MS);
    if (stalled === 0) throw new Error(`No run of the agent ${agent} made its call, so there was no flood.`);
    if (agent === 'starved' && stalled >= runs) throw new Error('No run had to wait for the budget.');
    const floodedMs = await timeRun();
    // A drain would wait for the flood.
    await belay.stop('SIGKILL');
    return [
      {
        name: `Bystander behind ${name}, less one slow call, s`,
        value: Math.max(0, floodedMs - SLOW_CALL_MS) / 1000,
        under: 1,
        from: { floodedMs, aloneMs, callsOpen: stalled },
      },
    ];
  });
}

export const slowFlood = (bench) =>
  flood(bench, `${bench.size.slowRuns} slow runs`, {
    agent: 'slow',
    runs: bench.size.slowRuns,
    toolCalls: 0,
  });

export const hungFlood = (bench) =>
  flood(bench, 'a hung tool', { agent: 'hung', runs: bench.size.stuckRuns, toolCalls: 1 });

export const budgetFlood = (bench) =>
  flood(bench, 'runs that wait for budget', { agent: 'starved', runs: bench.size.stuckRuns, toolCalls: 0 });
