// What the manual starts from a clone of the repository. No container is started: each of Belay's services in the
// Compose file is a plain process, with the image's variables and its own, and a folder for each volume.
import { cpSync, existsSync, readFileSync, symlinkSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { parse as parseEnv } from 'dotenv';
import { afterAll, beforeAll, describe, expect, onTestFinished, test } from 'vitest';
import { parse } from 'yaml';
import { run } from '../../scripts/programs.mjs';
import { api, BELAY, createProject, ROOT, until } from '../support/belay.ts';
import { inShell, serverIn, textsUnder } from '../support/doc-shell.ts';
import { startKurrentDouble } from '../support/kurrent-double/index.ts';
import { startNats } from '../support/nats.ts';

const read = (file) => readFileSync(join(ROOT, file), 'utf8');
const ownProject = () => createProject({}, { BELAY_ADMIN_KEY: undefined, BELAY_STORE_URL: undefined });

describe("the Compose file's services", () => {
  let nats, double, project, containers;

  /** The image's folders and addresses become the test's. What a service does not mount, it does not have. */
  function environmentOf(name, { environment, volumes = [] }) {
    const image = parseEnv(/^ENV ((?:.*\\\n)*.*)/m.exec(read('Dockerfile'))![1].replaceAll(' \\', ''));
    const env = { ...image, ...environment, BELAY_HOST: '127.0.0.1', BELAY_PORT: '0' };
    const mounts = Object.fromEntries(
      volumes.map((it) => (it.target ? [it.target, join(ROOT, it.source)] : it.split(':').toReversed())),
    );
    for (const folder of ['BELAY_DATA', 'BELAY_DEFINITIONS'])
      env[folder] = mounts[env[folder]] ?? join(name, env[folder]);
    const servers = { 'nats://nats:4222': nats.url, 'kurrentdb://kurrentdb:2113?tls=false': double.url };
    for (const [variable, url] of Object.entries(env).filter(([key]) => key.endsWith('_URL'))) {
      if (!(url in servers)) throw new Error(`${name} names a server that the test did not start: ${url}`);
      env[variable] = servers[url];
    }
    return env;
  }

  /** Runs the lines under a heading that reach into a container, and gives what each printed. */
  async function follow(heading) {
    const [text] = textsUnder('guides/deploying', heading);
    const printed = [];
    for (const [, verb, name, rest] of text.matchAll(/^docker compose (exec|cp) ([\w-]+)[ :](.*)/gm)) {
      const { env } = containers[name];
      const line = verb === 'cp' ? `cp ${rest}` : rest;
      const { stdout, stderr, failed } = await inShell(project, line, { '/data': env.BELAY_DATA }, env);
      expect(failed, stderr).toEqual([]);
      printed.push(stdout);
    }
    return printed;
  }

  beforeAll(async () => {
    [nats, double] = await Promise.all([startNats(), startKurrentDouble()]);
    project = ownProject();
    const withDefaults = read('docker-compose.yml').replaceAll(
      /\$\{\w+:-(.*?)}/g,
      (_, value) => value || "''",
    );
    const services = Object.entries(parse(withDefaults, { merge: true }).services);
    const starting = services
      .filter(([, { build }]) => build)
      .map(async ([name, service]) => {
        const env = environmentOf(name, service);
        const { url } = await project.ready(project.start([...service.command, '--json'], env));
        return [name, { env, url, check: service.healthcheck.test }];
      });
    containers = Object.fromEntries(await Promise.all(starting));
  });

  afterAll(async () => {
    await project?.close();
    await Promise.all([nats?.stop(), double?.stop()]);
  });

  test('pass their health checks', async () => {
    expect(Object.keys(containers)).toHaveLength(6);
    for (const { url, check } of Object.values(containers)) {
      const [kind, program, ...args] = check.map((word) => word.replace('http://127.0.0.1:7400', url));
      expect([kind, program, args.join()]).toEqual(['CMD', 'node', expect.stringContaining(url)]);
      await run(process.execPath, args);
    }
  });

  test("complete an example's run, and answer the guide's commands", async () => {
    const { url, env } = containers.gateway;
    const key = readFileSync(join(project.dir, env.BELAY_DATA, 'admin.key'), 'utf8');
    const gateway = api(url, key.trim());
    const intent = { definition: 'member-concierge', intent: 'hello', input: { memberId: 'M-1001' } };
    const { runId, status } = await gateway.run(intent);
    expect(status).toBe('completed');
    await until(async () => (await gateway.get('/api/agent-runs')).runs.length > 0);

    expect(await follow('Docker Compose')).toEqual([key, expect.stringContaining(runId)]);
    await follow('Backups');
    expect(['signing.key', 'naming.key'].filter((file) => !existsSync(join(project.dir, file)))).toEqual([]);
  });
});

test("the partner's example starts as its guide says, and the API key that it makes is confined", async () => {
  const project = ownProject();
  onTestFinished(() => project.close());
  cpSync(join(ROOT, 'examples/partner-agent'), join(project.dir, 'examples/partner-agent'), {
    recursive: true,
  });
  symlinkSync(join(ROOT, 'node_modules'), join(project.dir, 'node_modules'));
  symlinkSync(dirname(BELAY), join(project.dir, 'dist'));
  const [start, create] = textsUnder('guides/mcp-tools', "Example: govern a server for someone else's agent");
  const { scripts } = JSON.parse(read('package.json'));

  const { services, env } = serverIn(start, { 'npm start': scripts.start, 'node dist/belay.js': 'belay' });
  const { url } = await project.serve(services, env);
  const { stdout, stderr, failed } = await inShell(project, create);

  expect(failed, stderr).toEqual([]);
  const partner = api(url, /bly_\S+/.exec(stdout)![0]);
  expect(await partner.get('/api/me')).toMatchObject({ definition: 'partner-agent', scopes: ['files'] });
});
