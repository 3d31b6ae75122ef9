import { headers } from '@nats-io/transport-node';
import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { createProject, eventsOf, until } from '../support/belay.ts';
import { startNats } from '../support/nats.ts';
import { json } from '../support/tool-server.ts';
import {
  agent,
  forEachOf,
  runsOf,
  runsReaching,
  startOutside,
  triggerReaching,
} from '../support/triggered.ts';
import { bareClient } from './public-fixture.ts';

const on = (name, rest = {}) =>
  agent(name, { triggers: [{ subject: `${name}.*`, intent: 'see {{ input.n }}', ...rest }] });
const upTo = (count) => Array.from({ length: count }, (_, index) => index);

let outside, nats, project, belay, second, client;

const listening = (name, subject = `${name}.*`) =>
  until(() => [belay, second].every(({ output }) => output.stderr.includes(`${name} listens on ${subject}`)));

function send(subject, body, messageId?) {
  const sent = headers();
  if (messageId) sent.set('Nats-Msg-Id', messageId);
  client.connection.publish(subject, typeof body === 'string' ? body : JSON.stringify(body), {
    headers: sent,
  });
}

beforeAll(async () => {
  [outside, nats] = await Promise.all([startOutside(), startNats()]);
  project = createProject(
    {
      ...outside.files,
      ...agent('clock', { triggers: [{ schedule: '* * * * * *', intent: 'tick' }] }),
      ...on('plain'),
      ...on('keyed', { id: 'input.n' }),
      ...on('paused'),
      ...on('moved'),
      ...on('again', { intent: 'work', forEach: forEachOf('again') }),
      ...on('away'),
      ...on('kept'),
      ...on('batch', { intent: 'work', forEach: forEachOf('batch') }),
    },
    { BELAY_NATS_URL: nats.url, BELAY_ACK_WAIT: '2s' },
  );
  client = await bareClient(nats.url);
  await client.manager.streams.add({ name: 'KEPT', subjects: ['kept.>'] });
  await client.manager.jetstream().publish('kept.a', JSON.stringify({ n: 'before the trigger' }));
  belay = await project.serve();
  second = await project.serve(['ledger']);
  const names = ['plain', 'keyed', 'paused', 'moved', 'again', 'away', 'kept', 'batch'];
  await Promise.all(names.map((name) => listening(name)));
});

afterAll(async () => {
  await client?.close();
  await project?.close();
  await Promise.all([outside?.close(), nats?.stop()]);
});

