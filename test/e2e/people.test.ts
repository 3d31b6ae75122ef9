// People and roles on the API. http-access.test.ts tries them on every route.
import { BelayClient } from '@belay/sdk';
import { afterAll, beforeAll, expect, it } from 'vitest';
import { parse } from 'yaml';
import { ADMIN_KEY, api, eventsOf, settingsFor } from '../support/belay.ts';
import { startIssuer } from '../support/issuer.ts';
import { agentWith, createScripted } from '../support/scripted.ts';

const ROLES = {
  owners: { scopes: ['admin'] },
  finance: { scopes: ['approvals:decide'] },
  clerks: { scopes: ['runs:write'], definitions: ['retail', 'returns'] },
  readers: { scopes: ['runs:read', 'introspection:read'], definitions: ['returns', 'outlet'] },
  managers: { scopes: ['admin'], definitions: ['outlet'] },
  partners: { scopes: ['tools:read'], definitions: ['partner'] },
  checkers: { scopes: ['approvals:decide'], definitions: ['outlet'] },
  seniors: { scopes: ['approvals:decide'], definitions: ['retail'] },
  temps: { scopes: ['runs:read'] },
};
const twoFromFinance = {
  name: 'write',
  authority: 'auto',
  rules: [parse('{ when: true, then: review, by: finance, quorum: 2 }')],
};

let issuer, world, belay;
const as = async (sub, roles, claims = {}) => api(belay.url, await issuer.token(sub, roles, claims));
const hello = (definition, fields = {}) => world.script([], { definition, ...fields }).intent;

function needingFinance(definition = 'retail') {
  const endpoint = world.endpoint();
  return { endpoint, intent: world.script([{ calls: [endpoint.call('write')] }], { definition }).intent };
}

beforeAll(async () => {
  issuer = await startIssuer();
  const agents = ['retail', 'returns', 'outlet'].map((name) => [
    `agents/${name}.yaml`,
    agentWith(name, { tools: [twoFromFinance, { name: 'read', authority: 'confirm' }] }),
  ]);
  world = await createScripted(
    ({ model }) => ({
      'belay.yaml': settingsFor(model, {}, { roles: ROLES }),
      'agents/partner.yaml': { name: 'partner', driver: 'mcp_external', tools: ['read', 'write'] },
      ...Object.fromEntries(agents),
    }),
    issuer.environment,
  );
  belay = await world.project.serve();
});
afterAll(() => Promise.all([world?.close(), issuer?.close()]));

it('names the issuer and the subject in the log, marks onBehalfOf as claimed, and makes no key', async () => {
  const { runId } = await (await as('ann', ['clerks'])).submit(hello('retail', { onBehalfOf: 'carol' }));

  const [started] = eventsOf(await belay.ended(runId), 'run_started');

  const person = { issuer: issuer.url, subject: 'ann' };
  expect(started).toMatchObject({
    requester: 'ann@shop.example',
    person,
    onBehalfOf: 'carol',
    onBehalfOfClaimed: true,
  });
  expect(started).not.toHaveProperty('keyId');
  expect((await belay.get('/api/keys')).keys).toEqual([]);
});

it("gives each role's scopes only on that role's definitions", async () => {
  const runs = {};
  for (const name of ['retail', 'returns', 'outlet']) runs[name] = (await belay.run(hello(name))).runId;
  const ben = await as('ben', ['clerks', 'readers']);
  const statuses = (send) => Promise.all(Object.keys(runs).map(async (name) => (await send(name)).status));
  const definitionsIn = (items) => new Set(items.map((item) => item.definition ?? item.name));

  expect(await statuses((name) => ben.request('POST', '/api/agent-runs', hello(name)))).toEqual([
    202, 202, 403,
  ]);
  expect(await statuses((name) => ben.request('GET', `/api/agent-runs/${runs[name]}`))).toEqual([
    404, 200, 200,
  ]);
  expect(
    await statuses((name) => ben.request('POST', `/api/agent-runs/${runs[name]}/fork`, { at: 0 })),
  ).toEqual([404, 202, 404]);
  for (const [path, list] of [
    ['agent-runs', 'runs'],
    ['usage', 'usage'],
    ['definitions', 'definitions'],
  ])
    expect(definitionsIn((await ben.get(`/api/${path}`))[list]), path).toEqual(
      new Set(['returns', 'outlet']),
    );
  expect((await ben.get('/api/me')).confined).toMatchObject({ 'runs:write': ['retail', 'returns'] });
});

