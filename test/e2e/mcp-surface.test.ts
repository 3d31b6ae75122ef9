// The official MCP client against the surface, on the newest revision and on an older one.
import { randomUUID } from 'node:crypto';
import { Client, StreamableHTTPClientTransport } from '@modelcontextprotocol/client';
import { request } from 'undici';
import { afterAll, beforeAll, describe, expect, it, onTestFinished } from 'vitest';
import { ADMIN_KEY, eventsOf, typesOf, until } from '../support/belay.ts';
import { auto, createScripted, endpointTool, type Scripted } from '../support/scripted.ts';
import { drop, json } from '../support/tool-server.ts';

const [NEWEST, OLDER] = ['2026-07-28', '2025-06-18'];
const SECRET = 'token-written-out';
const ACTIONS = ['read', 'write', 'pay', 'stoppable', 'delegate'];
const SCOPES = [...ACTIONS, 'erase'].map((name) => `tools:${name}`);

let world: Scripted;
let server;

function filesFor({ tools, model }) {
  const place = { type: 'string', 'x-mcp-header': 'Place' };
  const properties = { place, amount: { type: 'number' }, by: { type: 'string' }, memo: true };
  const pay = {
    name: 'pay',
    authority: 'auto',
    bind: { by: 'run.requester' },
    rules: [
      JSON.parse('{"when": "args.amount > 50", "then": "forbidden", "reason": "too much"}'),
      JSON.parse('{"when": "args.amount > 10 && context.status.ok", "then": "review", "reason": "large"}'),
      JSON.parse('{"when": "args.amount == 49", "then": "review", "by": "finance", "quorum": 2}'),
    ],
    spend: [
      { budget: 'money', amount: 'args.amount', key: 'run.requester' },
      { budget: 'money', amount: 0, key: 'args.place' },
    ],
  };
  return {
    'belay.yaml': {
      models: { default: { model: 'test-model', baseUrl: model.url, price: { input: 1, output: 2 } } },
      budgets: { money: { limit: 100, per: 'total' } },
      roles: { finance: { scopes: ['approvals:decide'] } },
    },
    'tools/more.yaml': [
      endpointTool(tools.url, 'pay', {
        input: { type: 'object', required: ['place', 'amount', 'by'], properties },
        http: { url: `${tools.url}/{place}`, headers: { authorization: `Bearer ${SECRET}` } },
      }),
      endpointTool(tools.url, 'erase'),
      endpointTool(tools.url, 'stoppable'),
      { name: 'delegate', agent: 'agent' },
    ],
    'agents/partner.yaml': {
      name: 'partner',
      driver: 'mcp_external',
      context: [{ name: 'status', tool: 'read', args: { place: 'status' } }],
      tools: [
        'read',
        'write',
        pay,
        auto('stoppable'),
        auto('delegate'),
        { name: 'erase', authority: 'forbidden' },
      ],
    },
  };
}

beforeAll(async () => {
  world = await createScripted(filesFor, { BELAY_MCP_HOSTS: 'belay.test', BELAY_MCP_WAIT: '55s' });
  server = await world.project.serve();
});
afterAll(() => world?.close());

const makeKey = (scopes = SCOPES, definition = 'partner') =>
  server.post('/api/keys', { name: randomUUID(), scopes, definition });

async function connect(revision = NEWEST, scopes = SCOPES, headers = {}) {
  const key = await makeKey(scopes);
  const client = new Client(
    { name: 'test', version: '1' },
    revision === NEWEST
      ? { versionNegotiation: { mode: 'auto' } }
      : { supportedProtocolVersions: [revision] },
  );
  const requestInit = { headers: { authorization: `Bearer ${key.key}`, ...headers } };
  await client.connect(new StreamableHTTPClientTransport(new URL('/api/mcp', server.url), { requestInit }));
  onTestFinished(() => client.close());

  const send = ({ name, args = {} }, idempotencyKey?) =>
    client.callTool({ name, arguments: args, _meta: { 'belay/idempotencyKey': idempotencyKey } });
  const call = async (made, idempotencyKey?): Promise<any> =>
    (await send(made, idempotencyKey)).structuredContent;
  const getCall = (runId) => call({ name: 'belay_get_call', args: { runId } });
  const outcome = async (runId) => (await server.ended(runId), getCall(runId));
  return { client, key, send, call, getCall, outcome };
}

