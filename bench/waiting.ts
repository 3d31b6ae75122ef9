// What runs that wait for a signal add to an idle server. It reads /proc, so it needs Linux. Usage: [runs] [fill]
// Making the runs takes minutes, so their store is kept in .cache. With `fill`, nothing is measured.
import { existsSync, mkdirSync, readFileSync, renameSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { RefusedError, runIdOf, TOPICS, type ModelAnswer } from '@belay/contracts';
import type { LedgerClient } from '@belay/service';
import { openSqliteStore } from '@belay/store';
import { HOUR, pin } from '../libs/core/src/testing/definition.ts';
import { createProject, ROOT } from '../test/support/belay.ts';
import { inProcess } from '../test/support/in-process.ts';
import { cpuMs, untilQuiet } from './speed/processes.mjs';

type Server = Awaited<ReturnType<ReturnType<typeof createProject>['serve']>>;

const RUNS = Number(process.argv[2] ?? 100_000);
const AT_ONCE = 256;
const MOST_TRIES = 240;
const PATIENCE_S = 300;
const IDLE_MS = 20_000;
const [MOST_MIB, MOST_PERCENT] = [50, 5];
const actor = { name: 'bench' };
const signal = { event: 'parcel.arrived', key: 'input.order' };

async function complete(): Promise<ModelAnswer> {
  const charge = { usage: { inputTokens: 1, outputTokens: 1, totalTokens: 2 }, usd: 0 };
  const calls = [{ tool: 'parcel', args: {} }];
  return { ok: true, model: 'scripted', reply: { text: '', calls, finish: 'complete' }, charge };
}

/** The ledger slows intake while its lists are behind, so this sends again as any producer must. */
async function submit(ledger: LedgerClient, id: string): Promise<unknown> {
  const intent = { definition: 'shop', id, intent: 'Return it.', input: { order: id } };
  for (let tries = 1; ; tries++) {
    try {
      return await ledger.ask('submit', { intent, actor });
    } catch (error) {
      if (!(error instanceof RefusedError) || error.refusal.code !== 'overloaded' || tries === MOST_TRIES)
        throw error;
      await sleep(500);
    }
  }
}

/** Each run waits under a key of its own. */
async function fill(folder: string, runs: number): Promise<void> {
  rmSync(folder, { recursive: true, force: true });
  mkdirSync(folder, { recursive: true });
  const store = await openSqliteStore(join(folder, 'events.db'));
  const files = { projectionsFile: join(folder, 'projections.db'), wakeupsFile: join(folder, 'wakeups.db') };
  const { ledger, kit, bus, close } = await inProcess({ store, folder, complete, perform: undefined, files });
  const connection = { kind: 'wait', ms: 365 * 24 * HOUR, signal } as const;
  const { definition } = pin({ tools: { parcel: { effect: 'read', connection } } });
  await kit.ledger.ask('publish', { bundle: { definitions: [definition], budgets: [], alerts: [] }, actor });
  ledger.start();
  let next = 0;
  const start = (id: string): Promise<void> =>
    new Promise((resolve, reject) => {
      const listening = bus.listen(TOPICS.settled(runIdOf('shop', id)), () => {
        void listening.stop();
        resolve();
      });
      submit(kit.ledger, id).catch(reject);
    });
  await Promise.all(
    Array.from({ length: AT_ONCE }, async () => {
      while (next < runs) await start(`order-${next++}`);
    }),
  );
  await ledger.views.runs({ limit: 1 });
  await close();
  await store.close();
}

async function serving(folder: string, use: (server: Server) => Promise<void>): Promise<void> {
  const project = createProject({}, { BELAY_DATA: folder });
  try {
    const server = await project.serve();
    await use(server);
    await server.stop();
  } finally {
    await project.close();
  }
}

async function storeOf(runs: number): Promise<string> {
  const folder = join(ROOT, '.cache', `waiting-${runs}`);
  if (!existsSync(folder)) {
    await fill(`${folder}-part`, runs);
    renameSync(`${folder}-part`, folder);
  }
  // A first start seals every stream and rebuilds what has changed, which is no part of being idle.
  await serving(folder, ({ child }) => untilQuiet({ pids: [child.pid] }, PATIENCE_S));
  return folder;
}

async function measure(runs: number): Promise<{ mib: number; percent: number }> {
  const found = { mib: 0, percent: 0 };
  await serving(await storeOf(runs), async ({ child, get }) => {
    const before = cpuMs([child.pid]);
    await sleep(IDLE_MS);
    found.percent = ((cpuMs([child.pid]) - before) / IDLE_MS) * 100;
    found.mib = Number(/VmRSS:\s*(\d+)/.exec(readFileSync(`/proc/${child.pid}/status`, 'utf8'))?.[1]) / 1024;
    const last = runs > 0 && (await get(`/api/agent-runs/${runIdOf('shop', `order-${runs - 1}`)}`));
    if (last && last.waitingFor !== 'event') throw new Error('The last run is not waiting.');
  });
  console.log(`${runs} waiting runs: ${found.mib.toFixed()} MiB, ${found.percent.toFixed(1)}% of a core`);
  return found;
}

if (process.argv[3] === 'fill') await storeOf(RUNS);
else {
  const [empty, full] = [await measure(0), await measure(RUNS)];
  const [mib, percent] = [full.mib - empty.mib, full.percent - empty.percent];
  console.log(
    `Added: ${mib.toFixed()} MiB (at most ${MOST_MIB}), ${percent.toFixed(1)}% (at most ${MOST_PERCENT}%)`,
  );
  process.exitCode = mib <= MOST_MIB && percent <= MOST_PERCENT ? 0 : 1;
}
