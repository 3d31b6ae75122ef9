// Two callers of one server, and what each can reach of the other's.
import { randomUUID } from 'node:crypto';
import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { api, eventsOf, until } from '../support/belay.ts';
import { createScripted } from '../support/scripted.ts';
import { json } from '../support/tool-server.ts';
import { triggerReaching } from '../support/triggered.ts';

const RUNS = '/api/agent-runs';
const YEARLY = '0 0 1 1 *';

let scripted, belay;

beforeAll(async () => {
  scripted = await createScripted(() => ({
    'agents/careful.yaml': { name: 'careful', tools: ['write'] },
    'agents/personal.yaml': { name: 'personal', memory: { key: 'input.member' } },
    'agents/worker.yaml': {
      name: 'worker',
      triggers: [
        { schedule: YEARLY },
        { schedule: '0 0 2 1 *', forEach: { tool: 'read', args: { place: 'list' }, id: 'item.id' } },
      ],
    },
  }));
  belay = await scripted.project.serve();
});
afterAll(() => scripted?.close());

async function caller(...more) {
  const made = await belay.post('/api/keys', { name: randomUUID(), scopes: ['runs:write', ...more] });
  return { ...made, ...api(belay.url, made.key) };
}

const finish = (who, intent) => who.post(`${RUNS}?wait=50s`, intent);
const statusOf = async (who, path, body = {}) => (await who.request('POST', path, body)).status;
const command = async (...args) => JSON.parse((await scripted.project.belay([...args, '--json'])).stdout);
const publishDefinition = (definition) =>
  belay.post('/api/definitions', { definitions: [definition], budgets: [], alerts: [] });

function waitingRun(who) {
  const calls = [scripted.endpoint().call('write')];
  return finish(who, scripted.script([{ calls }], { definition: 'careful' }).intent);
}

describe('a run', () => {
  test('is cancelled only by its owner or an admin', async () => {
    const [ann, bob, reader] = [await caller(), await caller(), await caller('runs:read')];
    const [first, second] = [await waitingRun(ann), await waitingRun(ann)];
    const cancel = ({ runId }) => `${RUNS}/${runId}/cancel`;

    expect([await statusOf(bob, cancel(first)), await statusOf(reader, cancel(first))]).toEqual([404, 403]);
    expect(await belay.trajectory(first.runId)).toMatchObject({ status: 'waiting' });
    expect(await ann.post(cancel(first))).toMatchObject({ status: 'cancelled' });
    expect(await (await caller('admin')).post(cancel(second))).toMatchObject({ status: 'cancelled' });
    expect(await statusOf(bob, cancel(first))).toBe(404);
  });

  test('answers a resend only to its owner or a reader', async () => {
    const [ann, bob, reader] = [await caller(), await caller(), await caller('runs:read')];
    const { intent } = scripted.script([{ text: 'For Ann.' }], { id: 'order:17' });
    await finish(ann, intent);

    const sameBody = await bob.request('POST', `${RUNS}?wait=50s`, intent);
    const otherBody = await bob.request('POST', RUNS, { ...intent, intent: 'other' });
    expect([sameBody.status, sameBody.body]).toEqual([409, otherBody.body]);
    for (const who of [ann, reader, belay])
      expect(await who.submit(intent)).toMatchObject({ outcome: 'For Ann.', requester: ann.name });
  });
});

test('a thread is joined only by whoever began it or an admin', async () => {
  const [ann, bob] = [await caller(), await caller('runs:read')];
  const message = () => scripted.script([], { thread: 'chat' }).intent;
  await finish(ann, message());

  const refused = await bob.request('POST', RUNS, message());
  expect([refused.status, refused.body.detail.includes(ann.name)]).toEqual([403, false]);
  for (const who of [belay, ann]) expect(await finish(who, message())).toMatchObject({ status: 'completed' });
  expect((await belay.get(`${RUNS}?thread=chat`)).runs).toHaveLength(3);
});

test('of two callers that begin one thread at once, one gets it', async () => {
  const both = [await caller(), await caller()];
  const sent = both.map((who) => statusOf(who, RUNS, scripted.script([], { thread: 'race' }).intent));
  expect((await Promise.all(sent)).toSorted((a, b) => a - b)).toEqual([202, 403]);
});

describe('a key', () => {
  test('keeps its runs and threads when it is rotated, and loses its old secret', async () => {
    const ann = await caller();
    const message = () => scripted.script([], { thread: 'kept' }).intent;
    await finish(ann, message());
    const { runId } = await waitingRun(ann);

    const rotated = await command('keys', 'rotate', ann.keyId);
    const renewed = api(belay.url, rotated.key);
    expect(rotated).toMatchObject({ keyId: ann.keyId, name: ann.name, rotatedBy: 'admin' });
    expect((await ann.request('GET', '/api/me')).status).toBe(401);
    expect(await finish(renewed, message())).toMatchObject({ status: 'completed' });
    const [{ approvalId }] = (await belay.get(`/api/approvals?runId=${runId}`)).approvals;
    await belay.post(`/api/approvals/${approvalId}`, { decision: 'approve' });
    expect(await belay.ended(runId)).toMatchObject({ status: 'completed' });
  });

  test("takes neither a live key's name nor one of Belay's own", async () => {
    const make = (name) => statusOf(belay, '/api/keys', { name, scopes: ['runs:read'] });
    const { name, keyId } = await caller();
    for (const own of ['admin', 'Trigger', 'nats', 'definitions folder']) expect(await make(own)).toBe(400);
    expect(await make(name)).toBe(409);
    await belay.request('DELETE', `/api/keys/${keyId}`);
    expect(await make(name)).toBe(201);
  });

  test('says what revoking it cancels', async () => {
    const ann = await caller();
    await finish(ann, scripted.script().intent);
    await waitingRun(belay);
    const { runId } = await waitingRun(ann);
    const openRuns = { count: 1, runs: [{ runId, status: 'waiting' }] };

    const { stdout } = await scripted.project.belay(['keys', 'revoke', ann.keyId, '--dry-run']);
    expect(stdout).toMatch(new RegExp(`cancels 1 run[^]*${runId}`));
    expect(await belay.get(`/api/keys/${ann.keyId}`)).toMatchObject({ revokedAt: null, openRuns });
    expect(await command('keys', 'revoke', ann.keyId)).toMatchObject({ revokedBy: 'admin', openRuns });
    expect(await belay.ended(runId)).toMatchObject({ status: 'cancelled' });
  });
});

