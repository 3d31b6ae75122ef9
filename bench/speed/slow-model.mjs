import { startBelay } from './belay.mjs';
import { drive, percentile } from './driver.mjs';
import { peakMib, using } from './processes.mjs';

/** What Belay adds to a step is the time from the end of one reply to the next request, tool call included. */
export async function slowModel({ world, size }) {
  const rows = [];
  for (const runs of size.streamingRuns) {
    await using(
      // One agent cannot have all the slots.
      await startBelay(world, { variables: { BELAY_CONCURRENCY: String(2 * runs) } }),
      async (belay) => {
        const { gaps } = await drive(belay.as('streaming'), world, {
          clients: runs,
          runs: 2 * runs,
          rampMs: 6000,
        });
        rows.push(
          { name: `${runs} slow runs: ms added to a step, p50`, value: percentile(gaps, 0.5) },
          { name: `${runs} slow runs: ms added to a step, p99`, value: percentile(gaps, 0.99) },
          { name: `${runs} slow runs: peak MiB`, value: peakMib(belay.pids) },
        );
      },
    );
  }
  return rows;
}
