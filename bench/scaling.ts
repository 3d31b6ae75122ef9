// How throughput grows from one executor to four, when the tool and not the processor is the limit.
import { availableParallelism, cpus, loadavg } from 'node:os';
import { setTimeout as sleep } from 'node:timers/promises';
import { createProject, settingsFor, until } from '../test/support/belay.ts';
import { startModelServer } from '../test/support/model-server.ts';
import { startNats } from '../test/support/nats.ts';
import { json, startToolServer } from '../test/support/tool-server.ts';

const TOOL_MS = 3000;
/** The slots of each executor that the tool may use. One more is kept for other tools. */
const CONCURRENCY = 4;
/** Runs for each slot, so that both measurements last about equally long. */
const ROUNDS = 15;
const EXECUTORS = 4;
const TARGET = 3.5;

type Project = ReturnType<typeof createProject>;
type Server = Awaited<ReturnType<Project['serve']>>;

const model = await startModelServer(({ messages }) =>
  messages.at(-1)?.role === 'tool' ? { text: 'Done.' } : { calls: [{ name: 'slow', args: {} }] },
);
const tool = await startToolServer(() => sleep(TOOL_MS, json({ done: true })));
const nats = await startNats();
const files = {
  'belay.yaml': settingsFor(model),
  'tools/slow.yaml': { name: 'slow', http: { url: tool.url } },
  'agents/bench.yaml': { name: 'bench', instructions: 'Help.', tools: [{ name: 'slow', authority: 'auto' }] },
};
const project = createProject(files, { BELAY_NATS_URL: nats.url });

function addExecutor(): Promise<Server> {
  return project.serve(['tool-executor'], { BELAY_CONCURRENCY: String(CONCURRENCY + 1) });
}

/** Runs a second, from the first run's start to the last run's end. */
async function measure(belay: Server, count: number): Promise<number> {
  const since = new Date().toISOString();
  const calls = tool.requests.length + count;
  await Promise.all(
    Array.from({ length: count }, () => belay.submit({ definition: 'bench', intent: 'Go.' })),
  );
  await until(() => tool.requests.length >= calls, 'every call', 2 * count * TOOL_MS);
  await until(async () => (await belay.get('/api/agent-runs?status=running&limit=1')).runs.length === 0);
  const { runs } = await belay.get(`/api/agent-runs?status=completed&since=${since}&limit=1000`);
  if (runs.length !== count) throw new Error(`Only ${runs.length} of ${count} runs completed.`);
  const times = (field: string): number[] =>
    runs.map((run: Record<string, string>) => Date.parse(run[field]));
  return (1000 * count) / (Math.max(...times('endedAt')) - Math.min(...times('startedAt')));
}

async function report(belay: Server, executors: number): Promise<number> {
  const slots = executors * CONCURRENCY;
  await measure(belay, 2 * slots);
  const rate = await measure(belay, ROUNDS * slots);
  const most = (1000 * slots) / TOOL_MS;
  console.log(
    `${executors} × ${CONCURRENCY} slots: ${rate.toFixed(2)} runs/s, where the tool allows ${most.toFixed(2)}`,
  );
  return rate;
}

try {
  console.log(`${availableParallelism()} cores of ${cpus()[0]?.model}, Node ${process.versions.node}`);
  console.log(`Load average ${loadavg()[0]?.toFixed(1)}; the tool takes ${TOOL_MS} ms`);
  const [belay] = await Promise.all([
    project.serve(['ledger', 'planner', 'guard', 'gateway']),
    addExecutor(),
  ]);
  const one = await report(belay, 1);
  await Promise.all(Array.from({ length: EXECUTORS - 1 }, addExecutor));
  const gain = (await report(belay, EXECUTORS)) / one;
  console.log(`${gain.toFixed(2)} times the throughput; the target is ${TARGET}`);
  if (gain < TARGET) process.exitCode = 1;
} finally {
  await project.close();
  await Promise.all([model.close(), tool.close(), nats.stop()]);
}