it("lets a run and a thread belong to a subject, and another definition's admin take neither", async () => {
  const { intent } = needingFinance();
  const { runId } = await (await as('cat', ['clerks'])).submit({ ...intent, thread: 'cats' });
  const cancel = `/api/agent-runs/${runId}/cancel`;
  const namesake = await as('dan', ['clerks', 'managers'], { email: 'cat@shop.example' });

  expect((await namesake.request('POST', cancel)).status).toBe(404);
  expect(
    (await namesake.request('POST', '/api/agent-runs', hello('retail', { thread: 'cats' }))).status,
  ).toBe(403);
  const renamed = await as('cat', ['clerks'], { email: 'catherine@shop.example' });
  expect((await renamed.post(cancel)).status).toBe('cancelled');
});

it('lets an approver of one definition answer their own confirmations in another, and nothing else there', async () => {
  const kim = await as('kim', ['clerks', 'checkers']);
  const endpoint = world.endpoint();
  const { intent } = world.script([{ calls: [endpoint.call('read')] }], { definition: 'retail' });
  const pathFor = async (starter, body) => {
    const { runId } = await starter.post('/api/agent-runs?wait=50s', body);
    return `/api/approvals/${(await belay.get(`/api/approvals?runId=${runId}`)).approvals[0].approvalId}`;
  };
  const [own, review] = [await pathFor(kim, intent), await pathFor(belay, needingFinance().intent)];

  expect((await kim.request('GET', review)).status).toBe(403);
  expect((await kim.request('POST', review, { decision: 'reject' })).status).toBe(403);
  expect((await kim.get('/api/approvals')).approvals).toEqual([]);
  expect((await kim.get('/api/approvals?kind=confirm')).approvals).toEqual([await kim.get(own)]);
  await kim.post(own, { decision: 'approve' });
  await endpoint.asked();
});

it("lists what waits for others only on the definitions of an admin's role", async () => {
  for (const name of ['retail', 'outlet']) await belay.run(needingFinance(name).intent);

  const { approvals } = await (await as('lou', ['managers', 'seniors'])).get('/api/approvals');

  expect(approvals.map(({ definition }) => definition)).toEqual(['outlet']);
});

it('counts one person once: under a new name, a second subject, or through keys that they made', async () => {
  const { endpoint, intent } = needingFinance();
  const [{ approvalId }] = eventsOf(await belay.run(intent), 'approval_requested');
  const vote = (voter) => voter.request('POST', `/api/approvals/${approvalId}`, { decision: 'approve' });
  const keyBy = async (maker, grant) => api(belay.url, (await maker.post('/api/keys', grant)).key);
  const eve = await as('eve', ['finance', 'owners']);
  const deputy = await keyBy(eve, { name: 'deputy', scopes: ['admin'] });

  await vote(eve);
  await vote(await as('eve', ['finance'], { email: 'evelyn@shop.example' }));
  await vote(await as('eve-on-the-api', ['finance'], { email: 'Eve@shop.example' }));
  await vote(await keyBy(eve, { name: 'first', roles: ['finance'] }));
  await vote(await keyBy(deputy, { name: 'second', roles: ['finance'] }));

  expect(await belay.get(`/api/approvals/${approvalId}`)).toMatchObject({
    status: 'pending',
    votes: [{ by: 'eve@shop.example' }],
  });
  await vote(await keyBy(belay, { name: 'fay', roles: ['finance'] }));
  await endpoint.asked();
});

it('counts a key as the person who rotated it, and a vote for a run as none for its fork', async () => {
  const endpoint = world.endpoint();
  const reply = { calls: [endpoint.call('write')] };
  const origin = await belay.run(world.script([reply, reply], { definition: 'retail' }).intent);
  const voteOn = (run, voter) =>
    voter.post(`/api/approvals/${eventsOf(run, 'approval_requested')[0].approvalId}`, {
      decision: 'approve',
    });
  const max = await as('max', ['finance', 'owners']);
  const { keyId } = await belay.post('/api/keys', { name: 'spare', roles: ['finance'] });
  await voteOn(origin, max);
  const rotated = api(belay.url, (await max.post(`/api/keys/${keyId}/rotate`, {})).key);
  expect(await voteOn(origin, rotated)).toMatchObject({ status: 'pending', votes: { length: 1 } });

  const at = (await belay.trajectory(origin.runId)).events.at(-1).seq;
  const { runId } = await belay.post(`/api/agent-runs/${origin.runId}/fork`, { at, live: true });
  const fork = await belay.get(`/api/agent-runs/${runId}?wait=50s`);

  expect(await voteOn(fork, await as('ned', ['finance']))).toMatchObject({
    status: 'pending',
    votes: [{ by: 'ned@shop.example' }],
  });
  expect(endpoint.requests).toEqual([]);
});

