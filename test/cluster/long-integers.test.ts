// Two ids that are one double, through every door of a real server.
import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { BelayClient } from '../../libs/sdk/src/index.ts';
import { ADMIN_KEY, eventsOf, until } from '../support/belay.ts';
import { startNats } from '../support/nats.ts';
import { agentWith, auto, createScripted, endpointTool } from '../support/scripted.ts';
import { runsReaching } from '../support/triggered.ts';
import { bareClient } from './public-fixture.ts';

const [ID, NEXT] = ['1790000000000000123', '1790000000000000124'];
const WITH_ID = { type: 'object', properties: { id: { type: 'integer' } } };
const bare = (value) => JSON.stringify(value).replace(/"(\d{19})"/g, '$1');

let nats, world, belay, client;

function filesFor({ tools }) {
  const http = { method: 'GET', url: `${tools.url}/{place}` };
  const input = { type: 'object', properties: { place: { type: 'string' }, ...WITH_ID.properties } };
  return {
    'tools/refund.yaml': endpointTool(tools.url, 'refund', { input, http }),
    'tools/double.ts': `
      import { defineTool, z } from 'belay-harness';
      const input = z.object({ id: z.int64() });
      export default defineTool({ name: 'double', description: 'Doubles.', input, execute: ({ id }) => id * 2n });`,
    'agents/agent.yaml': agentWith('agent', { input: WITH_ID, tools: [auto('refund'), auto('double')] }),
    'agents/queued.yaml': agentWith('queued'),
    'agents/asks.yaml': agentWith('asks', { tools: [{ name: 'refund', authority: 'review' }] }),
    'agents/answers.yaml': agentWith('answers', { output: WITH_ID }),
    'agents/member.yaml': agentWith('member', { thread: { key: 'input.id' } }),
    'agents/partner.yaml': { name: 'partner', driver: 'mcp_external', tools: [auto('refund')] },
    'agents/listener.yaml': agentWith('listener', {
      triggers: [{ subject: 'members', id: 'input.id', intent: '{{ input.tag }}' }],
    }),
  };
}

async function post(path, body, key = ADMIN_KEY) {
  const headers = {
    authorization: `Bearer ${key}`,
    'content-type': 'application/json',
    accept: 'application/json, text/event-stream',
  };
  const response = await fetch(belay.url + path, { method: 'POST', headers, body: bare(body) });
  const text = await response.text();
  expect(response.status, text).toBeLessThan(300);
  return text;
}

const submit = async (intent) => JSON.parse(await post('/api/agent-runs?wait=50s', intent));
const inputOf = async ({ runId }) => eventsOf(await belay.ended(runId), 'user_intent')[0].input;

beforeAll(async () => {
  nats = await startNats();
  world = await createScripted(filesFor, { BELAY_NATS_URL: nats.url });
  belay = await world.project.serve();
  client = await bareClient(nats.url);
});

afterAll(async () => {
  await client?.close();
  await world?.close();
  await nats?.stop();
});

describe.concurrent('every digit survives', () => {
  test('in an intent over HTTP, so that two members have two threads', async () => {
    const [first, second] = [ID, NEXT].map((id) => world.script([], { definition: 'member', input: { id } }));
    expect(await inputOf(await submit(first.intent))).toEqual({ id: ID });
    await submit(second.intent);
    expect((await second.asked()).messages.filter(({ role }) => role === 'user')).toHaveLength(1);
  });

  test('in an intent over NATS', async () => {
    await client.send(
      'queued',
      bare(world.script([], { definition: 'queued', id: NEXT, input: { id: ID } }).intent),
    );
    const [run] = await runsReaching(belay, 'queued', 1);
    expect([run.intentId, await inputOf(run)]).toEqual([NEXT, { id: ID }]);
  });

  test("in a trigger's messages, which make a run each", async () => {
    await until(() => belay.output.stderr.includes('listener listens on members'));
    for (const id of [ID, NEXT]) client.connection.publish('members', bare({ id, tag: world.script().tag }));
    const inputs = await Promise.all((await runsReaching(belay, 'listener', 2)).map(inputOf));
    expect(inputs.map(({ id }) => id).toSorted((a, b) => a.localeCompare(b))).toEqual([ID, NEXT]);
  });

  test('in --input', async () => {
    const script = world.script();
    const args = ['run', 'agent', script.tag, '--input', bare({ id: ID })];
    await world.project.belay(args, { BELAY_URL: belay.url, BELAY_KEY: ADMIN_KEY });
    expect(JSON.stringify((await script.asked()).messages)).toContain(ID);
  });

  test('from the SDK, which refuses a number that is rounded already', async () => {
    const sdk = new BelayClient({ url: belay.url, key: ADMIN_KEY });
    const sent = async (id) => sdk.submit(world.script([], { input: { id } }).intent);
    expect(await inputOf(await sent(BigInt(ID)))).toEqual({ id: ID });
    await expect(sent(Number(ID))).rejects.toThrow('as a string');
  });

  test("in a model's arguments, for an HTTP tool and a code tool", async () => {
    const endpoint = world.endpoint();
    const calls = [endpoint.call('refund', { id: ID }), { name: 'double', args: { id: ID } }];
    const written = calls.map(({ name, args }) => ({ name, rawArguments: bare(args) }));
    const run = await belay.run(world.script([{ calls: written }]).intent);
    expect(endpoint.requests.map(({ query }) => query)).toEqual([{ id: ID }]);
    expect(eventsOf(run, 'tool_result').map(({ result }) => result)).toContain('3580000000000000246');
  });

  test('in an edit', async () => {
    const endpoint = world.endpoint();
    const call = endpoint.call('refund', { id: 1 });
    const run = await belay.run(world.script([{ calls: [call] }], { definition: 'asks' }).intent);
    const [{ approvalId }] = eventsOf(run, 'approval_requested');
    await post(`/api/approvals/${approvalId}`, { decision: 'approve', args: { ...call.args, id: ID } });
    expect((await endpoint.asked()).query).toEqual({ id: ID });
  });

  test('in a call at /api/mcp', async () => {
    const { key } = await belay.post('/api/keys', {
      name: 'p',
      definition: 'partner',
      scopes: ['tools:refund'],
    });
    const endpoint = world.endpoint();
    const params = { name: 'refund', arguments: endpoint.call('refund', { id: ID }).args };
    await post('/api/mcp', { jsonrpc: '2.0', id: 1, method: 'tools/call', params }, key);
    expect(endpoint.requests.map(({ query }) => query)).toEqual([{ id: ID }]);
  });

  test('in the output', async () => {
    const script = world.script([{ text: bare({ id: ID }) }], { definition: 'answers' });
    expect(eventsOf(await belay.run(script.intent), 'run_ended')[0].output).toEqual({ id: ID });
  });
});