describe.concurrent('with two ledgers', () => {
  test('each time of a schedule makes one run', async () => {
    const ids = (await runsReaching(belay, 'clock', 3)).map(({ intentId }) => intentId);
    for (const id of ids) expect(id).toMatch(/^\* \* \* \* \* \*:[\d-]+T[\d:]+\.000Z$/);
    expect(new Set(ids).size).toBe(ids.length);
  });

  test('each message makes one run, and Nats-Msg-Id stops a repeat', async () => {
    for (const n of upTo(6)) send('plain.a', { n });
    for (const n of upTo(4)) send('plain.b', { n: 6, copy: n }, 'only');
    send('plain.c', { pattern: 'plain.c', data: { n: 7 } });
    await runsReaching(belay, 'plain', 8);
    send('plain.a', 'not JSON');
    await triggerReaching(belay, 'plain', ({ lastError }) => lastError?.message.includes('not valid JSON'));

    const runs = await runsOf(belay, 'plain');
    expect(runs.map(({ title }) => title).toSorted()).toEqual(upTo(8).map((n) => `see ${n}`));
    const wrapped = await belay.ended(runs.find(({ title }) => title === 'see 7').runId);
    expect(eventsOf(wrapped, 'user_intent')[0].input).toEqual({ n: 7 });
  });

  test("the trigger's id outranks Nats-Msg-Id", async () => {
    send('keyed.a', { n: 1 }, 'first');
    await runsReaching(belay, 'keyed', 1);
    send('keyed.a', { n: 1, changed: true }, 'second');
    await triggerReaching(belay, 'keyed', ({ lastFiring }) => lastFiring.known === 1);
    expect(await runsOf(belay, 'keyed')).toMatchObject([{ intentId: 'keyed.*:1' }]);
  });

  test('messages wait out a halt', async () => {
    const { haltId } = await belay.post('/api/halts', { definition: 'paused' });
    await triggerReaching(belay, 'paused', ({ state }) => state === 'halted');
    for (const n of upTo(20)) send('paused.a', { n });
    await triggerReaching(belay, 'paused', ({ lastFiring }) => lastFiring !== null);
    expect(await runsOf(belay, 'paused')).toEqual([]);

    await belay.request('DELETE', `/api/halts/${haltId}`);
    expect(await runsReaching(belay, 'paused', 20)).toHaveLength(20);
  });

  test('a message whose list could not be read may be sent again', async () => {
    outside.lists.again = () => json({}, 404);
    send('again.a', {}, 'one');
    await triggerReaching(belay, 'again', ({ lastError }) =>
      lastError?.message.includes('could not be read'),
    );
    outside.lists.again = () => json([{ id: 1, n: 1 }]);
    send('again.b', {}, 'one');
    expect(await runsReaching(belay, 'again', 1)).toHaveLength(1);
  });

  test('both follow a new version to its subject', async () => {
    const { definition } = await belay.get('/api/definitions/moved');
    const triggers = [{ ...definition.triggers[0], subject: 'elsewhere' }];
    await belay.post('/api/definitions', {
      definitions: [{ ...definition, triggers }],
      budgets: [],
      alerts: [],
    });
    await listening('moved', 'elsewhere');
    send('moved.a', { n: 'old' });
    await until(async () => {
      send('elsewhere', { n: 'new' }, 'one');
      return (await runsOf(belay, 'moved')).length > 0;
    });
    expect(await runsOf(belay, 'moved')).toMatchObject([{ title: 'see new', definitionVersion: 2 }]);
  });

  test('a business outcome waits on the bus for its ref, and a bad one is rejected', async () => {
    const report = (body) =>
      client.manager.jetstream().publish('belay.business-outcomes', JSON.stringify(body));
    const sale = { id: 'sale-1', ref: 'c-1', name: 'redeemed', value: 20 };
    await report({ pattern: 'belay.business-outcomes', data: sale });
    await until(() => [belay, second].some(({ output }) => /stays on the bus.*c-1/.test(output.stderr)));
    const { runId } = await belay.run({ definition: 'issuer', intent: 'issue c-1' });
    await client.events(`belay.events.issuer.${runId}.business_outcome`, 1);

    await report(sale);
    await report({ ...sale, value: 21 });
    const [rejected] = await client.outcomes('belay.outcomes._.rejected', 1);
    expect(rejected.body).toMatchObject({
      outcomeId: 'sale-1',
      reason: expect.stringContaining('already used'),
    });
    await client.intentsTaken();
    expect(eventsOf(await belay.trajectory(runId), 'business_outcome')).toMatchObject([
      { ...sale, by: 'nats' },
    ]);
  });
});

test('after both ledgers die, a list is finished, and the messages sent meanwhile run once each', async () => {
  const length = 400;
  outside.lists.batch = () => json(upTo(length).map((id) => ({ id, n: id })));
  send('batch.now', {});
  await runsReaching(belay, 'batch', 1);
  await Promise.all([belay.kill(), second.kill()]);
  for (const n of upTo(20)) for (const name of ['away', 'kept']) send(`${name}.a`, { n });
  await client.connection.flush();

  // With no planner the runs only wait, which spares the model 400 calls.
  belay = await project.serve(['ledger', 'gateway']);
  const { lastFiring } = await triggerReaching(belay, 'batch', (it) => it.lastFiring.endedAt !== null);
  expect(lastFiring).toMatchObject({ found: length, started: length, known: 0, refused: 0 });
  expect(await runsOf(belay, 'batch')).toHaveLength(length);
  for (const name of ['away', 'kept']) {
    const titles = (await runsReaching(belay, name, 20)).map(({ title }) => title);
    expect(titles.toSorted()).toEqual(
      upTo(20)
        .map((n) => `see ${n}`)
        .toSorted(),
    );
  }
});