it('lists the published roles in the SDK', async () => {
  const roles = await new BelayClient({ url: belay.url, key: ADMIN_KEY }).listRoles();

  expect(Object.fromEntries(roles.map(({ name, ...role }) => [name, role]))).toEqual(ROLES);
});

it('makes a key with roles from the command, confines it to its definition, and notes its use', async () => {
  const create = (...args) => world.project.belay(['keys', 'create', 'till', ...args, '--json']);
  const [made, misspelt] = await Promise.all([
    create('--role', 'clerks', '--definition', 'returns'),
    create('--role', 'clerk'),
  ]);
  const { key, keyId } = JSON.parse(made.stdout);
  const till = api(belay.url, key);

  expect(misspelt.stderr).toContain('No role named "clerk" is published. Did you mean "clerks"?');
  expect(await belay.get(`/api/keys/${keyId}`)).not.toHaveProperty('lastUsedAt');
  expect((await till.request('POST', '/api/agent-runs', hello('returns'))).status).toBe(202);
  expect((await till.request('POST', '/api/agent-runs', hello('retail'))).status).toBe(403);
  expect(await belay.get(`/api/keys/${keyId}`)).toMatchObject({
    roles: ['clerks'],
    lastUsedAt: expect.any(String),
  });
  expect((await belay.request('POST', '/api/keys', { name: 'idle' })).status).toBe(400);
});

it("offers over MCP only the tools that a role gives on the person's one definition", async () => {
  const listTools = async (roles) =>
    fetch(`${belay.url}/api/mcp`, {
      method: 'POST',
      headers: {
        authorization: `Bearer ${await issuer.token('gus', roles)}`,
        'content-type': 'application/json',
        accept: 'application/json, text/event-stream',
      },
      body: JSON.stringify({ jsonrpc: '2.0', id: 1, method: 'tools/list' }),
    });

  const offered = await (await listTools(['partners'])).text();

  expect([offered.includes('"name":"read"'), offered.includes('"name":"write"')]).toEqual([true, false]);
  expect((await listTools(['partners', 'managers'])).status).toBe(403);
});

it('takes a role away at once, even from an open event stream', async () => {
  const { runId } = await belay.run(needingFinance().intent);
  const token = await issuer.token('hal', ['temps']);
  const stream = await fetch(`${belay.url}/api/agent-runs/${runId}/events`, {
    headers: { authorization: `Bearer ${token}` },
  });
  const { temps: _gone, ...roles } = ROLES;

  world.project.write({ 'belay.yaml': settingsFor(world.model, {}, { roles }) });

  expect(await stream.text()).toContain('approval_requested');
  expect((await api(belay.url, token).request('GET', '/api/me')).body.detail).toContain('has no role');
});

it("follows the issuer's rotation of its keys", async () => {
  const before = await as('ida', ['finance']);
  await before.get('/api/me');

  issuer.rotate();

  expect(await (await as('ida', ['finance'])).get('/api/me')).toMatchObject({ name: 'ida@shop.example' });
  expect((await before.request('GET', '/api/me')).status).toBe(401);
});

it('answers 503 while the issuer is out, and still takes keys', async () => {
  const outage = { status: 503, body: { detail: expect.stringContaining(`${issuer.url} is unavailable`) } };
  const token = await issuer.token('joe', ['owners']);
  await belay.stop();
  issuer.isDown = true;
  belay = await world.project.serve();

  expect(await belay.request('GET', '/api/me', undefined, token)).toMatchObject(outage);
  expect((await belay.request('GET', '/api/me', undefined, ADMIN_KEY)).status).toBe(200);
  issuer.isDown = false;
  expect((await belay.request('GET', '/api/me', undefined, token)).status).toBe(200);

  issuer.rotate();
  issuer.isDown = true;
  expect(await (await as('joe', ['owners'])).request('GET', '/api/me')).toMatchObject(outage);
  issuer.isDown = false;
});

it("keeps a key's last use across that restart", async () => {
  const { keys } = await belay.get('/api/keys');

  expect(keys.find(({ name }) => name === 'till').lastUsedAt).toEqual(expect.any(String));
});

it('has the doctor read the issuer, and name the redirect URI', async () => {
  const examine = async (env) => {
    const { stdout } = await world.project.belay(['doctor', 'gateway', '--json'], env);
    return JSON.parse(stdout).findings.filter(({ check }) => check === 'sign-in');
  };

  const [good, wrong] = await Promise.all([
    examine({ BELAY_PUBLIC_URL: 'https://belay.example/' }),
    examine({ BELAY_OIDC_ISSUER: `${issuer.url}/realm` }),
  ]);

  expect(good).toMatchObject([
    { status: 'ok', message: expect.stringContaining('https://belay.example/auth/callback') },
  ]);
  expect(wrong).toMatchObject([{ status: 'fault' }]);
});
