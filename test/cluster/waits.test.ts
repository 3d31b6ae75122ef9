// The returns example, with real processes and a real NATS.
import { cpSync, symlinkSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { BelayClient } from '@belay/sdk';
import { afterAll, beforeAll, expect, onTestFinished, test } from 'vitest';
import { BelayNats, SignalRejectedError } from '../../libs/sdk/src/nats.ts';
import { ADMIN_KEY, BELAY, createProject, eventsOf, ROOT } from '../support/belay.ts';
import { startNats } from '../support/nats.ts';
import { bareClient } from './public-fixture.ts';

const event = 'parcel.arrived';
const returning = (orderId) => ({ definition: 'returns', intent: 'return this order', input: { orderId } });

let nats, project, belay, bare;

beforeAll(async () => {
  nats = await startNats();
  bare = await bareClient(nats.url);
  // As 0.1.0 left it.
  const subjects = ['belay.intents.>', 'belay.business-outcomes'];
  await bare.manager.streams.add({ name: 'BELAY_INTENTS', subjects, retention: 'workqueue' });
  project = createProject({}, { BELAY_NATS_URL: nats.url });
  cpSync(join(ROOT, 'definitions'), join(project.dir, 'definitions'), { recursive: true });
  symlinkSync(join(ROOT, 'node_modules'), join(project.dir, 'node_modules'));
  project.write({ 'agents/desk.yaml': { name: 'desk', driver: 'mcp_external', tools: ['await_parcel'] } });
  belay = await project.serve();
});

afterAll(async () => {
  await bare?.connection.close();
  await project?.close();
  await nats?.stop();
});

test('belay.signals is added to the stream of an earlier release, and a bad signal is rejected', async () => {
  await bare.manager.jetstream().publish('belay.signals', JSON.stringify({ id: 'bad', event }));

  expect(await bare.outcomes('belay.outcomes._.rejected', 1)).toMatchObject([
    { body: { status: 'rejected', signalId: 'bad', reason: expect.stringContaining('key') } },
  ]);
});

test('a run waits across a crash and a wiped NATS, and goes on whether its signal came before or after', async () => {
  const input = ['--input', '{"orderId": "O-1001"}'];
  const started = await project.belay(['run', 'returns', 'return this order', ...input]);
  expect(started.stdout).toContain('await_parcel waits for parcel.arrived with the key O-1001, until');
  expect(started.stderr).toContain('belay signal parcel.arrived O-1001');
  const [{ runId }] = (await belay.get('/api/agent-runs?status=waiting')).runs;
  const reviewed = await belay.run(returning('O-1002'));
  const client = new BelayClient({ url: belay.url, key: ADMIN_KEY });
  expect(await client.sendSignal({ id: 'early', event, key: 'O-1002' })).toMatchObject({ calls: 0 });

  await belay.kill();
  await nats.restart({ wipe: true });
  belay = await project.serve();

  expect((await project.belay(['runs'])).stdout).toContain('waiting (for parcel.arrived)');
  const sdk = new BelayNats({ url: nats.url });
  onTestFinished(() => sdk.close());
  expect(await sdk.sendSignal({ id: 'scan', event, key: 'O-1001' })).toMatchObject({ runIds: [runId] });
  await expect(sdk.sendSignal({ id: 'scan', event, key: 'O-1002' })).rejects.toThrow(SignalRejectedError);
  const [{ approvalId }] = eventsOf(reviewed, 'approval_requested');
  await belay.post(`/api/approvals/${approvalId}`, { decision: 'approve' });
  expect([(await belay.ended(runId)).outcome, (await belay.ended(reviewed.runId)).outcome]).toEqual([
    'The parcel of O-1001 is back, and its $84 are refunded.',
    'The parcel of O-1002 is back, and its $640 are refunded.',
  ]);
});

test("an outside agent's wait is pending until `belay signal`", async () => {
  const grant = { name: 'desk', scopes: ['tools:await_parcel'], definition: 'desk' };
  const { key } = await belay.post('/api/keys', grant);
  const call = async (name, args) => {
    const response = await fetch(`${belay.url}/api/mcp`, {
      method: 'POST',
      headers: {
        authorization: `Bearer ${key}`,
        'content-type': 'application/json',
        accept: 'application/json, text/event-stream',
      },
      body: JSON.stringify({
        jsonrpc: '2.0',
        id: 1,
        method: 'tools/call',
        params: { name, arguments: args },
      }),
    });
    return JSON.parse(/^data: (.*)$/m.exec(await response.text())[1]).result.structuredContent;
  };

  const pending = await call('await_parcel', { orderId: 'O-9' });
  expect(pending).toMatchObject({ status: 'pending', waitingFor: 'event', expiresAt: expect.any(String) });
  const sent = await project.belay(['signal', event, 'O-9', '--data', '{"kg": 2}']);

  expect(sent.stdout).toContain(`answers 1 call: run ${pending.runId}`);
  expect(await call('belay_get_call', { runId: pending.runId })).toMatchObject({
    status: 'executed',
    result: { arrived: true, data: { kg: 2 } },
  });
});

test("in a user's test, a wait takes a signal, or a double answers for it", async () => {
  const { startTestRuntime } = await import(join(dirname(BELAY), 'testing.js'));
  const model = [{ calls: [{ tool: 'await_parcel', args: {} }] }, 'Done.'];
  const resultWith = async (tools, meanwhile) => {
    const definitions = join(project.dir, 'definitions');
    const runtime = await startTestRuntime({
      definitions,
      model,
      tools: { get_order: () => ({}), ...tools },
    });
    onTestFinished(() => runtime.stop());
    const { runId, status } = await runtime.run(returning('O-1'));
    await meanwhile?.(runtime.client);
    return [status, eventsOf(await runtime.settled(runId), 'tool_result')[0].result];
  };

  expect(await resultWith({}, (client) => client.sendSignal({ id: 'a', event, key: 'O-1' }))).toEqual([
    'waiting',
    { arrived: true, data: null },
  ]);
  expect(await resultWith({ await_parcel: () => ({ arrived: false }) })).toEqual([
    'completed',
    { arrived: false },
  ]);
});
