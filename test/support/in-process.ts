// The real ledger and workers on one in-process bus, with a scripted model and scripted tools.
import { randomUUID } from 'node:crypto';
import { join } from 'node:path';
import { createLocalBus } from '@belay/bus';
import { Guard, GuardModule } from '@belay/guard';
import { Ledger } from '@belay/ledger';
import { Planner, PlannerModule } from '@belay/planner';
import { systemClock, WorkerKit } from '@belay/service';
import { Executor, Lister, Reader, ToolExecutorModule } from '@belay/tool-executor';
import { serve } from './controllers.ts';

const filesIn = (folder) => ({ projectionsFile: join(folder, 'p.db'), wakeupsFile: join(folder, 'w.db') });

export async function inProcess({ store, folder, complete, perform, files = filesIn(folder), ...options }) {
  const logger = { debug() {}, info() {}, warn() {}, error() {} };
  const bus = createLocalBus({ logger });
  const closing = new AbortController();
  const platform = { bus, logger, clock: systemClock, closing: closing.signal, uniqueId: randomUUID };
  const ledger = await Ledger.open(platform, { store, ...files, mostActiveRuns: 100_000, ...options });
  const kit = new WorkerKit(platform);
  const guard = new Guard(kit);
  const workers = [Executor, Reader, Lister].map((Worker) => new Worker(kit, { perform }));
  const modules = [ledger.module, PlannerModule, GuardModule, ToolExecutorModule];
  await serve(platform, modules, [new Planner(kit, { complete }), guard, ...workers]);
  async function close() {
    closing.abort();
    await bus.close();
    await ledger.close();
  }
  return { ledger, kit, guard, bus, close };
}
