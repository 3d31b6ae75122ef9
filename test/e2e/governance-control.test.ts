import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { createHash } from 'node:crypto';
import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { ADMIN_KEY, api, eventsOf, until } from '../support/belay.ts';
import { storedText } from '../support/stored-text.ts';
import { gate } from '../support/scripted.ts';
import { json } from '../support/tool-server.ts';
import { auto, call, createWorld, decide, pending, script } from './governance-fixture.ts';
import { storedEvents, told, tool } from './governance-fixture.ts';

let world, belay;

beforeAll(async () => {
  world = await createWorld({
    tools: [tool('pay'), tool('mail'), tool('erase')],
    agents: ['shop', 'bank', 'slow'].map((name) => ({ name, tools: [auto('pay'), auto('mail'), 'erase'] })),
  });
  belay = await world.project.serve();
});

afterAll(() => world.close());

const run = (definition, name, id) => belay.run(script(definition, [call(name, { id })]));
const lift = ({ haltId }, key?) => belay.request('DELETE', `/api/halts/${haltId}`, undefined, key);
const parkedBy = (runId, { haltId }) =>
  belay.reaching(
    runId,
    (it) => it.waitingFor === 'halt' && eventsOf(it, 'run_parked').at(-1).haltId === haltId,
  );
const makeKey = (name, scopes = ['runs:write']) => belay.post('/api/keys', { name, scopes });

describe('a halt', () => {
  test.for([
    [{ tool: 'pay' }, ['shop pay', 'bank pay']],
    [{ definition: 'shop' }, ['shop pay', 'shop mail']],
    [{ definition: 'shop', tool: 'pay' }, ['shop pay']],
    [{}, ['shop pay', 'shop mail', 'bank pay', 'bank mail']],
  ])('of %j parks %j until it is lifted', async ([target, parked]) => {
    const all = ['shop pay', 'shop mail', 'bank pay', 'bank mail'];
    const halt = await belay.post('/api/halts', target);
    const sends = (name) => world.sent(halt.haltId + name).length;
    const runs = await Promise.all(all.map((name) => run(...name.split(' '), halt.haltId + name)));

    expect(all.filter((_, index) => runs[index].waitingFor === 'halt')).toEqual(parked);
    expect(all.filter((name) => sends(name) === 0)).toEqual(parked);
    await lift(halt);
    for (const { runId } of runs) expect((await belay.ended(runId)).status).toBe('completed');
    expect(all.map(sends)).toEqual([1, 1, 1, 1]);
  });

  test('of each kind outlasts kill -9, and a run goes on only when the last is lifted', async () => {
    const ofTool = await belay.post('/api/halts', { tool: 'pay', reason: 'Double charges.' });
    const first = await run('shop', 'pay', 'first');
    const ofDefinition = await belay.post('/api/halts', { definition: 'bank' });
    const second = await run('bank', 'mail', 'second');
    const ofAll = await belay.post('/api/halts', {});
    const third = await run('shop', 'mail', 'third');
    expect(eventsOf(first, 'run_parked')).toMatchObject([{ reason: 'admin halted pay: Double charges.' }]);
    await belay.kill();
    belay = await world.project.serve();

    expect((await belay.get('/api/halts')).halts).toEqual([ofTool, ofDefinition, ofAll]);
    await Promise.all([lift(ofTool), lift(ofDefinition)]);
    await Promise.all([first, second, third].map(({ runId }) => parkedBy(runId, ofAll)));
    expect(['first', 'second', 'third'].flatMap(world.sent)).toEqual([]);
    await lift(ofAll);
    for (const { runId } of [first, second, third]) expect(told(await belay.ended(runId))).toHaveLength(1);
    expect(['first', 'second', 'third'].flatMap(world.sent)).toHaveLength(3);
  });

  test('lets a call in flight finish, and stops the next', async () => {
    const reply = gate();
    world.on('in flight', () => reply.opened);
    const steps = [call('pay', { id: 'in flight' }), call('pay', { id: 'next' })];
    const { runId } = await belay.submit(script('shop', steps));
    await until(() => world.sent('in flight').length > 0);
    const halt = await belay.post('/api/halts', {});
    reply.open(json({ done: true }));

    expect(eventsOf(await parkedBy(runId, halt), 'tool_result')).toMatchObject([{ ok: true }]);
    expect(world.sent('next')).toEqual([]);
    await lift(halt);
    expect(told(await belay.ended(runId))).toHaveLength(2);
  });

  test('outweighs an approval', async () => {
    const { runId } = await run('shop', 'erase', 'approved');
    const halt = await belay.post('/api/halts', { tool: 'erase' });
    await decide(belay, (await pending(belay, runId))[0], { decision: 'approve' });

    await parkedBy(runId, halt);
    expect(world.sent('approved')).toEqual([]);
    await lift(halt);
    await belay.ended(runId);
    expect(world.sent('approved')).toHaveLength(1);
  });
});