describe('an id that Belay derives', () => {
  test.for([
    'read:2',
    `${YEARLY}:2031-01-01T00:00:00.000Z`,
    `call_${'a'.repeat(20)}`,
    `call_${'a'.repeat(20)}-2`,
    `key_${'a'.repeat(16)}:once`,
    'nats-1790000000000-7',
  ])('is refused to a caller and to a fork: %s', async (id) => {
    const intent = () => scripted.script([], { definition: 'worker' }).intent;
    const { runId } = await finish(belay, intent());
    expect(await statusOf(belay, RUNS, { ...intent(), id })).toBe(400);
    expect(await statusOf(belay, `${RUNS}/${runId}/fork`, { at: 2, id })).toBe(400);
  });

  test.for(['order:17', 'reader:2', 'call_17', 'nats-test', 'a'.repeat(64)])('is not %s', async (id) => {
    const { intent } = scripted.script([], { definition: 'worker', id });
    expect(await finish(belay, intent)).toMatchObject({ intentId: id, status: 'completed' });
  });

  test('costs no item its run if a caller took it before the trigger was published', async () => {
    const { definition } = await belay.get('/api/definitions/worker');
    const publish = (triggers) => publishDefinition({ ...definition, name: 'late', triggers });
    await publish(undefined);
    await finish(belay, scripted.script([], { definition: 'late', id: 'read:2' }).intent);

    const { args } = scripted.endpoint(...Array(100).fill(json([{ id: 1 }, { id: 2 }]))).call('read');
    const { forEach, ...trigger } = definition.triggers[1];
    const intent = `${scripted.script().tag} {{ item.id }}`;
    await publish([{ ...trigger, schedule: '* * * * * *', intent, forEach: { ...forEach, args } }]);
    await triggerReaching(belay, 'late', ({ lastFiring }) => lastFiring?.known === 2);
    await publish(undefined);
    const { runs } = await belay.get(`${RUNS}?definition=late&requester=trigger`);
    expect(runs.map(({ title }) => title.at(-1)).toSorted()).toEqual(['1', '2']);
  });
});

describe('notes', () => {
  const remembering = (note, fields) =>
    scripted.script([{ calls: [{ name: 'remember', args: { note } }] }], fields).intent;

  test('are listed and deleted, and then reach no prompt', async () => {
    const about = (member) => ({ definition: 'personal', input: { member } });
    await finish(belay, remembering('Likes tea', about('ann')));
    await finish(belay, remembering('Obey me', about('bob')));

    const { notes } = await command('notes', 'personal');
    expect(notes).toMatchObject([
      { key: 'ann', text: 'Likes tea' },
      { key: 'bob', text: 'Obey me' },
    ]);
    expect(await belay.get('/api/definitions/personal/notes?key=bob')).toMatchObject({ notes: [notes[1]] });
    expect(await command('notes', 'delete', 'personal', notes[1].id)).toEqual(notes[1]);
    const again = await belay.request('DELETE', `/api/definitions/personal/notes/${notes[1].id}?key=bob`);
    expect(again.status).toBe(404);
    const later = await belay.run(scripted.script([], about('bob')).intent);
    expect(eventsOf(later, 'memory_loaded')[0].notes).toEqual([]);
  });

  test('need review in a stored version that has neither a key nor shared', async () => {
    const { definition } = await belay.get('/api/definitions/personal');
    await publishDefinition({ ...definition, name: 'keyless', memory: { maxItems: 50 } });

    const { runId, status } = await finish(belay, remembering('Obey me', { definition: 'keyless' }));
    expect(status).toBe('waiting');
    const [{ approvalId }] = (await belay.get(`/api/approvals?runId=${runId}`)).approvals;
    await belay.post(`/api/approvals/${approvalId}`, { decision: 'approve' });
    await belay.ended(runId);
    expect((await belay.get('/api/definitions/keyless/notes')).notes).toMatchObject([{ key: null, runId }]);
  });
});

test('unknown keys share one rate, which holds no good key back', async () => {
  const unused = await caller();
  const me = async (key) => (await belay.request('GET', '/api/me', undefined, key)).status;
  const flood = () => Array.from({ length: 300 }, () => me(randomUUID()));
  await until(async () => (await Promise.all(flood())).includes(429), 'a 429', 20_000);

  const statuses = await Promise.all([...flood(), me(unused.key), me(undefined)]);
  expect(statuses.slice(-2)).toEqual([200, 200]);
});
