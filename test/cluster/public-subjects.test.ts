import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { createProject, settingsFor, until } from '../support/belay.ts';
import { startModelServer } from '../support/model-server.ts';
import { startNats } from '../support/nats.ts';
import { agents, bareClient } from './public-fixture.ts';

const MAX_PAYLOAD = 100_000;
const upTo = (count) => Array.from({ length: count }, (_, index) => index);
const bodies = (messages) => messages.map(({ body }) => body);

let model, nats, project, belay, client;

beforeAll(async () => {
  model = await startModelServer(({ messages }) => {
    const said = messages.at(-1).content;
    return { text: said === 'be long' ? 'é'.repeat(MAX_PAYLOAD) : `Re: ${said}` };
  });
  nats = await startNats({ config: `max_payload: ${MAX_PAYLOAD}` });
  project = createProject(
    {
      'belay.yaml': settingsFor(model),
      ...agents('once', 'offline', 'picky', 'ordered', 'threaded', 'wrapped', 'long', 'wiped'),
    },
    { BELAY_NATS_URL: nats.url, BELAY_EVENTS_RETENTION: '90s', BELAY_EVENTS_LIMIT: '5000' },
  );
  belay = await project.serve();
  client = await bareClient(nats.url);
});

afterAll(async () => {
  await client?.close();
  await project?.close();
  await Promise.all([model?.close(), nats?.stop()]);
});

const runsOf = async (definition) => (await belay.get(`/api/agent-runs?definition=${definition}`)).runs;

describe.concurrent('with a bare NATS client', () => {
  test('one intent published ten times makes one run, and a resend repeats its outcome', async () => {
    const intent = { id: 'only', intent: 'just once', metadata: { from: 'crm' } };
    await Promise.all(upTo(10).map(() => client.send('once', intent)));
    await client.outcomes('belay.outcomes.once.*', 1);
    await client.intentsTaken();
    const outcomes = await client.outcomes('belay.outcomes.once.*', 1);

    const runs = await runsOf('once');
    expect(runs).toMatchObject([{ intentId: 'only', requester: 'nats', outcome: 'Re: just once' }]);
    expect(outcomes[0]).toMatchObject({ subject: `belay.outcomes.once.${runs[0].runId}`, body: runs[0] });

    await client.send('once', intent);
    const repeated = await client.outcomes('belay.outcomes.once.*', outcomes.length + 1);
    expect(repeated.at(-1).body).toEqual(runs[0]);
    expect(model.requests.filter(({ messages }) => messages.at(-1).content === 'just once')).toHaveLength(1);
  });

  test('a durable consumer that was offline receives every outcome', async () => {
    const config = {
      durable_name: 'away',
      filter_subject: 'belay.outcomes.offline.*',
      ack_policy: 'explicit',
    };
    await client.manager.consumers.add('BELAY_OUTCOMES', config);
    await Promise.all(upTo(20).map((n) => client.send('offline', { id: `i-${n}`, intent: 'hello' })));
    await client.outcomes(config.filter_subject, 20);

    const consumer = await client.manager.jetstream().consumers.get('BELAY_OUTCOMES', 'away');
    const received = [];
    for await (const message of await consumer.fetch({ max_messages: 20 })) received.push(message.json());
    expect(new Set(received.map(({ intentId, status }) => `${intentId} ${status}`))).toEqual(
      new Set(upTo(20).map((n) => `i-${n} completed`)),
    );
  });

  test('a bad message is rejected and blocks nothing', async () => {
    const cases = [
      ['{"intent": ', null, /not valid JSON/],
      [new Uint8Array([0x22, 0xff, 0x22]), null, /not valid JSON/],
      ['[1]', null, /must be a JSON object/],
      [{ id: 'empty', intent: '' }, 'empty', /intent: must not be empty/],
      [{ id: 'typo', intent: 'hi', thred: 't' }, 'typo', /thred/],
      [{ id: 7, intent: 'hi' }, null, /id: .*expected string/],
      [{ id: 'other', intent: 'hi', definition: 'once' }, 'other', /names the definition once/],
      [{ id: 'taken', intent: 'second', thread: 't' }, 'taken', /already used for a different intent/],
    ];
    await client.send('picky', { id: 'taken', intent: 'first', thread: 't' });
    for (const [body] of cases) await client.send('picky', body);
    await client.send('nobody', { id: 'lost', intent: 'hi' });
    await client.send('not.a.name', { id: 'dotted', intent: 'hi' });
    await client.send('picky', { id: 'good', intent: 'last', thread: 't', definition: 'picky' });

    expect(bodies(await client.outcomes('belay.outcomes.picky.rejected', cases.length))).toEqual(
      cases.map(([, intentId, reason]) => ({
        status: 'rejected',
        intentId,
        reason: expect.stringMatching(reason),
      })),
    );
    expect(bodies(await client.outcomes('belay.outcomes.nobody.rejected', 1))).toMatchObject([
      { intentId: 'lost', reason: expect.stringContaining('no definition named "nobody"') },
    ]);
    expect(bodies(await client.outcomes('belay.outcomes._.rejected', 1))).toMatchObject([
      { intentId: 'dotted' },
    ]);
    await client.outcomes('belay.outcomes.picky.*', cases.length + 2);
    expect((await runsOf('picky')).map(({ outcome }) => outcome)).toEqual(['Re: last', 'Re: first']);
  });

  test('every event is published, in order within its run', async () => {
    const runs = await Promise.all(upTo(8).map((n) => belay.run({ definition: 'ordered', intent: `n${n}` })));
    for (const { runId, events } of runs) {
      expect(await client.events(`belay.events.ordered.${runId}.*`, events.length)).toEqual(
        events.map((body) => ({
          subject: `belay.events.ordered.${runId}.${body.type}`,
          body,
          id: body.hash,
        })),
      );
    }
  });

  test('intents of one thread start in the order of publication', async () => {
    const said = upTo(20).map((n) => `turn ${n}`);
    await Promise.all(said.map((intent) => client.send('threaded', { intent, thread: 'chat' })));
    await client.outcomes('belay.outcomes.threaded.*', said.length);
    const { messages } = model.requests.findLast((request) =>
      request.messages.at(-1).content.startsWith('turn'),
    );
    expect(messages.filter(({ role }) => role === 'user').map(({ content }) => content)).toEqual(said);
  });

  test("Nest's wrapper is accepted, and equal messages without an id are separate runs", async () => {
    const packet = { pattern: 'belay.intents.wrapped', data: { intent: 'hi' }, id: 'packet-id' };
    for (const _ of upTo(2)) client.connection.publish(packet.pattern, JSON.stringify(packet));
    const outcomes = bodies(await client.outcomes('belay.outcomes.wrapped.*', 2));
    expect(outcomes).toMatchObject([{ outcome: 'Re: hi' }, { outcome: 'Re: hi' }]);
    expect(outcomes[0].runId).not.toBe(outcomes[1].runId);
  });

  test('what exceeds max_payload is cut and marked, and blocks nothing', async () => {
    const { runId, events, outcome } = await belay.run({ definition: 'long', intent: 'be long' });
    await belay.run({ definition: 'long', intent: 'be short' });
    const [cut, whole] = bodies(await client.outcomes('belay.outcomes.long.*', 2));
    expect(outcome).toHaveLength(MAX_PAYLOAD);
    expect(cut).toMatchObject({
      runId,
      status: 'completed',
      truncated: true,
      outcome: expect.stringMatching(/^é+…$/),
    });
    expect(whole).not.toHaveProperty('truncated');

    const published = bodies(await client.events(`belay.events.long.${runId}.*`, events.length));
    expect(published.map(({ hash }) => hash)).toEqual(events.map(({ hash }) => hash));
    expect(published.filter(({ truncated }) => truncated).map(({ type }) => type)).toEqual([
      'reasoning',
      'run_ended',
    ]);
  });
});

