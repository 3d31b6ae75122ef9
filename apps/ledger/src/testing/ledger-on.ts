import { join } from 'node:path';
import { createLocalBus } from '@belay/bus';
import { onTestFinished, vi } from 'vitest';
import { Ledger } from '../ledger.ts';

const logger = { debug() {}, info() {}, warn() {}, error() {} };

/** A ledger that never sweeps. Its timers never fire, and its announcements are kept instead of sent. */
export async function ledgerOn(store, folder, name, mostActiveRuns = 10) {
  const bus = createLocalBus({ logger });
  const announced = vi.spyOn(bus, 'enqueue').mockResolvedValue();
  const clock = { now: Date.now, elapsed: () => 0, after: () => () => {} };
  const platform = { bus, clock, logger, closing: new AbortController().signal, uniqueId: () => name };
  const options = {
    store,
    projectionsFile: join(folder, `${name}.db`),
    wakeupsFile: join(folder, `${name}-wakeups.db`),
    mostActiveRuns,
  };
  const ledger = await Ledger.open(platform, options);
  onTestFinished(() => ledger.close());
  await bus.serve('read_events', async (it) => ({ ok: true, value: await ledger.runs.events(it) }));
  await bus.serve('read_definition', async (it) => ({ ok: true, value: await ledger.definitions.read(it) }));
  return {
    ledger,
    platform,
    /** The latest announcement of this kind, in its fuller form, for any run unless one is named. */
    work(kind, runId) {
      const all = () => announced.mock.calls.map(([, , work, sent]) => sent?.fuller ?? work);
      const wanted = (work) => work.kind === kind && work.runId === (runId ?? work.runId);
      return vi.waitUntil(() => all().findLast(wanted), { timeout: 10_000, interval: 5 });
    },
  };
}
