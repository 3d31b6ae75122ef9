// Belay as users run it: the built command, with its default settings.
import { mkdirSync, rmSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { findNatsServer } from '../../scripts/nats-server.mjs';
import { TOOL } from '../peers/tool.mjs';
import { post } from './driver.mjs';
import { freePort, launch, ROOT, scratchFolder, startNode } from './processes.mjs';

export const COMMAND = join(ROOT, process.env.BELAY_BUILD_DIR ?? 'dist', 'belay.js');
const KEY = 'bench-key';
const SERVICES = ['ledger', 'planner', 'guard', 'tool-executor', 'gateway'];

function writeDefinitions(folder, world) {
  const model = { model: 'bench', baseUrl: `${world.url}/v1`, price: { input: 1, output: 2 } };
  const loop = { maxSteps: 1000, maxToolCalls: 1000 };
  const grant = { name: TOOL.name, authority: 'auto' };
  // oxlint-disable-next-line unicorn/no-thenable -- the name of a rule's field
  const rules = [{ when: 'args.step > 1000', then: 'review' }];
  const files = {
    'belay.json': {
      models: { default: { ...model, stream: false }, slow: model },
      budgets: { notes: { limit: 1e12, per: 'total' } },
    },
    'tools/note.json': {
      name: TOOL.name,
      description: TOOL.description,
      input: TOOL.parameters,
      http: { url: `${world.url}/tool` },
    },
    'agents/plain.json': { name: 'plain', loop, tools: [grant] },
    'agents/governed.json': {
      name: 'governed',
      loop,
      tools: [{ ...grant, rules, spend: [{ budget: 'notes', amount: 1 }] }],
    },
    'agents/streaming.json': { name: 'streaming', model: 'slow', loop, tools: [grant] },
    'agents/waiting.json': { name: 'waiting', loop, tools: [TOOL.name] },
  };
  for (const [path, content] of Object.entries(files)) {
    mkdirSync(dirname(join(folder, 'definitions', path)), { recursive: true });
    writeFileSync(join(folder, 'definitions', path), JSON.stringify(content));
  }
}

async function startNats(folder) {
  const port = await freePort();
  const args = ['-a', '127.0.0.1', '-p', String(port), '-js', '-sd', join(folder, 'nats')];
  const server = launch(await findNatsServer(), args, { stdio: 'ignore' });
  await sleep(200);
  return { ...server, url: `nats://127.0.0.1:${port}` };
}

/** Give the `folder` of an earlier start to go on with its store. */
export async function startBelay(world, { cluster = false, folder = scratchFolder(), variables = {} } = {}) {
  writeDefinitions(folder, world);
  const nats = cluster ? await startNats(folder) : undefined;
  const env = {
    PATH: process.env.PATH,
    BELAY_ADMIN_KEY: KEY,
    BELAY_LOG_LEVEL: 'warn',
    BELAY_NATS_URL: nats?.url,
    ...variables,
  };
  const flags = process.env.BENCH_NODE_FLAGS?.split(' ') ?? [];
  const serve = (services, port) =>
    startNode([...flags, COMMAND, 'serve', ...services, '--json'], {
      cwd: folder,
      env: { ...env, BELAY_PORT: port },
    });
  const processes = await Promise.all(
    cluster ? SERVICES.map((name) => serve([name], name === 'gateway' ? '0' : undefined)) : [serve([], '0')],
  );
  const { url } = processes.at(-1);
  const pids = [...processes, ...(nats ? [nats] : [])].map(({ child }) => child.pid);

  const as = (definition, expected = 'completed') => ({
    pids,
    async run(intent) {
      const summary = await post(
        `${url}/api/agent-runs?wait=10m`,
        { definition, intent },
        { authorization: `Bearer ${KEY}` },
      );
      if (summary.status !== expected) throw new Error(`A run ended ${summary.status}: ${summary.outcome}`);
      return summary;
    },
  });
  return {
    ...as('plain'),
    as,
    folder,
    env,
    dataFolder: join(folder, '.belay'),
    async stop() {
      await Promise.all(processes.map((it) => it.stop()));
      await nats?.stop();
    },
    remove: () => rmSync(folder, { recursive: true, force: true }),
  };
}
