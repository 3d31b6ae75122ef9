// The script behind `npm run cluster`.
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { writeFileSync } from 'node:fs';
import { connect } from 'node:net';
import { join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { api, createProject, ROOT, SERVICES, until } from '../support/belay.ts';
import { startNats } from '../support/nats.ts';

const FILES = {
  'belay.yaml': { models: { default: { model: '', standIn: './stand-in.ts' } } },
  'stand-in.ts': 'export default () => "Hello.";',
  'agents/greeter.yaml': { name: 'greeter' },
};

function isAlive(pid) {
  try {
    return process.kill(pid, 0);
  } catch {
    return false;
  }
}

function startCluster(project, env = {}) {
  const { BELAY_BUILD_DIR, BELAY_TEST_NATS_SERVER } = process.env;
  const child = spawn(process.execPath, [join(ROOT, 'scripts/cluster.mjs')], {
    cwd: project.dir,
    env: {
      ...project.environment,
      BELAY_BUILD_DIR,
      BELAY_TEST_NATS_SERVER,
      BELAY_CLUSTER_NATS_PORT: '0',
      ...env,
    },
  });
  const cluster = {
    child,
    log: '',
    exited: once(child, 'close').then(([code]) => code),
    pids: () => [...cluster.log.matchAll(/Started \S+ as process (\d+)/g)].map(([, pid]) => Number(pid)),
  };
  child.stdout.setEncoding('utf8').on('data', (text) => (cluster.log += text));
  onTestFinished(async () => {
    child.kill('SIGTERM');
    await cluster.exited;
    await project.close();
  });
  return cluster;
}

test('it carries a run through five processes, and Ctrl-C ends them and nothing else', async () => {
  const bystander = await startNats({ jetstream: false });
  onTestFinished(() => bystander.stop());
  const project = createProject(FILES, { BELAY_PORT: undefined });
  writeFileSync(join(project.dir, '.env'), 'BELAY_PORT=0\n');
  const cluster = startCluster(project);

  const [, url] = await until(() => /Ready: HTTP on (\S+),/.exec(cluster.log));
  expect((await api(url).run({ definition: 'greeter', intent: 'hi' })).outcome).toBe('Hello.');
  expect(cluster.pids().filter(isAlive)).toHaveLength(6);
  cluster.child.kill('SIGINT');

  expect(await cluster.exited).toBe(0);
  expect(cluster.pids().filter(isAlive)).toEqual([]);
  expect(cluster.log.match(/Belay is listening/g)).toHaveLength(1);
  const prefixes = cluster.log.match(/^\S+(?= *\| )/gm);
  expect(new Set(prefixes)).toEqual(new Set(['cluster', 'nats', ...SERVICES]));
  const socket = connect(Number(new URL(bystander.url).port), '127.0.0.1');
  expect(String(await once(socket, 'data'))).toMatch(/^INFO/);
  socket.destroy();
});

test('when one process dies it ends the others, says which, and fails', async () => {
  const cluster = startCluster(createProject({ ...FILES, 'agents/greeter.yaml': 'name: [' }));

  expect(await cluster.exited).toBe(1);
  expect(cluster.log).toMatch(/^ledger +\| agents\/greeter\.yaml/m);
  expect(cluster.log).toContain('Stopping, because ledger ended (exit code 2).');
  expect(cluster.pids()).toHaveLength(6);
  expect(cluster.pids().filter(isAlive)).toEqual([]);
});

test('it starts no service on a NATS that is not its own', async () => {
  const other = await startNats({ jetstream: false });
  onTestFinished(() => other.stop());
  const cluster = startCluster(createProject(FILES), { BELAY_CLUSTER_NATS_PORT: new URL(other.url).port });

  expect(await cluster.exited).toBe(1);
  expect(cluster.log).toContain('address already in use');
  expect(cluster.pids()).toHaveLength(1);
});
