// Pools, draining, overload, and work that kills its worker.
import { setTimeout as sleep } from 'node:timers/promises';
import { afterAll, beforeAll, expect, test } from 'vitest';
import { eventsOf, settingsFor, until } from '../support/belay.ts';
import { startNats } from '../support/nats.ts';
import { agentWith, auto, createScripted, endpointTool, gate } from '../support/scripted.ts';
import { json } from '../support/tool-server.ts';
import { FAULT_TIMEOUT, readiness, workOn } from './fault-fixture.ts';
import { bareClient } from './public-fixture.ts';

const MOST_ACTIVE = 4;
const BYSTANDER_MS = 1000;

let nats, world, belay, planner, client;

const post = (intent) => belay.request('POST', '/api/agent-runs', intent);
/** A run that ended a moment ago may still be counted. */
const submit = (intent) => until(async () => (await post(intent)).body.runId, 'room for a run');

beforeAll(async () => {
  nats = await startNats();
  const files = ({ model, tools }) => {
    const settings = settingsFor(model);
    return {
      'belay.yaml': { models: { ...settings.models, deadly: { standIn: './deadly.js' } } },
      'deadly.js': 'export default () => process.exit(70);',
      'tools/vault.yaml': endpointTool(tools.url, 'vault', { pool: 'vault' }),
      'agents/banker.yaml': agentWith('banker', { tools: [auto('vault')] }),
      'agents/careful.yaml': agentWith('careful', { tools: ['write'] }),
      'agents/killer.yaml': agentWith('killer', { model: { use: 'deadly' } }),
    };
  };
  const env = { BELAY_NATS_URL: nats.url, BELAY_ACK_WAIT: '500ms', BELAY_MAX_ACTIVE_RUNS: `${MOST_ACTIVE}` };
  world = await createScripted(files, env);
  [belay, planner] = await Promise.all([
    world.project.serve(['ledger', 'guard', 'tool-executor', 'gateway'], { BELAY_POOLS: 'default' }),
    world.project.serve(['planner']),
  ]);
  client = await bareClient(nats.url);
});

afterAll(async () => {
  await client?.close();
  await world?.close();
  await nats?.stop();
});

test("a pool's calls wait for its own executor, which SIGTERM lets finish what it holds and no more", async () => {
  const reply = gate();
  const [slow, later, plain] = [world.endpoint(reply.opened), world.endpoint(), world.endpoint()];
  const banking = (vault) =>
    world.script([{ calls: [vault.call('vault')] }], { definition: 'banker' }).intent;
  const queued = () => until(async () => (await workOn(client, 'execution_requested', 'vault')).queued === 1);
  const runId = await submit(banking(slow));
  await queued();
  expect((await belay.run(world.script([{ calls: [plain.call('write')] }]).intent)).status).toBe('completed');
  expect(slow.requests).toEqual([]);

  const executor = await world.project.serve(['tool-executor'], { BELAY_POOLS: 'vault', BELAY_PORT: '0' });
  await slow.asked();
  await readiness(executor, 200);
  const exited = executor.stop();
  expect((await readiness(executor, 503)).detail).toBe('This process is shutting down.');
  const next = await submit(banking(later));
  await belay.reaching(next, (run) => eventsOf(run, 'permission_check').length === 1);
  reply.open(json({ opened: true }));

  expect(await exited).toBe(0);
  expect(eventsOf(await belay.ended(runId), 'tool_result')).toMatchObject([{ result: { opened: true } }]);
  expect(later.requests).toEqual([]);
  await belay.post(`/api/agent-runs/${next}/cancel`);
});

test('at the limit of active runs, new intents get a 429 or stay on the bus, and all else goes on', async () => {
  const careful = world.script([{ calls: [world.endpoint().call('write')] }], { definition: 'careful' });
  await belay.reaching(await submit(careful.intent), ({ status }) => status === 'waiting');
  const reply = gate();
  const held = (id, thread) => world.script([() => reply.opened], { id, thread });
  const first = held('a', 'one');
  const runIds = [await submit(first.intent)];
  // Its turn starts after the answer, and until then it takes no room.
  await first.asked();
  // Of these, two are queued behind it.
  for (const { intent } of [held('b', 'one'), held('c', 'one'), held('d'), held('e'), held('f')])
    runIds.push(await submit(intent));

  const refused = await post(held('g').intent);
  expect([refused.status, refused.headers.get('retry-after'), refused.body.detail]).toEqual([
    429,
    '1',
    'Belay is at its limit of 4 active runs; send this intent again shortly.',
  ]);
  await client.send('agent', world.script([], { id: 'patient' }).intent);
  await until(async () => (await client.manager.consumers.info('BELAY_INTENTS', 'intents')).num_ack_pending);
  expect(await post(first.intent)).toMatchObject({ status: 202, body: { runId: runIds[0] } });
  expect((await belay.request('GET', '/readyz')).status).toBe(200);
  const listed = async (id) => (await belay.get(`/api/agent-runs?intentId=${id}`)).runs;
  expect([await listed('g'), await listed('patient')]).toEqual([[], []]);

  reply.open({ text: 'Done.' });
  await client.intentsTaken();
  const [patient] = await listed('patient');
  for (const runId of [...runIds, patient.runId]) expect((await belay.ended(runId)).status).toBe('completed');
});

test('work that has crashed a worker ten times ends its own run, and no other', FAULT_TIMEOUT, async () => {
  // Their model is slower than the killer, so they go down with every planner that runs them beside it.
  const slowly = () => sleep(BYSTANDER_MS, { text: 'Done.' });
  const bystanders = [0, 1].map(() => world.script([() => gate().opened, ...Array(10).fill(slowly)]));
  const runIds = [];
  for (const { intent } of bystanders) runIds.push(await submit(intent));
  await Promise.all(bystanders.map(({ asked }) => asked()));
  const killer = await submit({ definition: 'killer', intent: 'Go.' });

  let [crashes, exited] = [0, planner.exited];
  const ended = () => belay.trajectory(killer).then((run) => (run.endedAt ? run : sleep(200)));
  const over = until(ended, "the killer's run to end", FAULT_TIMEOUT.timeout);
  while ((await Promise.race([exited, over])) === 70) {
    crashes += 1;
    ({ exited } = world.project.launch(['planner']));
  }

  expect(await over).toMatchObject({
    status: 'failed',
    fault: 'runtime',
    outcome: expect.stringContaining('was started 10 times'),
  });
  expect(eventsOf(await over, 'work_retaken')).toHaveLength(10);
  // A start that the bus presents as the first is not logged, and nats-server 2.9 can present a redelivery so:
  // https://github.com/nats-io/nats-server/pull/5305
  expect(crashes).toBeGreaterThanOrEqual(10);
  for (const runId of runIds) expect((await belay.ended(runId)).status).toBe('completed');
});
