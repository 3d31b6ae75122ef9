// One person's marker goes down every path, with real processes and a real NATS. Then it is searched for everywhere.
import { createHash } from 'node:crypto';
import { cpSync, existsSync, mkdirSync, readdirSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { afterAll, beforeAll, expect, test } from 'vitest';
import { ADMIN_KEY, api, eventsOf, settingsFor, SHARED_POSTGRES, until } from '../support/belay.ts';
import { startNats } from '../support/nats.ts';
import { auto, createScripted, endpointTool } from '../support/scripted.ts';
import { storedText } from '../support/stored-text.ts';
import { json } from '../support/tool-server.ts';
import { bareClient } from './public-fixture.ts';

const MARKER = 'zq7marker';
const base64 = (text) => Buffer.from(text).toString('base64');
const TRACES = [MARKER, createHash('sha256').update(MARKER).digest('hex').slice(0, 24), base64(MARKER)];
const found = (text) => TRACES.filter((it) => text.includes(it));
const LARGE = 'x'.repeat(300_000);
const PROJECTION = `import { defineProjection } from 'belay-harness';
export const said = defineProjection({
  name: 'said', version: 1, events: ['user_intent'], key: () => 'all', initial: [],
  evolve: (all, { input }) => [...all, input.user ?? null],
});`;
const privacy = { subject: 'input.user' };

let nats, bare, world, project, belay, theirs, other, erasureId, before, token;

const files = ({ model, tools }) => ({
  'belay.yaml': settingsFor(model, {}, { budgets: { offers: { limit: 1, per: 'total' } } }),
  'projections/said.ts': PROJECTION,
  'tools/more.yaml': [
    endpointTool(tools.url, 'offer', { ref: 'args.member' }),
    { name: 'list', effect: 'read', http: { url: `${tools.url}/place-0` } },
    {
      name: 'parcel',
      input: { type: 'object', additionalProperties: true },
      wait: { event: 'e', key: 'args.key', timeout: '1d' },
    },
    { name: 'delegate', agent: 'helper' },
  ],
  'agents/helper.yaml': { name: 'helper' },
  'agents/agent.yaml': {
    name: 'agent',
    privacy,
    thread: { key: 'input.user' },
    memory: { key: 'input.user' },
    tools: [
      ...['read', 'parcel', 'delegate'].map(auto),
      'write',
      { ...auto('offer'), spend: [{ budget: 'offers', amount: 1, key: 'input.user' }] },
    ],
  },
  'agents/chatty.yaml': { name: 'chatty', privacy, thread: { background: true }, tools: ['write'] },
  'agents/worker.yaml': {
    name: 'worker',
    privacy,
    triggers: [
      {
        subject: 'work',
        intent: 'script-0',
        forEach: { tool: 'list', id: 'item', input: { user: '{{ item }}' } },
      },
    ],
  },
});

const runs = async (query = '') => (await belay.get(`/api/agent-runs?${query}`)).runs;
const totals = async () => [await belay.get('/api/usage'), await belay.get('/api/budgets')];
const erasure = () => belay.get(`/api/erasures/${erasureId}`);

async function fire() {
  const last = async () => (await belay.get('/api/definitions/worker/triggers')).triggers[0].lastFiring;
  const earlier = await last();
  await until(() => bare.manager.streams.find('work').catch(() => false));
  bare.connection.publish('work', '{}');
  return until(async () => {
    const firing = await last();
    return firing?.endedAt && firing.firingId !== earlier?.firingId && firing;
  });
}

async function converse(user) {
  const shared = world.endpoint(json(`shared ${LARGE}`)).call('read');
  const own = world.endpoint(json(`${user} ${LARGE}`)).call('read');
  const child = { name: 'delegate', args: { intent: `${world.script().tag} for ${user}` } };
  const offer = world.endpoint().call('offer', { member: user });
  const remember = { name: 'remember', args: { note: `likes ${user}` } };
  const fields = { input: { user }, thread: user, metadata: { user }, onBehalfOf: user };
  const attachments = [{ mediaType: 'text/plain', name: `${user}.txt`, data: base64(user) }];
  await belay.post('/api/signals', { id: `s-${user}`, event: 'e', key: user, data: user });
  const calls = [shared, own, child, offer, remember, { name: 'parcel', args: { key: user } }];
  const { intent } = world.script([{ calls }, { text: `Bye, ${user}.` }], {
    ...fields,
    id: user,
    attachments,
  });
  const { runId } = await belay.submit(intent);
  const run = await belay.ended(runId);
  expect(eventsOf(run, 'tool_result').map(({ ok }) => ok)).toEqual(calls.map(() => true));
  await belay.post('/api/business-outcomes', { id: `o-${user}`, ref: user, name: 'won', value: 2 });
  return { ...run, intent, fields };
}

/** Two turns leave a call pending, and a third tells of the first one's result. */
async function chat(user) {
  ({ token } = await belay.post('/api/sessions', { definition: 'chatty', input: { user }, thread: user }));
  const headers = { authorization: `Bearer ${token}`, 'content-type': 'application/json' };
  for (const id of [`1-${user}`, `2-${user}`]) {
    const { tag } = world.script([{ calls: [world.endpoint().call('write', { id })] }]);
    const messages = [{ id, role: 'user', parts: [{ type: 'text', text: `${tag} from ${user}` }] }];
    await (
      await fetch(`${belay.url}/api/chat`, { method: 'POST', headers, body: JSON.stringify({ messages }) })
    ).text();
  }
  const { approvals } = await belay.get('/api/approvals?definition=chatty');
  const { approvalId, laterMessages } = approvals.find(({ args }) => args.id.startsWith('1'));
  await belay.post(`/api/approvals/${approvalId}`, {
    decision: 'approve',
    note: user,
    seen: laterMessages.at(-1).id,
  });
  await until(async () => (await runs('definition=chatty&status=completed')).length === 3);
}

async function retryAndUndo(user) {
  const failed = await belay.run(world.script([{ status: 400, body: user }], { input: { user } }).intent);
  const retry = await belay.post(`/api/agent-runs/${failed.runId}/retry`);
  await belay.ended(retry.runId);
  await belay.ended((await belay.post(`/api/agent-runs/${retry.runId}/undo`, {})).runId);
}

async function published() {
  const streams = { BELAY_EVENTS: bare.events, BELAY_OUTCOMES: bare.outcomes };
  return JSON.stringify(await Promise.all(Object.values(streams).map((read) => read('belay.>', 1))));
}

async function answerOf(method, path, body?) {
  const headers = {
    authorization: `Bearer ${ADMIN_KEY}`,
    ...(body && { 'content-type': 'application/json' }),
  };
  const response = await fetch(belay.url + path, { method, headers, body: body && JSON.stringify(body) });
  return { status: response.status, text: await response.text() };
}

beforeAll(async () => {
  nats = await startNats();
  bare = await bareClient(nats.url);
  world = await createScripted(files, { BELAY_NATS_URL: nats.url });
  ({ project } = world);
  world.script();
  world.endpoint(...Array.from({ length: 3 }, () => json([MARKER, 'other'])));
  belay = await project.serve();
  other = await converse('other');
  theirs = await converse(MARKER);
  const fork = await belay.post(`/api/agent-runs/${theirs.runId}/fork`, { at: 2 });
  await belay.ended(fork.runId);
  await chat(MARKER);
  await retryAndUndo(MARKER);
  await fire();
  await fire();
  for (const { runId } of await runs('definition=worker')) await belay.ended(runId);
  const write = world.endpoint().call('write', { to: MARKER });
  await belay.run(world.script([{ calls: [write] }], theirs.fields).intent);
  const workspace = join(project.dataDir, 'workspaces', theirs.runId);
  mkdirSync(workspace, { recursive: true });
  writeFileSync(join(workspace, 'calls'), MARKER);
  await belay.get('/api/projections/said');
  await until(async () => (await published()).includes('approval_requested'));
  await belay.stop();
  cpSync(project.dataDir, join(project.dir, 'backup'), { recursive: true });
  belay = await project.serve();
});

afterAll(async () => {
  await bare?.close();
  await world?.close();
  await nats?.stop();
});

test('a dry run lists the runs, and changes nothing', async () => {
  const { stdout } = await project.belay(['erase', '--subject', MARKER, '--dry-run']);

  expect(stdout).toContain(theirs.runId);
  expect(stdout).toContain('This would erase 11 runs.');
  expect(found(storedText(project.dataDir) + (await published()))).toContain(MARKER);
});

test('an erasure that is killed goes on, and leaves no trace on disk or in NATS', async () => {
  before = await totals();
  ({ erasureId } = await belay.post('/api/erasures', { subject: MARKER, reason: 'ticket 12' }));
  // Not the trajectory, whose answer is cut off if its run is erased while it is being sent.
  await until(() => belay.get(`/api/agent-runs/${theirs.runId}/receipt`).catch(() => false));
  await belay.kill();
  belay = await project.serve();

  const { code, stdout } = await project.belay(['erase', '--follow', erasureId]);

  expect({ code, stdout }).toMatchObject({
    code: 0,
    stdout: expect.stringMatching(/^Erased 11 runs.*\n- Backups/),
  });
  await until(() => !existsSync(join(project.dataDir, 'workspaces', theirs.runId)));
  expect(found(storedText(project.dataDir))).toEqual([]);
  expect(found(await published())).toEqual([]);
  expect(await published()).toContain(other.runId);
});

test('no route shows the person, and each route of their run gives 410', async () => {
  const { paths } = await belay.get('/api/openapi.json');
  const [{ hash }] = eventsOf(theirs, 'user_intent')[0].attachments;
  const values = {
    runId: theirs.runId,
    hash,
    step: 1,
    erasureId,
    definition: 'agent',
    thread: MARKER,
    key: 'all',
  };
  const bodies = { fork: { at: 2 } };
  const statuses = {};
  for (const [route, methods] of Object.entries(paths)) {
    const name = route.includes('projections') ? 'said' : 'agent';
    const path = route.replace(/\{(\w+)\}/g, (_all, it) => ({ ...values, name })[it] ?? 'none');
    const isOfRun = route.includes('{runId}');
    for (const method of Object.keys(methods).filter((it) => isOfRun || it === 'get')) {
      const { status, text } = await answerOf(method.toUpperCase(), path, bodies[route.split('/').at(-1)]);
      // A refusal may quote what it was asked for.
      const isEcho = status === 404 && path.includes(MARKER);
      expect(isEcho ? [] : found(text), route).toEqual([]);
      if (isOfRun) statuses[`${method} ${route}`] = status;
    }
  }

  expect(Object.entries(statuses).filter(([, status]) => status !== 410)).toEqual([
    ['get /api/agent-runs/{runId}/receipt', 200],
  ]);
  expect(Object.keys(statuses).length).toBeGreaterThan(9);
  expect(await api(belay.url, token).get('/api/chat')).toMatchObject({ messages: [] });
  expect((await belay.get('/api/projections/said/all')).state).toContain('other');
  expect(await belay.get(`/api/agent-runs/${other.runId}/replay`)).toMatchObject({ difference: null });
  expect(await belay.get(`/api/agent-runs/${other.runId}/verification`)).toMatchObject({ ok: true });
});

test('the record stays: it verifies, totals and limits hold, and nothing starts again', async () => {
  const [usage, budgets] = await totals();
  const spent = (all) => all.usage.map(({ tokens, usd, outcomes }) => ({ tokens, usd, outcomes }));
  const used = (all) => all.budgets.map((it) => it.used);
  expect([spent(usage), used(budgets)]).toEqual([spent(before[0]), used(before[1])]);
  expect(await project.belay(['projections', 'rebuild'])).toMatchObject({ code: 0 });
  expect(await totals()).toEqual([usage, budgets]);
  expect(JSON.parse((await project.belay(['verify', '--json'])).stdout)).toMatchObject({
    ok: true,
    erased: 11,
  });

  expect(await belay.request('POST', '/api/agent-runs', theirs.intent)).toMatchObject({ status: 410 });
  expect(await fire()).toMatchObject({ found: 2, started: 0, known: 2 });
  const offer = world.endpoint().call('offer', { member: 'again' });
  const again = await belay.run(world.script([{ calls: [offer] }], { input: { user: MARKER } }).intent);
  expect(eventsOf(again, 'permission_check')).toMatchObject([{ result: 'denied', exhausted: 'offers' }]);
});

test.skipIf(SHARED_POSTGRES)('a restored store is erased again', async () => {
  await belay.stop();
  const isStore = (name) => name.startsWith('events.db');
  for (const name of readdirSync(project.dataDir).filter(isStore)) rmSync(join(project.dataDir, name));
  for (const name of readdirSync(join(project.dir, 'backup')).filter(isStore))
    cpSync(join(project.dir, 'backup', name), join(project.dataDir, name));
  expect(found(storedText(project.dataDir))).toContain(MARKER);

  belay = await project.serve();

  await until(async () => (await erasure().catch(() => undefined))?.state === 'done');
  expect(found(storedText(project.dataDir))).toEqual([]);
});
