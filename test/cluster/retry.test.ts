// Retries on real processes: two ledgers, a loopback model and a loopback payment service.
import { cpSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { afterAll, beforeAll, expect, onTestFinished, test } from 'vitest';
import { BelayNats } from '../../libs/sdk/src/nats.ts';
import { createProject, eventsOf, ROOT, settingsFor, until } from '../support/belay.ts';
import { startModelServer } from '../support/model-server.ts';
import { startNats } from '../support/nats.ts';
import { agentWith, answersIn, auto, endpointTool, gate } from '../support/scripted.ts';
import { json, startToolServer } from '../support/tool-server.ts';
import { bareClient } from './public-fixture.ts';

const CUSTOMERS = Array.from({ length: 200 }, (_, number) => `customer-${number}`);
const DOWN = { status: 400, body: '{"error": {"message": "The model is down."}}' };
const QUESTION = 'Was I refunded?';

let model, pay, nats, project, belay, isDown, lastWord, outage;

/** It forgets itself after an outage, and asks for the refund once more. */
function reply(request) {
  const asked = request.messages.filter(({ role }) => role === 'user').map(({ content }) => content);
  const answers = answersIn(request);
  const refund = { calls: [{ name: 'refund', args: { place: 'refunds', customer: asked[0] } }] };
  if (asked.at(-1) === QUESTION) return { text: `${asked.length} messages, and ${answers[0]}` };
  if (answers.length === 0) return refund;
  if (outage) return outage.opened;
  if (isDown) return DOWN;
  return answers.length === 1 ? refund : (lastWord?.opened ?? { text: 'Refunded.' });
}

beforeAll(async () => {
  [model, nats] = await Promise.all([startModelServer(reply), startNats()]);
  pay = await startToolServer(({ body }) => json({ refunded: body.customer }));
  project = createProject({
    'belay.yaml': settingsFor(model),
    'tools/refund.yaml': endpointTool(pay.url, 'refund'),
    'agents/shop.yaml': agentWith('shop', { tools: [auto('refund')] }),
    'agents/nightly.yaml': agentWith('nightly', {
      tools: [auto('refund')],
      triggers: [{ subject: 'orders.late', intent: 'triggered', input: {} }],
    }),
    'agents/other.yaml': agentWith('other', { tools: [auto('refund')] }),
  });
  const environment = { BELAY_NATS_URL: nats.url };
  [belay] = await Promise.all([project.serve([], environment), project.serve(['ledger'], environment)]);
});
afterAll(async () => {
  await project?.close();
  await Promise.all([model?.close(), pay?.close(), nats?.stop()]);
});

const listed = async (query) => (await belay.get(`/api/agent-runs?limit=1000&${query}`)).runs;
const command = (...args) => project.belay(args, { BELAY_URL: belay.url });
const refundsOf = (customer) => pay.requests.filter(({ body }) => body.customer === customer).length;

test(
  '200 runs that failed after their refund are retried with one command',
  { timeout: 180_000 },
  async () => {
    const all = (intentOf) =>
      Promise.all(
        CUSTOMERS.map((thread) => belay.submit({ definition: 'shop', thread, intent: intentOf(thread) })),
      );
    const reach = (query, count) =>
      until(async () => (await listed(`definition=shop&${query}`)).length === count);
    isDown = true;
    await all((customer) => customer);
    await reach('fault=model', 200);
    isDown = false;

    const choice = ['--fault', 'model', '--since', '2020-01-01', '--definition', 'shop'];
    expect(await command('retry', ...choice)).toMatchObject({
      code: 0,
      stdout: 'Retried 200 runs; 0 refused; 0 retried before.\n',
    });
    await all(() => QUESTION);
    await reach('status=completed', 400);

    expect(CUSTOMERS.map(refundsOf)).toEqual(CUSTOMERS.map(() => 1));
    const nextTurns = (await listed('definition=shop')).filter(({ title }) => title === QUESTION);
    expect(nextTurns).toHaveLength(200);
    for (const { thread, outcome } of nextTurns)
      expect(outcome).toMatch(new RegExp(`^2 messages, and .*"refunded":"${thread}"`, 's'));
    expect((await command('retry', ...choice)).stdout).toBe(
      'Retried 0 runs; 0 refused; 200 retried before.\n',
    );
  },
);

test('a producer gets the outcome of the retry under its own id, and a resend waits for that', async () => {
  const [sdk, bare] = [new BelayNats({ url: nats.url }), await bareClient(nats.url)];
  onTestFinished(() => Promise.all([sdk.close(), bare.close()]));
  const intent = { definition: 'other', id: 'order-7', intent: 'producer' };
  isDown = true;
  const failed = await sdk.run(intent);
  [isDown, lastWord] = [false, gate()];

  const path = `/api/agent-runs/${failed.runId}/retry`;
  const [first, second] = await Promise.all([belay.request('POST', path), belay.request('POST', path)]);
  const { runId } = first.body;
  expect([first.status, second.body.runId]).toEqual([202, runId]);
  expect(await sdk.submit(intent)).toMatchObject({ runId, status: 'running' });
  const resent = [sdk.run(intent), belay.post('/api/agent-runs?wait=50s', intent)];
  lastWord.open({ text: 'Refunded.' });

  const outcome = { runId, intentId: 'order-7', retryOf: failed.runId, status: 'completed' };
  expect(await Promise.all(resent)).toMatchObject([outcome, outcome]);
  expect((await bare.outcomes(`belay.outcomes.other.${runId}`, 1))[0].body).toMatchObject(outcome);
  expect(refundsOf('producer')).toBe(1);
});

test('the command says what it refused and what it left, and goes on when it is run again', async () => {
  const { key } = await belay.post('/api/keys', { name: 'clerk', scopes: ['runs:read', 'runs:write'] });
  const fail = async (intent, ...asKey) =>
    (await belay.request('POST', '/api/agent-runs?wait=50s', { definition: 'other', intent }, ...asKey)).body;
  isDown = true;
  const runs = [await fail('not theirs'), await fail('first', key), await fail('second', key)];
  isDown = false;
  await until(async () => (await listed(`fault=model&since=${runs[0].startedAt}`)).length === 3);
  const retry = (...more) =>
    project.belay(['retry', '--since', runs[0].startedAt, ...more], { BELAY_URL: belay.url, BELAY_KEY: key });

  expect(await retry('--limit', '1')).toMatchObject({
    code: 1,
    stdout:
      `Run ${runs[0].runId} belongs to admin, and retrying it needs the scope admin.\n` +
      'Retried 1 run; 1 refused; 0 retried before.\n1 run not asked about yet: run the same command again.\n',
  });
  expect(JSON.parse((await retry('--json')).stdout)).toMatchObject({
    retried: [{ runId: runs[2].runId }],
    refused: [{ runId: runs[0].runId }],
    retriedBefore: 1,
    left: 0,
  });
});

test('the returns example goes on after an outage, with no server and no model key', async () => {
  const example = createProject();
  onTestFinished(() => example.close());
  cpSync(join(ROOT, 'definitions'), join(example.dir, 'definitions'), { recursive: true });
  symlinkSync(join(ROOT, 'node_modules'), join(example.dir, 'node_modules'));
  const printed = async (args, env = {}) =>
    JSON.parse((await example.belay([...args, '--json'], env)).stdout);
  const input = ['--input', '{"orderId": "O-1001"}'];
  const failed = await printed(['run', 'returns', 'return this order', ...input], { STAND_IN_OUTAGE: '1' });
  expect(failed).toMatchObject({ status: 'failed', fault: 'runtime' });

  const { retried } = await printed(['retry', '--since', failed.startedAt]);

  const retry = await printed(['show', retried[0].retriedBy]);
  expect(retry).toMatchObject({ retryOf: failed.runId, status: 'waiting', waitingFor: 'event' });
  expect(eventsOf(retry, 'history_inherited')[0].calls).toMatchObject([{ tool: 'refund', status: 'ok' }]);
  expect(eventsOf(retry, 'tool_called').map(({ tool }) => tool)).toEqual(['print_label', 'await_parcel']);
  expect((await example.belay(['retry', failed.runId])).stdout).toContain(`, a retry of ${failed.runId}`);
});

test('--since finds a run that began before the outage, and a triggered run is retried as its trigger', async () => {
  const bare = await bareClient(nats.url);
  onTestFinished(() => bare.close());
  const ending = (outage = gate());
  bare.connection.publish('orders.late', '{}');
  const [{ runId }] = await until(async () => {
    const runs = await listed('definition=nightly');
    return refundsOf('triggered') > 0 && runs;
  });
  const since = new Date().toISOString();
  ending.open(DOWN);
  const failed = await belay.ended(runId);
  [outage, isDown, lastWord] = [];

  const { retried } = JSON.parse((await command('retry', '--since', since, '--json')).stdout);

  expect(retried).toMatchObject([{ runId }]);
  const { intentId, requester, metadata } = failed;
  expect(await belay.ended(retried[0].retriedBy)).toMatchObject({ status: 'completed', intentId, metadata });
  expect([requester, refundsOf('triggered')]).toEqual(['trigger', 1]);
  expect(await listed('definition=nightly&requester=trigger')).toHaveLength(2);
});
