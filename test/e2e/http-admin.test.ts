import { Ajv2020 } from 'ajv/dist/2020.js';
import { afterAll, beforeAll, describe, expect, it } from 'vitest';
import { api } from '../support/belay.ts';
import { storedText } from '../support/stored-text.ts';
import { MODEL_SECRET, startShop, TOOL_SECRET, type Shop } from './http-fixture.ts';

let shop: Shop;
beforeAll(async () => void (shop = await startShop()));
afterAll(() => shop?.close());

describe('keys', () => {
  it('shows a key once, stores it nowhere, and refuses it as soon as it is revoked', async () => {
    const grant = { name: 'ci', scopes: ['runs:write'], definition: 'shop' };
    const made = await shop.request('POST', '/api/keys', grant);
    const { key, ...info } = made.body;
    expect(made.status).toBe(201);
    expect(key).toMatch(/^bly_[\w-]{43}$/);
    expect(await api(shop.url, key).get('/api/me')).toEqual({ ...grant, keyId: info.keyId });
    expect((await api(shop.url, key).submit({ definition: 'shop', intent: 'hello' })).requester).toBe('ci');
    expect((await shop.get('/api/keys')).keys).toContainEqual({ ...info, lastUsedAt: expect.any(String) });
    const stored = storedText(shop.project.dataDir);
    expect(stored.includes(info.keyId)).toBe(true);
    expect(stored.includes(key)).toBe(false);

    const revoked = await shop.request('DELETE', `/api/keys/${info.keyId}`);

    expect(revoked).toMatchObject({ status: 200, body: { revokedBy: 'admin' } });
    expect((await shop.request('GET', '/api/me', undefined, key)).status).toBe(401);
  });

  it('describes the admin key', async () => {
    expect(await shop.get('/api/me')).toEqual({ keyId: 'admin', name: 'admin', scopes: ['admin'] });
  });
});

it('parks runs under a halt, and lets them go on when it is lifted', async () => {
  const placed = await shop.request('POST', '/api/halts', { definition: 'other', reason: 'audit' });
  expect(placed).toMatchObject({ status: 201, body: { definition: 'other', reason: 'audit', by: 'admin' } });
  expect(await shop.get('/api/halts')).toEqual({ halts: [placed.body] });
  const run = await shop.run({ definition: 'other', intent: 'hello' });
  expect(run).toMatchObject({ status: 'waiting', waitingFor: 'halt' });

  expect((await shop.request('DELETE', `/api/halts/${placed.body.haltId}`)).status).toBe(200);

  expect((await shop.ended(run.runId)).status).toBe('completed');
  expect(await shop.get('/api/halts')).toEqual({ halts: [] });
});

it('shows what a budget has left', async () => {
  const { runId, approvalId } = await shop.pendingRefund();
  await shop.post(`/api/approvals/${approvalId}`, { decision: 'approve' });
  await shop.ended(runId);

  expect(await shop.get('/api/budgets')).toMatchObject({
    budgets: [{ name: 'refunds', limit: 100, used: 30, remaining: 70 }],
  });
});

describe('definitions', () => {
  async function bundleOf(changes) {
    const { definition } = await shop.get('/api/definitions/shop');
    return { definitions: [{ ...definition, ...changes }], budgets: definition.budgets, alerts: [] };
  }

  it('publishes changed content as the next version, and keeps the old ones', async () => {
    const publish = async (instructions) =>
      (await shop.post('/api/definitions', await bundleOf({ name: 'fresh', instructions }))).definitions;

    expect(await publish('First.')).toEqual([{ name: 'fresh', version: 1, changed: true }]);
    expect(await publish('First.')).toEqual([{ name: 'fresh', version: 1, changed: false }]);
    expect(await publish('Second.')).toEqual([{ name: 'fresh', version: 2, changed: true }]);

    expect((await shop.get('/api/definitions')).definitions).toContainEqual(
      expect.objectContaining({ name: 'fresh', version: 2, publishedBy: 'admin' }),
    );
    expect((await shop.get('/api/definitions/fresh')).definition.instructions).toBe('Second.');
    expect((await shop.get('/api/definitions/fresh?version=1')).definition.instructions).toBe('First.');
    expect((await shop.request('GET', '/api/definitions/fresh?version=3')).status).toBe(404);
  });

  it('refuses a field that it would not enforce, however deep', async () => {
    const bundle = await bundleOf({ approvals: { expiresInMs: 1000, separate: false, quorum: 2 } });

    expect((await shop.request('POST', '/api/definitions', bundle)).body).toMatchObject({
      status: 400,
      detail: expect.stringContaining('definitions[0].approvals.quorum'),
    });
  });

  it('hides written-out secrets from a key without admin', async () => {
    const { key } = await shop.makeKey(['introspection:read']);

    const shown = await api(shop.url, key).get('/api/definitions/shop');

    const whole = JSON.stringify(await shop.get('/api/definitions/shop'));
    for (const secret of [MODEL_SECRET, TOOL_SECRET]) {
      expect(whole).toContain(secret);
      expect(JSON.stringify(shown)).not.toContain(secret);
    }
    expect(shown.definition.tools[0].connection.headers).toEqual({
      authorization: '[redacted]',
      'x-tenant': '${TENANT}',
    });
  });
});

/** Routes for things that the shop has none of. */
const NEEDS_MORE_SET_UP = /\/content\/|\/receipt$|^\/api\/(projections|rebuilds|erasures)\//;

describe('the OpenAPI document', () => {
  it('is served without a key, and leaves out the pages of the console', async () => {
    const document = await api(shop.url, '').get('/api/openapi.json');

    expect(document.openapi).toBe('3.1.0');
    expect(Object.keys(document.paths)).not.toContain('/');
  });

  it('has schemas that real requests and answers fit', async () => {
    const document = await shop.get('/api/openapi.json');
    const ajv = new Ajv2020({ strict: false, validateFormats: false });
    const checker = ({ content }) =>
      ajv.compile({ ...content['application/json'].schema, components: document.components });
    const { runId, approvalId } = await shop.pendingRefund();
    const { keyId } = await shop.makeKey(['runs:read']);
    const conversation = { definition: 'shop', thread: 'main' };
    await shop.run({ ...conversation, intent: 'report' });
    const { token } = await shop.post('/api/sessions', conversation);
    const values = { runId, approvalId, keyId, name: 'shop', step: 1, ...conversation };
    const readable = Object.keys(document.paths).filter(
      (path) =>
        document.paths[path].get?.responses[200].content?.['application/json'] &&
        !NEEDS_MORE_SET_UP.test(path),
    );

    expect(readable.length).toBeGreaterThan(10);
    for (const path of readable) {
      const fits = checker(document.paths[path].get.responses[200]);
      const caller = path.startsWith('/api/chat') ? api(shop.url, token) : shop;
      fits(await caller.get(path.replace(/\{(\w+)\}/g, (_match, name) => values[name])));
      expect(fits.errors, path).toBeNull();
    }
    const isIntent = checker(document.paths['/api/agent-runs'].post.requestBody);
    const intent = { definition: 'shop', intent: 'hello' };
    const intents = [{ ...intent, input: { a: 1 } }, { ...intent, input: 'a' }, { ...intent, colour: 1 }, {}];
    expect(intents.map((candidate) => isIntent(candidate))).toEqual([true, false, false, false]);
    expect(checker(document.paths['/api/definitions'].post.requestBody)({})).toBe(false);
  });
});