test("revoking a key cancels its runs, whether they think, wait or are parked, and no one else's", async () => {
  const { key, keyId } = await makeKey('leaked');
  const submit = (definition, name) =>
    api(belay.url, key).submit(script(definition, [call(name, { id: 'leaked' })]));
  const release = world.holdModel('slow');
  const halt = await belay.post('/api/halts', { tool: 'mail' });
  const runs = await Promise.all([submit('slow', 'pay'), submit('shop', 'erase'), submit('shop', 'mail')]);
  const bystander = await run('shop', 'mail', 'bystander');
  const [approval] = await pending(belay, runs[1].runId);
  await parkedBy(runs[2].runId, halt);
  await until(() => world.prompts('slow').length > 0);

  await belay.request('DELETE', `/api/keys/${keyId}`);
  release();
  await lift(halt);
  const outcome = 'The key leaked, which asked for this run, was revoked.';
  for (const { runId } of runs)
    expect(await belay.ended(runId)).toMatchObject({ status: 'cancelled', outcome });
  expect((await decide(belay, approval, { decision: 'approve' })).status).toBe(409);
  expect((await belay.ended(bystander.runId)).status).toBe('completed');
  expect(world.sent('leaked')).toEqual([]);
});

test('the log says who made and revoked a key, halted, resumed and published, and holds no key', async () => {
  const [ana, bo] = await Promise.all(['ana', 'bo'].map((name) => makeKey(name, ['admin'])));
  const made = await api(belay.url, ana.key).post('/api/keys', { name: 'ci', scopes: ['runs:write'] });
  await belay.ended((await api(belay.url, made.key).submit(script('shop', []))).runId);
  await belay.request('DELETE', `/api/keys/${made.keyId}`, undefined, bo.key);
  const halt = await api(belay.url, ana.key).post('/api/halts', { tool: 'pay' });
  await lift(halt, bo.key);
  // Outside the folder that the server watches, which would publish it first.
  world.project.write({
    '../other/belay.yaml': readFileSync(join(world.project.dir, 'definitions/belay.yaml'), 'utf8'),
    '../other/agents/new.yaml': { name: 'new' },
  });
  const published = await world.project.belay(['publish', 'other'], {
    BELAY_URL: belay.url,
    BELAY_KEY: bo.key,
  });
  expect(published).toMatchObject({ code: 0 });

  const store = await world.openStore();
  const events = await storedEvents(store, undefined).finally(() => store.close());
  const keyHash = createHash('sha256').update(made.key).digest('hex');
  for (const expected of [
    { type: 'key_created', keyId: made.keyId, keyHash, by: 'ana' },
    { type: 'key_revoked', keyId: made.keyId, by: 'bo' },
    { type: 'halt_placed', haltId: halt.haltId, by: 'ana' },
    { type: 'halt_lifted', haltId: halt.haltId, by: 'bo' },
    { type: 'definition_published', name: 'new', by: 'bo' },
  ])
    expect(events).toContainEqual(expect.objectContaining(expected));

  const everything = [
    storedText(world.project.dataDir),
    JSON.stringify(await belay.get('/api/keys')),
    belay.output.stderr,
  ].join('');
  expect(everything.includes(keyHash)).toBe(true);
  expect([ADMIN_KEY, ana.key, bo.key, made.key].filter((key) => everything.includes(key))).toEqual([]);
});
