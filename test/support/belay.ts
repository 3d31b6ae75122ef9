// Runs the built command in real processes, on a definitions folder and data folder of the test's own.
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname, join, resolve } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { stringify } from 'yaml';
import { withFreshSchema } from './postgres.ts';
import { expectServerToReplay, expectStoreToReplay } from './replay.ts';

export const ROOT = resolve(import.meta.dirname, '../..');
export const BELAY = join(process.env.BELAY_BUILD_DIR ?? join(ROOT, 'dist'), 'belay.js');
export const ADMIN_KEY = 'test-admin-key';
export const SERVICES = ['ledger', 'planner', 'guard', 'tool-executor', 'gateway'];

/** The server that all projects use when BELAY_TEST_STORE is `postgres`. */
export const SHARED_POSTGRES = process.env.BELAY_TEST_POSTGRES_URL;

/** Polls until `probe` gives something truthy, and returns that. */
export async function until(probe, what = probe.toString(), timeoutMs = 50_000) {
  const deadline = Date.now() + timeoutMs;
  for (;;) {
    const value = await probe();
    if (value) return value;
    if (Date.now() > deadline) throw new Error(`Gave up waiting for ${what}`);
    await sleep(25);
  }
}

/** A belay.yaml whose default model is the loopback server. */
export function settingsFor(modelServer, model = {}, rest = {}) {
  const price = { input: 1, output: 2 };
  return { models: { default: { model: 'test-model', baseUrl: modelServer.url, price, ...model } }, ...rest };
}

export const typesOf = (trajectory) => trajectory.events.map((event) => event.type);
export const eventsOf = (trajectory, type) => trajectory.events.filter((event) => event.type === type);

/**
 * A temporary project. `files` maps paths inside its definitions folder to text, or to values to save as YAML.
 * Call `close()` when done: it ends every process that the project started, and replays every run in its store.
 * A test that damages the store on purpose sets `project.damaged`.
 */
export function createProject(files = {}, environment = {}) {
  const dir = mkdtempSync(join(tmpdir(), 'belay-'));
  const children = new Set();
  const baseEnvironment = {
    PATH: process.env.PATH,
    BELAY_PORT: '0',
    BELAY_ADMIN_KEY: ADMIN_KEY,
    ...(SHARED_POSTGRES && { BELAY_STORE_URL: withFreshSchema(SHARED_POSTGRES) }),
    ...environment,
  };

  /** A `launcher` is a command that runs it, such as `['ip', 'netns', 'exec', name]`. */
  function start(args, env, launcher = []) {
    const [program, ...rest] = [...launcher, process.execPath, BELAY, ...args];
    const child = spawn(program, rest, {
      cwd: dir,
      env: { ...baseEnvironment, ...env },
    });
    const output = { stdout: '', stderr: '' };
    child.stdout.setEncoding('utf8').on('data', (text) => (output.stdout += text));
    child.stderr.setEncoding('utf8').on('data', (text) => (output.stderr += text));
    const exited = once(child, 'close').then(([code]) => code);
    const started = { child, output, exited };
    children.add(started);
    void exited.then(() => children.delete(started));
    return started;
  }

  const project = {
    dir,
    dataDir: join(dir, '.belay'),
    environment: baseEnvironment,
    damaged: false,
    start,

    write(more) {
      for (const [path, content] of Object.entries(more)) {
        const file = join(dir, 'definitions', path);
        mkdirSync(dirname(file), { recursive: true });
        writeFileSync(
          file,
          typeof content === 'string' ? content : stringify(content, { aliasDuplicateObjects: false }),
        );
      }
    },

    /** Runs one command to its end. A variable set to undefined is left out. */
    async belay(args, env = {}) {
      const { child, output, exited } = start(args, env);
      child.stdin.end();
      return { code: await exited, ...output };
    },

    /** Starts `belay serve`. Only a gateway gets a port, unless `env` gives one. */
    launch(services = [], env = {}, launcher = []) {
      const port = services.length === 0 || services.includes('gateway') ? {} : { BELAY_PORT: undefined };
      return start(['serve', ...services, '--json'], { ...port, ...env }, launcher);
    },

    /** The same, and waits until it is ready. */
    serve: (services = [], env = {}) => project.ready(project.launch(services, env)),

    async ready({ child, output, exited }) {
      await until(() => output.stdout.includes('\n') || child.exitCode !== null, 'belay serve to start');
      if (child.exitCode !== null)
        throw new Error(`belay serve exited with ${child.exitCode}: ${output.stderr}`);
      const { url } = JSON.parse(output.stdout);
      const signal = (name) => (child.kill(name), exited);
      return {
        url,
        child,
        output,
        exited,
        kill: () => signal('SIGKILL'),
        stop: () => signal('SIGTERM'),
        ...api(url),
      };
    },

    /** The five services, each in its own process. The result is the gateway, with `processes` by service name. */
    async cluster(natsUrl, env = {}) {
      const all = await Promise.all(
        SERVICES.map((name) => project.serve([name], { BELAY_NATS_URL: natsUrl, ...env })),
      );
      const processes = Object.fromEntries(SERVICES.map((name, index) => [name, all[index]]));
      return { ...processes.gateway, processes };
    },

    async close() {
      await Promise.all([...children].map(({ child, exited }) => (child.kill('SIGKILL'), exited)));
      try {
        if (project.damaged) return;
        await expectStoreToReplay(join(project.dataDir, 'events.db'));
        if (SHARED_POSTGRES) await expectServerToReplay(baseEnvironment.BELAY_STORE_URL);
      } finally {
        rmSync(dir, { recursive: true, force: true });
      }
    },
  };
  project.write(files);
  return project;
}

/** Plain HTTP calls to a gateway, with the admin key unless another is given. */
export function api(url, defaultKey = ADMIN_KEY) {
  async function request(method, path, body, key = defaultKey) {
    const response = await fetch(url + path, {
      method,
      headers: {
        ...(key && { authorization: `Bearer ${key}` }),
        ...(body && { 'content-type': 'application/json' }),
      },
      body: body && JSON.stringify(body),
    });
    const text = await response.text();
    return { status: response.status, headers: response.headers, body: text ? JSON.parse(text) : undefined };
  }

  async function ok(method, path, body) {
    const response = await request(method, path, body);
    if (response.status >= 300)
      throw new Error(`${method} ${path}: ${response.status} ${JSON.stringify(response.body)}`);
    return response.body;
  }

  const trajectory = (runId) => ok('GET', `/api/agent-runs/${runId}`);
  const reaching = (runId, wanted) =>
    until(async () => {
      const run = await trajectory(runId);
      return wanted(run) && run;
    }, `run ${runId} to satisfy ${wanted}`);

  return {
    request,
    get: (path) => ok('GET', path),
    post: (path, body = {}) => ok('POST', path, body),
    submit: (intent) => ok('POST', '/api/agent-runs', intent),
    trajectory,
    /** The trajectory, once `wanted` holds of it. */
    reaching,
    /** The trajectory, once the run has ended. */
    ended: (runId) => reaching(runId, ({ endedAt }) => endedAt !== null),
    /** Submits an intent, and gives its trajectory once it has ended or waits for a person. */
    run: async (intent) => trajectory((await ok('POST', '/api/agent-runs?wait=50s', intent)).runId),
  };
}

/** The idempotency key of a call, which for a read is its id. */
export function keySentFor(run, callId) {
  return eventsOf(run, 'tool_called').find((it) => it.callId === callId)?.idempotencyKey ?? callId;
}
