import { execFileSync } from 'node:child_process';
import { existsSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { post } from './driver.mjs';
import { freePort, launch, ROOT, scratchFolder, startNode } from './processes.mjs';

const BENCH = join(ROOT, 'bench');
const RESTATE = join(
  BENCH,
  'node_modules',
  '@restatedev',
  `restate-server-${process.platform}-${process.arch}`,
  'bin',
  'restate-server',
);

export function installPeers() {
  if (![RESTATE, join(BENCH, 'node_modules', '@dbos-inc')].every((path) => existsSync(path)))
    execFileSync('npm', ['ci'], { cwd: BENCH, stdio: ['ignore', 2, 2] });
}

function subject(folder, processes, url) {
  return {
    pids: processes.map(({ child }) => child.pid),
    dataFolder: folder,
    async run(intent) {
      const outcome = await post(url, { intent });
      if (outcome !== 'Done.') throw new Error(`A run gave ${JSON.stringify(outcome)}.`);
    },
    stop: () => Promise.all(processes.map((it) => it.stop())),
    remove: () => rmSync(folder, { recursive: true, force: true }),
  };
}

function startService(name, world, transport, folder, variables) {
  const env = { PATH: process.env.PATH, RESTATE_LOGGING: 'ERROR', ...variables };
  return startNode([join(BENCH, 'peers', `${name}.mjs`), world.url, transport], { cwd: folder, env });
}

async function startRestate(service, folder) {
  const [ingress, admin, node] = [await freePort(), await freePort(), await freePort()];
  const env = {
    RESTATE_BASE_DIR: folder,
    RESTATE_DISABLE_TELEMETRY: 'true',
    DO_NOT_TRACK: '1',
    RESTATE_LOG_FILTER: 'error',
    RESTATE_LISTEN_MODE: 'tcp',
    RESTATE_BIND_ADDRESS: `127.0.0.1:${node}`,
    RESTATE_ADVERTISED_ADDRESS: `http://127.0.0.1:${node}`,
    RESTATE_INGRESS__BIND_ADDRESS: `127.0.0.1:${ingress}`,
    RESTATE_ADMIN__BIND_ADDRESS: `127.0.0.1:${admin}`,
  };
  const server = launch(RESTATE, ['--no-logo'], { cwd: folder, env, stdio: ['ignore', 'ignore', 'inherit'] });
  for (let tries = 1; ; tries++) {
    try {
      await post(`http://127.0.0.1:${admin}/deployments`, { uri: service.url });
      return subject(folder, [service, server], `http://127.0.0.1:${ingress}/agent/run`);
    } catch (error) {
      if (tries === 120) throw error;
      await sleep(500);
    }
  }
}

/** `transport` is `fetch` or `undici`. */
export async function startPeer(name, world, transport, variables = {}) {
  const folder = scratchFolder();
  const service = await startService(name, world, transport, folder, variables);
  return name === 'restate' ? startRestate(service, folder) : subject(folder, [service], service.url);
}