const decide = ({ approvalId }, decision = 'approve', rest = {}) =>
  server.post(`/api/approvals/${approvalId}`, { decision, ...rest });
const runsOf = async ({ name }) => (await server.get(`/api/agent-runs?requester=${name}`)).runs;

it('a call that queues in a thread is no message that an approver must have seen', async () => {
  const { call, key, outcome } = await connect(NEWEST, SCOPES, { 'belay-thread': 'queued' });
  const bank = world.endpoint(json({}));
  const pending = await call(bank.call('pay', { amount: 50 }));
  const next = call(bank.call('read'));
  await until(async () => (await runsOf(key)).length === 2);

  expect((await server.get(`/api/approvals/${pending.approvalId}`)).laterMessages).toBeUndefined();
  await decide(pending);
  expect((await outcome(pending.runId)).status).toBe('executed');
  await next;
});

it("a call joins the thread that its _meta names, or else its client's header", async () => {
  const { client, key } = await connect(NEWEST, SCOPES, { 'belay-thread': 'of the client' });
  const { name, args } = world.endpoint(json({})).call('read');
  for (const _meta of [{}, { 'belay/thread': 'of the call' }, {}])
    await client.callTool({ name, arguments: args, _meta });

  const runs = (await runsOf(key)).map(({ thread, status }) => `${thread}: ${status}`);
  expect(runs.toSorted()).toEqual(['call', 'client', 'client'].map((whose) => `of the ${whose}: completed`));
  await expect(client.callTool({ name, arguments: args, _meta: { 'belay/thread': '' } })).rejects.toThrow(
    'belay/thread',
  );
});

describe.each([NEWEST, OLDER])('on revision %s', (revision) => {
  it('lists what the key may use, and lets it call nothing else', async () => {
    const { client, send } = await connect(revision, ['tools:pay', 'tools:erase']);
    const { tools } = await client.listTools();

    expect(client.getNegotiatedProtocolVersion()).toBe(revision);
    expect(tools.map(({ name }) => name)).toEqual(['pay', 'belay_get_call']);
    expect(tools[0].inputSchema.properties).toEqual({
      place: { type: 'string' },
      amount: { type: 'number' },
      memo: {},
    });
    for (const name of ['read', 'erase', 'belay_describe', 'nothing'])
      await expect(send({ name, args: { place: 'x' } }), name).rejects.toMatchObject({ code: -32602 });
  });

  it('executes a read as one run, and repeats the answer as text', async () => {
    const { send } = await connect(revision);

    const {
      structuredContent: answer,
      content,
      isError,
    }: any = await send(world.endpoint(json([1])).call('read'));

    expect(answer).toEqual({ status: 'executed', runId: expect.any(String), result: [1] });
    expect([content.map(({ text }) => JSON.parse(text)), isError]).toEqual([[answer], undefined]);
    expect(typesOf(await server.trajectory(answer.runId))).toEqual(
      'run_started user_intent mcp_tool_call source_read context_loaded permission_check tool_called tool_result run_ended'.split(
        ' ',
      ),
    );
  });

  it('holds a write, and performs it once approved', async () => {
    const { call, getCall, outcome, key } = await connect(revision);
    const bank = world.endpoint();

    const pending = await call(bank.call('pay', { amount: 20, by: 'someone else' }));
    expect(pending).toMatchObject({
      status: 'pending',
      waitingFor: 'approval',
      expiresAt: expect.any(String),
    });
    expect([await getCall(pending.runId), bank.requests]).toEqual([pending, []]);
    await decide(pending, 'approve', { args: bank.call('pay', { amount: 15 }).args });

    expect(await outcome(pending.runId)).toMatchObject({
      status: 'executed',
      notices: [expect.stringContaining('edited')],
    });
    expect(bank.requests.map(({ body }) => body)).toEqual([{ amount: 15, by: key.name }]);
  });

  it.each([
    ['a rule', { amount: 51 }, 'refused', 'too much', 1],
    ['bad arguments', { amount: 'all' }, 'refused', 'amount', 0],
    ['a failure', { amount: 1 }, 'failed', '422', 1],
  ])('answers %s with isError', async (_what, args, status, words, checks) => {
    const { send } = await connect(revision);

    const result: any = await send(world.endpoint(json({}, 422)).call('pay', args));

    expect(result).toMatchObject({
      isError: true,
      structuredContent: { status, reason: expect.stringContaining(words) },
    });
    expect(
      eventsOf(await server.trajectory(result.structuredContent.runId), 'permission_check'),
    ).toHaveLength(checks);
  });
});

