// What runs that wait for a signal add to an idle server. It reads /proc, so it needs Linux. Usage: [runs]
import { mkdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { runIdOf, TOPICS, type ModelAnswer } from '@belay/contracts';
import { openSqliteStore } from '@belay/store';
import { HOUR, pin } from '../libs/core/src/testing/definition.ts';
import { createProject } from '../test/support/belay.ts';
import { inProcess } from '../test/support/in-process.ts';
import { cpuMs } from './speed/processes.mjs';

const RUNS = Number(process.argv[2] ?? 100_000);
const AT_ONCE = 256;
const IDLE_MS = 20_000;
const [MOST_MIB, MOST_PERCENT] = [50, 5];
const actor = { name: 'bench' };
const signal = { event: 'parcel.arrived', key: 'input.order' };

async function complete(): Promise<ModelAnswer> {
  const charge = { usage: { inputTokens: 1, outputTokens: 1, totalTokens: 2 }, usd: 0 };
  const calls = [{ tool: 'parcel', args: {} }];
  return { ok: true, model: 'scripted', reply: { text: '', calls, finish: 'complete' }, charge };
}

/** Each run waits under a key of its own. */
async function fill(folder: string, runs: number): Promise<void> {
  mkdirSync(folder);
  const store = await openSqliteStore(join(folder, 'events.db'));
  const files = { projectionsFile: join(folder, 'projections.db'), wakeupsFile: join(folder, 'wakeups.db') };
  const { ledger, kit, bus, close } = await inProcess({ store, folder, complete, perform: undefined, files });
  const connection = { kind: 'wait', ms: 72 * HOUR, signal } as const;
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
      const intent = { definition: 'shop', id, intent: 'Return it.', input: { order: id } };
      kit.ledger.ask('submit', { intent, actor }).catch(reject);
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

const projects = [0, RUNS].map(() => createProject());
try {
  await Promise.all([fill(projects[0].dataDir, 0), fill(projects[1].dataDir, RUNS)]);
  console.log(`Made ${RUNS} waiting runs in ${Math.round(process.uptime())} s.`);
  const servers = await Promise.all(projects.map((it) => it.serve()));
  const cpu = (): number[] => servers.map(({ child }) => cpuMs([child.pid]));
  // A first start seals every stream, once.
  for (let before = [0, 0], tries = 0; tries < 30 && cpu()[1] - before[1] > 200; tries++) {
    before = cpu();
    await sleep(2000);
  }
  await Promise.all(servers.map((it) => it.stop()));
  servers.splice(0, 2, ...(await Promise.all(projects.map((it) => it.serve()))));
  const before = cpu();
  await sleep(IDLE_MS);
  const percent = cpu().map((ms, index) => ((ms - before[index]) / IDLE_MS) * 100);
  const mib = servers.map(
    ({ child }) =>
      Number(/VmRSS:\s*(\d+)/.exec(readFileSync(`/proc/${child.pid}/status`, 'utf8'))?.[1]) / 1024,
  );
  const { calls } = await servers[1].post('/api/signals', {
    id: 'last',
    event: signal.event,
    key: `order-${RUNS - 1}`,
  });
  if (calls !== 1) throw new Error('The last run was not waiting.');
  for (const [index, name] of ['No runs', `${RUNS} waiting`].entries())
    console.log(`${name}: ${mib[index].toFixed()} MiB, ${percent[index].toFixed(1)}% of a core`);
  const [addedMib, addedPercent] = [mib[1] - mib[0], percent[1] - percent[0]];
  console.log(
    `Added: ${addedMib.toFixed()} MiB (at most ${MOST_MIB}), ${addedPercent.toFixed(1)}% (at most ${MOST_PERCENT}%)`,
  );
  process.exitCode = addedMib <= MOST_MIB && addedPercent <= MOST_PERCENT ? 0 : 1;
} finally {
  for (const project of projects) {
    // Replaying them all would take longer than the benchmark.
    project.damaged = true;
    await project.close();
  }
}
