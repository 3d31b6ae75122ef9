// One log, on real NATS, whose projections are rebuilt, deleted and damaged in turn. The tests build on each other.
import { spawnSync } from 'node:child_process';
import { mkdirSync, rmSync, symlinkSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { connect } from '@nats-io/transport-node';
import Database from 'better-sqlite3';
import { afterAll, beforeAll, expect, test } from 'vitest';
import { BELAY, settingsFor, until } from '../support/belay.ts';
import { filesUnder } from '../support/doc-examples.ts';
import { startNats } from '../support/nats.ts';
import { agentWith, auto, createScripted } from '../support/scripted.ts';
import { json, startToolServer } from '../support/tool-server.ts';

const ON_A_TERMINAL = 'import os, pty, sys; sys.exit(os.WEXITSTATUS(pty.spawn(sys.argv[1:])))';
const hasTerminal = spawnSync('python3', ['-c', 'import pty']).status === 0;
const OFFLINE = { BELAY_NATS_URL: undefined };

const intents = (body: string, version = 1) => ({
  'projections/intents.js': `
    import { defineProjection } from 'belay-harness';
    export default defineProjection({
      name: 'intents', version: ${version}, events: ['user_intent'], initial: 0,
      key: (event) => event.intent,
      evolve(count, event) { ${body} },
    });`,
});

let nats, listener, alerts, world, project, belay, before, effectsBefore;
const outcomes: string[] = [];

const effects = () => ({
  tools: world.tools.requests.length,
  models: world.model.requests.length,
  alerts: alerts.requests.length,
  outcomes: outcomes.length,
});

async function answers() {
  const { runs } = await belay.get('/api/agent-runs');
  return {
    runs,
    trajectories: await Promise.all(runs.map(({ runId }) => belay.trajectory(runId))),
    approvals: await belay.get('/api/approvals?status=all'),
    budgets: await belay.get('/api/budgets'),
    definitions: await belay.get('/api/definitions'),
    toolUse: await belay.get('/api/projections/tool-use'),
  };
}

async function command(args: string[], env = {}) {
  const { code, stdout, stderr } = await project.belay([...args, '--json'], env);
  expect(code, stderr).toBe(0);
  return JSON.parse(stdout);
}

function query(file: string, sql: string) {
  const database = new Database(file, { readonly: true });
  try {
    return database.prepare(sql).pluck().get() as number;
  } finally {
    database.close();
  }
}

const logLength = () => query(join(project.dataDir, 'events.db'), 'SELECT count(*) FROM records');
const projectionsFile = () => join(project.dataDir, 'projections.db');

beforeAll(async () => {
  nats = await startNats();
  listener = await connect({ servers: nats.url });
  listener.subscribe('belay.outcomes.>', { callback: (_, { subject }) => void outcomes.push(subject) });
  await listener.flush();
  alerts = await startToolServer(() => json({}));
  world = await createScripted(
    ({ model }) => ({
      'belay.yaml': settingsFor(
        model,
        {},
        {
          budgets: { money: { limit: 100, per: 'total' } },
          alerts: [{ on: ['approval_requested', 'tool_failed'], webhook: { url: alerts.url } }],
        },
      ),
      'agents/agent.yaml': agentWith('agent', {
        tools: [
          auto('read'),
          { name: 'write', authority: 'review', spend: [{ budget: 'money', amount: 30 }] },
        ],
      }),
      ...filesUnder('docs/guides/custom-projections.md', 'Write one'),
    }),
    { BELAY_NATS_URL: nats.url },
  );
  ({ project } = world);
  belay = await project.serve();

  const calling = (tool, ...replies) =>
    belay.run(world.script([{ calls: [world.endpoint(...replies).call(tool)] }]).intent);
  await calling('read');
  await calling('read', json({}, 404));
  const approved = await calling('write');
  const [{ approvalId }] = (await belay.get('/api/approvals')).approvals;
  await belay.post(`/api/approvals/${approvalId}`, { decision: 'approve' });
  await belay.ended(approved.runId);
  await calling('write');
  await until(() => alerts.requests.length === 3 && outcomes.length === 3);
  before = await answers();
  effectsBefore = effects();
});

afterAll(async () => {
  await world?.close();
  await Promise.all([listener?.close(), alerts?.close()]);
  await nats?.stop();
});

test("the docs' projection is read by page and by key", async () => {
  const first = await belay.get('/api/projections/tool-use?limit=1');
  const second = await belay.get(`/api/projections/tool-use?limit=1&cursor=${first.nextCursor}`);

  expect(first.entries).toEqual([{ key: 'read', state: { calls: 2, failures: 1 } }]);
  expect(second).toEqual({ entries: [{ key: 'write', state: { calls: 1, failures: 0 } }], nextCursor: null });
  expect(await belay.get('/api/projections/tool-use/read')).toEqual(first.entries[0]);
  const wrong = ['tool-use/none', 'none', 'runs', 'tool-use?cursor=*'];
  const replies = await Promise.all(wrong.map((path) => belay.request('GET', `/api/projections/${path}`)));
  expect(replies.map(({ status }) => status)).toEqual([404, 404, 404, 400]);
});

test('a server gives the same answers during and after a rebuild, which counts the whole log', async () => {
  expect([before.runs.length, before.approvals.approvals.length, before.budgets.budgets[0].used]).toEqual([
    4, 2, 30,
  ]);
  const least = logLength();
  const rebuilding = { over: false };
  const rebuilt = command(['projections', 'rebuild']).finally(() => (rebuilding.over = true));
  while (!rebuilding.over) expect(await answers()).toEqual(before);

  const { events } = await rebuilt;
  // The outbox may note its place in the log meanwhile.
  expect(events).toBeGreaterThanOrEqual(least);
  expect(events).toBeLessThanOrEqual(logLength());
  expect(await answers()).toEqual(before);
  const { projections } = await command(['projections', 'status']);
  expect(projections).toContainEqual(expect.objectContaining({ name: 'runs', state: 'current', lag: 0 }));
  expect(await project.belay(['projections', 'rebuild', 'rns'])).toMatchObject({
    code: 2,
    stderr: expect.stringContaining('There is no projection "rns" here. The projections are runs, '),
  });
});

test('a rebuild reaches a ledger that has a projections file of its own', async () => {
  const data = join(project.dir, 'second');
  mkdirSync(data);
  symlinkSync(join(project.dataDir, 'events.db'), join(data, 'events.db'));
  const second = await project.serve(['ledger'], {
    BELAY_DATA: data,
    BELAY_NAMING_KEY_FILE: join(project.dataDir, 'naming.key'),
  });

  const { rebuildId } = await belay.post('/api/rebuilds', { name: 'runs' });

  const rebuilt = `SELECT count(*) FROM copies WHERE role = 'live' AND rebuildId = '${rebuildId}'`;
  for (const file of [projectionsFile(), join(data, 'projections.db')])
    await until(() => query(file, rebuilt) === 1);
  expect(await answers()).toEqual(before);
  await second.stop();
});

test('with no server up, the commands work on a deleted file', async () => {
  await belay.stop();
  rmSync(projectionsFile());

  expect(await command(['projections', 'rebuild'], OFFLINE)).toEqual({ events: logLength() });
  const { stdout } = await project.belay(['projections', 'status'], OFFLINE);
  expect(stdout).toMatch(new RegExp(`^tool-use +${logLength()} +0 +current$`, 'm'));
});

test.skipIf(!hasTerminal)('a terminal gets a progress bar', () => {
  const args = ['-c', ON_A_TERMINAL, process.execPath, BELAY, 'projections', 'rebuild', 'runs'];
  const env = { ...project.environment, ...OFFLINE };
  const { stdout } = spawnSync('python3', args, { cwd: project.dir, env, encoding: 'utf8' });

  expect(stdout).toMatch(/\[[#-]{30}\] +\d+% {2}\d+ of \d+ events/);
  expect(stdout).toContain(`Rebuilt runs from ${logLength()} events`);
});

test.each([
  ['deleted', () => rmSync(projectionsFile())],
  ['overwritten', () => writeFileSync(projectionsFile(), 'not a database, '.repeat(1000))],
])('a server rebuilds a file that was %s, and gives the same answers', async (_, spoil) => {
  await belay.stop();
  spoil();
  belay = await project.serve();

  expect(await answers()).toEqual(before);
  await until(async () => (await belay.request('GET', '/readyz')).status === 200);
});

test('none of that called a tool or a model, published an outcome or sent an alert', async () => {
  // Alerts and outcomes go out in the order of the log, so whatever was sent again came before this run's.
  const { runId } = await belay.run(
    world.script([{ calls: [world.endpoint(json({}, 404)).call('read')] }]).intent,
  );
  await until(() => outcomes.at(-1)?.endsWith(runId) && alerts.requests.at(-1).body.runId === runId);

  const { tools, models, alerts: sent, outcomes: published } = effectsBefore;
  expect(effects()).toEqual({
    tools: tools + 1,
    models: models + 2,
    alerts: sent + 1,
    outcomes: published + 1,
  });
});

test('a fold that throws stops only its own projection, which goes on once it is mended', async () => {
  await belay.stop();
  project.write(
    intents(`if (event.intent === 'script-1') throw new Error('No such luck.'); return count + 1;`),
  );
  belay = await project.serve([], OFFLINE);

  const status = await project.belay(['projections', 'status']);
  expect(status.code).toBe(1);
  expect(status.stdout).toMatch(
    /^tool-use .* current\nintents .* failed$|^intents .* failed\ntool-use .* current$/m,
  );
  expect(status.stderr).toMatch(/intents stopped at event 1 \(user_intent\) of run-\w+: No such luck\./);
  expect((await belay.request('GET', '/api/projections/intents')).status).toBe(409);
  expect((await belay.run(world.script().intent)).status).toBe('completed');
  expect((await belay.request('GET', '/readyz')).status).toBe(200);

  const stateOf = async (key) => (await belay.request('GET', `/api/projections/intents/${key}`)).body.state;
  project.write(intents('return count + 1;'));
  await until(async () => (await stateOf('script-1')) === 1);
  project.write(intents('return count + 10;', 2));
  await until(async () => (await stateOf('script-1')) === 10);
});