describe('identical calls', () => {
  it('that are pending share one approval, and have one effect', async () => {
    const { call, outcome, key } = await connect();
    const place = world.endpoint();
    const write = place.call('write');

    const answers = await Promise.all([1, 2, 3, 4, 5, 6].map((n) => call(write, `try-${n}`)));
    const [first] = answers;
    expect(answers).toEqual(answers.map(() => ({ ...first, status: 'pending' })));
    const { approvals } = await server.get('/api/approvals');
    expect(approvals.filter(({ args }) => args.place === write.args.place)).toHaveLength(1);
    await decide(first);

    const executed = await outcome(first.runId);
    for (const n of [1, 2, 3, 4, 5, 6]) expect(await call(write, `try-${n}`)).toEqual(executed);
    expect([executed.status, place.requests.length, (await runsOf(key)).length]).toEqual(['executed', 1, 6]);
    expect((await call(write)).approvalId).toEqual(expect.not.stringContaining(first.runId));
  });

  it('of two keys share neither an approval nor an idempotency key', async () => {
    const write = world.endpoint().call('write');
    const [one, other] = [await connect(), await connect()];

    const [mine, theirs] = [await one.call(write, 'same'), await other.call(write, 'same')];

    expect(mine.approvalId).not.toBe(theirs.approvalId);
    expect(await other.getCall(mine.runId)).toMatchObject({ status: 'refused', runId: null });
  });

  it('that are allowed are two executions, unless they have one idempotency key', async () => {
    const { call } = await connect();
    const bank = world.endpoint();
    const pay = bank.call('pay', { amount: 1 });

    await Promise.all([call(pay), call(pay)]);
    expect(bank.requests).toHaveLength(2);
    const [first, second] = await Promise.all([call(pay, 'once'), call(pay, 'once')]);

    expect([first.status, second, await call(pay, 'once')]).toEqual(['executed', first, first]);
    expect(await call(bank.call('pay', { amount: 2 }), 'once')).toMatchObject({
      status: 'refused',
      reason: expect.stringContaining('idempotency key'),
    });
    await expect(call(pay, 7)).rejects.toMatchObject({ code: -32602 });
    expect(bank.requests).toHaveLength(3);
  });
});

it('answers pending for a halted call, and for one whose effect is unknown', async () => {
  const { call, outcome } = await connect();
  const { haltId } = await server.post('/api/halts', { tool: 'stoppable' });

  const halted = await call(world.endpoint().call('stoppable'));
  await server.request('DELETE', `/api/halts/${haltId}`);
  const lost = await call(world.endpoint(drop()).call('stoppable'));
  await decide(lost, 'happened');

  expect([halted, lost]).toMatchObject([{ waitingFor: 'halt' }, { waitingFor: 'confirmation' }]);
  for (const { runId } of [halted, lost]) expect((await outcome(runId)).status).toBe('executed');
});

