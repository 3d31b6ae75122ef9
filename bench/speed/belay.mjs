// Belay as users run it: the built command, with its default settings.
import { rmSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { findNatsServer } from '../../scripts/nats-server.mjs';
import { writeDefinitions } from './definitions.mjs';
import { get, post } from './driver.mjs';
import { freePort, launch, ROOT, scratchFolder, startNode } from './processes.mjs';

export const COMMAND = join(ROOT, process.env.BELAY_BUILD_DIR ?? 'dist', 'belay.js');
const KEY = 'bench-key';

async function startNats(folder) {
  const port = await freePort();
  const args = ['-a', '127.0.0.1', '-p', String(port), '-js', '-sd', join(folder, 'nats')];
  const server = launch(await findNatsServer(), args, { stdio: 'ignore' });
  await sleep(200);
  return { ...server, url: `nats://127.0.0.1:${port}` };
}

function clientOf(url, pids) {
  const headers = { authorization: `Bearer ${KEY}` };
  const send = (path, body) => post(url + path, body, headers);
  const as = (definition, { expected = 'completed', thread } = {}) => ({
    pids,
    /** Resolves once the run is stored. */
    submit: (intent) => send('/api/agent-runs', { definition, intent }),
    async run(intent) {
      const summary = await send('/api/agent-runs?wait=10m', { definition, intent, thread });
      if (summary.status !== expected) throw new Error(`A run ended ${summary.status}: ${summary.outcome}`);
      return summary;
    },
  });
  return { ...as('plain'), as, send, get: (path) => get(url + path, headers) };
}

/**
 * Give the `folder` of an earlier start to go on with its store. A `cluster` lists processes on NATS, each as
 * `{ services, variables }`, with the gateway in the last. `pids` has them in that order, and then NATS.
 */
export async function startBelay(world, { cluster, folder = scratchFolder(), variables = {} } = {}) {
  writeDefinitions(folder);
  const nats = cluster && (await startNats(folder));
  const env = {
    PATH: process.env.PATH,
    WORLD_URL: world.url,
    BELAY_ADMIN_KEY: KEY,
    BELAY_LOG_LEVEL: 'warn',
    BELAY_NATS_URL: nats?.url,
    ...variables,
  };
  const flags = process.env.BENCH_NODE_FLAGS?.split(' ') ?? [];
  const processes = await Promise.all(
    (cluster ?? [{ services: [] }]).map((it, index, all) =>
      startNode([...flags, COMMAND, 'serve', ...it.services, '--json'], {
        cwd: folder,
        env: { ...env, ...it.variables, BELAY_PORT: index === all.length - 1 ? '0' : undefined },
      }),
    ),
  );
  const pids = [...processes, ...(nats ? [nats] : [])].map(({ child }) => child.pid);
  return {
    ...clientOf(processes.at(-1).url, pids),
    folder,
    env,
    dataFolder: join(folder, '.belay'),
    async stop(signal) {
      await Promise.all(processes.map((it) => it.stop(signal)));
      await nats?.stop();
    },
    remove: () => rmSync(folder, { recursive: true, force: true }),
  };
}