test('a ledger with another store refuses to join', async () => {
  const { code, stderr, stdout } = await project.belay(['serve', 'ledger'], {
    BELAY_DATA: 'elsewhere',
    BELAY_STORE_URL: undefined,
  });
  expect({ code, stdout }).toEqual({ code: 2, stdout: '' });
  expect(stderr).toMatch(
    /^NATS at \S+ serves the store \S+, but this ledger has the store .*BELAY_DATA.*\.\n$/,
  );
});

test('after a wipe, streams, recent outcomes and the record of the store come back', async () => {
  const record = async () =>
    (await client.manager.streams.getMessage('BELAY_STORE', { last_by_subj: '>' }))?.string();
  const storeId = await record();
  const wipeAndSend = async (intent) => {
    await nats.restart({ wipe: true });
    const { seq } = await until(() => client.send('wiped', { intent }).catch(() => undefined));
    expect(seq).toBe(1);
  };

  await wipeAndSend('first');
  await client.outcomes('belay.outcomes.wiped.*', 1);
  await wipeAndSend('second');
  await client.outcomes('belay.outcomes.wiped.*', 2);

  const { runs } = await belay.get('/api/agent-runs?limit=1000');
  const outcomes = bodies(await client.outcomes('belay.outcomes.>', runs.length));
  expect(new Set(outcomes.map(({ runId }) => runId))).toEqual(new Set(runs.map(({ runId }) => runId)));
  expect((await runsOf('wiped')).map(({ outcome }) => outcome)).toEqual(['Re: second', 'Re: first']);
  expect(storeId).toBeTruthy();
  expect(await record()).toBe(storeId);
  expect((await client.manager.streams.info('BELAY_EVENTS')).config).toMatchObject({
    storage: 'file',
    max_age: 90e9,
    max_msgs: 5000,
  });
});

test('a ledger stops if it finds that the bus has gone to another store', async () => {
  await until(async () => {
    await client.manager.streams.purge('BELAY_STORE');
    return client.manager
      .jetstream()
      .publish('belay.ledger.bus.store', 'usurper')
      .catch(() => undefined);
  });
  expect(await belay.exited).toBe(2);
  expect(belay.output.stderr).toContain('serves the store usurper');
});