it("cancels a revoked key's pending calls", async () => {
  const { call, key } = await connect();
  const place = world.endpoint();
  const { runId, approvalId } = await call(place.call('write'));

  await server.request('DELETE', `/api/keys/${key.keyId}`);

  expect((await server.ended(runId)).status).toBe('cancelled');
  await until(async () => (await server.get(`/api/approvals/${approvalId}`)).status === 'withdrawn');
  expect(place.requests).toEqual([]);
});

it('gives a large result whole, and passes MCP content through', async () => {
  const { call, send } = await connect();
  const large = { text: 'x'.repeat(400_000) };
  const image = { type: 'image', data: 'AAAA', mimeType: 'image/png' };
  const place = world.endpoint(json(large), json({ content: [image] }));

  expect((await call(place.call('read', { note: large.text }))).result).toEqual(large);
  expect(await send(place.call('read'))).toMatchObject({
    content: [{ text: expect.not.stringContaining(image.data) }, image],
    structuredContent: { result: { content: [image] } },
  });
});

it('starts an agent through an agent tool', async () => {
  const { call } = await connect();
  const { tag } = world.script([{ text: 'All done.' }]);

  const { runId, result } = await call({ name: 'delegate', args: { intent: tag } });

  expect(result).toMatchObject({ status: 'completed', outcome: 'All done.' });
  expect((await server.trajectory(result.runId)).parentRunId).toBe(runId);
});

it('describes authority, rules and what is left of budgets, and no secret', async () => {
  const { call } = await connect(NEWEST, ['tools:pay', 'tools:write', 'introspection:read']);
  await call(world.endpoint().call('pay', { amount: 7 }));

  const described = await call({ name: 'belay_describe' });

  expect(described.actions).toMatchObject([
    { name: 'write', authority: 'review', rules: [], budgets: [] },
    {
      name: 'pay',
      authority: 'auto',
      rules: [
        { when: 'args.amount > 50', outcome: 'forbidden' },
        { reason: 'large' },
        { by: 'finance', quorum: 2 },
      ],
      budgets: [{ budget: 'money', limit: 100, remaining: 93 }, { remaining: null }],
    },
  ]);
  expect(JSON.stringify(described)).not.toMatch(new RegExp(`${SECRET}|http:`));
});

it('checks Host, Origin and the key, and takes no intent', async () => {
  const { key } = await makeKey();
  async function statusOf(headers, method = 'POST') {
    const { statusCode, body } = await request(`${server.url}/api/mcp`, {
      method,
      headers: {
        authorization: `Bearer ${key}`,
        'content-type': 'application/json',
        accept: 'application/json, text/event-stream',
        ...headers,
      },
      body: method === 'POST' ? JSON.stringify({ jsonrpc: '2.0', id: 1, method: 'tools/list' }) : undefined,
    });
    await body.dump();
    return statusCode;
  }

  expect(await statusOf({ host: 'belay.test:443', origin: 'https://belay.test' })).toBe(200);
  expect(await statusOf({ host: 'other.test' })).toBe(403);
  expect(await statusOf({ origin: 'https://other.test', authorization: '' })).toBe(403);
  expect(await statusOf({ authorization: 'Bearer bly_unknown' })).toBe(401);
  expect(await statusOf({ authorization: `Bearer ${ADMIN_KEY}` })).toBe(403);
  expect(await statusOf({ authorization: `Bearer ${(await makeKey(SCOPES, 'planned')).key}` })).toBe(403);
  expect(await statusOf({}, 'GET')).toBe(405);
  expect(
    await server.request('POST', '/api/agent-runs', { definition: 'partner', intent: 'hi' }),
  ).toMatchObject({
    status: 400,
    body: { detail: expect.stringContaining('/api/mcp') },
  });
});
