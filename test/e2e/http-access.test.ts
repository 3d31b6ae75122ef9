// Every route against every kind of credential. The OpenAPI document lists what the router really holds, so a new
// route fails here until it has a row.
import { randomUUID } from 'node:crypto';
import { afterAll, beforeAll, describe, expect, it, onTestFinished } from 'vitest';
import { api, eventsOf, until } from '../support/belay.ts';
import { startIssuer } from '../support/issuer.ts';
import { startShop, type Shop } from './http-fixture.ts';

const SCOPES = [
  'runs:read',
  'runs:write',
  'approvals:decide',
  'outcomes:write',
  'signals:write',
  'introspection:read',
  'tools:refund',
  'admin',
];

const ROLES = {
  owners: { scopes: ['admin'] },
  shopkeepers: { scopes: ['admin'], definitions: ['shop', 'planned'] },
  neighbours: { scopes: ['admin'], definitions: ['other', 'planned'] },
  // It reaches `shop`, but with no scope that opens a route.
  suppliers: { scopes: ['tools:refund'], definitions: ['shop'] },
};
/** Publishing replaces the roles, so each bundle has them. */
const SETTINGS = {
  budgets: [],
  alerts: [],
  roles: Object.entries(ROLES).map(([name, role]) => ({ name, ...role })),
};

interface Row {
  route: string;
  access: string;
  /** What an admin key of the definition `other` gets. A 200 must show nothing of `shop`. */
  foreign?: number;
  /** An admin key of `shop` itself is refused too. */
  global?: true;
  /** This scope opens the route, but only for the key's own runs. */
  hiddenFrom?: string;
  body?: object;
  /** Gives the path's `name`, where `shop` must be spared. */
  name?: () => Promise<string>;
  /** Gives the path's `hash`, where that is not a large result's. */
  hash?: () => string;
  /** Gives the path's `runId`, where a run that completed will not do. */
  runId?: () => Promise<string>;
  /** It admits only keys of an `mcp_external` definition, and no key here is one. */
  external?: true;
  /** It refuses a person, whatever their roles. */
  keysOnly?: true;
}

const TABLE: Row[] = [
  { route: 'POST /api/sign-ins', access: 'link', body: { code: '' } },
  { route: 'GET /healthz', access: 'public' },
  { route: 'GET /readyz', access: 'public' },
  { route: 'GET /api/openapi.json', access: 'public' },
  { route: 'POST /api/mcp', access: 'key', foreign: 403, external: true, body: {} },
  { route: 'GET /api/me', access: 'key', foreign: 200 },
  {
    route: 'POST /api/agent-runs',
    access: 'runs:write',
    foreign: 403,
    body: { definition: 'shop', intent: 'hello' },
  },
  { route: 'GET /api/agent-runs', access: 'runs:read', foreign: 200 },
  { route: 'GET /api/flash/agent-runs', access: 'runs:read', foreign: 200 },
  { route: 'GET /api/agent-runs/{runId}', access: 'runs:read', foreign: 404 },
  { route: 'GET /api/flash/agent-runs/{runId}', access: 'runs:read', foreign: 404 },
  { route: 'GET /api/agent-runs/{runId}/events', access: 'runs:read', foreign: 404 },
  { route: 'GET /api/agent-runs/{runId}/content/{hash}', access: 'runs:read', foreign: 404 },
  {
    route: 'GET /api/agent-runs/{runId}/attachments/{hash}',
    access: 'runs:read',
    foreign: 404,
    hash: attachedHash,
  },
  { route: 'GET /api/agent-runs/{runId}/export', access: 'runs:read', foreign: 404 },
  { route: 'GET /api/agent-runs/{runId}/verification', access: 'runs:read', foreign: 404 },
  { route: 'GET /api/agent-runs/{runId}/receipt', access: 'runs:read', foreign: 404, runId: erasedRun },
  { route: 'POST /api/agent-runs/{runId}/cancel', access: 'admin', foreign: 404, hiddenFrom: 'runs:write' },
  { route: 'POST /api/agent-runs/{runId}/undo', access: 'admin', foreign: 404, hiddenFrom: 'runs:write' },
  {
    route: 'POST /api/agent-runs/{runId}/retry',
    access: 'admin',
    foreign: 404,
    hiddenFrom: 'runs:write',
    runId: failedRun,
  },
  { route: 'GET /api/agent-runs/{runId}/replay', access: 'runs:read', foreign: 404 },
  { route: 'GET /api/agent-runs/{runId}/prompts/{step}', access: 'runs:read', foreign: 404 },
  // It takes runs:write and runs:read together, so of the keys here only admin opens it.
  { route: 'POST /api/agent-runs/{runId}/fork', access: 'admin', foreign: 404, body: { at: 0 } },
  {
    route: 'POST /api/sessions',
    access: 'runs:write',
    foreign: 403,
    keysOnly: true,
    body: { definition: 'shop' },
  },
  { route: 'GET /api/threads/{definition}/{thread}', access: 'runs:read', foreign: 404 },
  // chat-sessions.test.ts tries a session's token on these, and on every other route.
  { route: 'POST /api/chat', access: 'link', body: {} },
  { route: 'GET /api/chat', access: 'link' },
  { route: 'GET /api/chat/{chatId}/stream', access: 'link' },
  { route: 'POST /api/chat/stop', access: 'link' },
  { route: 'GET /api/chat/files/{ticket}', access: 'link' },
  { route: 'GET /api/approvals', access: 'approvals:decide', foreign: 200 },
  { route: 'GET /api/approvals/{approvalId}/details', access: 'approvals:decide', foreign: 404 },
  { route: 'GET /api/approvals/{approvalId}', access: 'approvals:decide', foreign: 404 },
  {
    route: 'POST /api/approvals/{approvalId}',
    access: 'approvals:decide',
    foreign: 404,
    body: { decision: 'reject' },
  },
  { route: 'GET /api/definitions', access: 'introspection:read', foreign: 200 },
  { route: 'GET /api/definitions/{name}', access: 'introspection:read', foreign: 404 },
  {
    route: 'POST /api/definitions',
    access: 'admin',
    foreign: 403,
    global: true,
    body: { definitions: [], ...SETTINGS },
  },
  { route: 'DELETE /api/definitions/{name}', access: 'admin', foreign: 403, global: true, name: spare },
  { route: 'GET /api/rollouts', access: 'introspection:read', foreign: 200 },
  {
    route: 'POST /api/definitions/{name}/promote',
    access: 'admin',
    foreign: 404,
    name: rolledOut,
    body: { version: 3 },
  },
  {
    route: 'POST /api/definitions/{name}/rollback',
    access: 'admin',
    foreign: 404,
    name: rolledOut,
    body: { version: 2 },
  },
  { route: 'GET /api/definitions/{name}/triggers', access: 'introspection:read', foreign: 404 },
  { route: 'GET /api/definitions/{name}/notes', access: 'runs:read', foreign: 404 },
  { route: 'DELETE /api/definitions/{name}/notes/{noteId}', access: 'admin', foreign: 404 },
  {
    route: 'POST /api/business-outcomes',
    access: 'outcomes:write',
    foreign: 404,
    body: {
      id: 'sale',
      name: 'sale',
      get runId() {
        return report.runId;
      },
    },
  },
  {
    route: 'POST /api/signals',
    access: 'signals:write',
    foreign: 200,
    body: {
      get id() {
        return randomUUID();
      },
      event: 'parcel.arrived',
      key: 7,
    },
  },
  { route: 'GET /api/usage', access: 'introspection:read', foreign: 200 },
  { route: 'GET /metrics', access: 'introspection:read', foreign: 403, global: true },
  { route: 'GET /api/refused-edit', access: 'introspection:read', foreign: 403, global: true },
  { route: 'GET /api/budgets', access: 'introspection:read', foreign: 403, global: true },
  { route: 'GET /api/projections', access: 'admin', foreign: 403, global: true },
  { route: 'GET /api/projections/{name}', access: 'runs:read', foreign: 403, global: true },
  { route: 'GET /api/projections/{name}/{key}', access: 'runs:read', foreign: 403, global: true },
  {
    route: 'POST /api/erasures',
    access: 'admin',
    foreign: 403,
    global: true,
    body: {
      get runId() {
        return report.runId;
      },
      dryRun: true,
    },
  },
  { route: 'GET /api/erasures/{erasureId}', access: 'admin', foreign: 403, global: true },
  { route: 'GET /api/legal-holds', access: 'admin', foreign: 403, global: true },
  {
    route: 'POST /api/legal-holds',
    access: 'admin',
    foreign: 403,
    global: true,
    body: {
      get runId() {
        return report.runId;
      },
    },
  },
  { route: 'DELETE /api/legal-holds/{legalHoldId}', access: 'admin', foreign: 403, global: true },
  { route: 'POST /api/exports', access: 'admin', foreign: 403, global: true, body: { subject: 'nobody' } },
  { route: 'POST /api/rebuilds', access: 'admin', foreign: 403, global: true, body: {} },
  { route: 'GET /api/rebuilds/{rebuildId}', access: 'admin', foreign: 403, global: true },
  { route: 'GET /api/halts', access: 'key', foreign: 200 },
  { route: 'POST /api/halts', access: 'admin', foreign: 403, body: { definition: 'shop', tool: 'stall' } },
  { route: 'DELETE /api/halts/{haltId}', access: 'admin', foreign: 403 },
  {
    route: 'POST /api/keys',
    access: 'admin',
    foreign: 403,
    global: true,
    body: {
      get name() {
        return randomUUID();
      },
      scopes: ['admin'],
    },
  },
  { route: 'GET /api/roles', access: 'admin', foreign: 403, global: true },
  { route: 'GET /api/keys', access: 'admin', foreign: 403, global: true },
  { route: 'GET /api/keys/{keyId}', access: 'admin', foreign: 403, global: true },
  { route: 'POST /api/keys/{keyId}/rotate', access: 'admin', foreign: 403, global: true, body: {} },
  { route: 'DELETE /api/keys/{keyId}', access: 'admin', foreign: 403, global: true },
];

let shop: Shop;
const keys: Record<string, string> = {};
let report, issuer, flawedTokens;

beforeAll(async () => {
  issuer = await startIssuer();
  flawedTokens = await issuer.flawedTokens(['owners']);
  shop = await startShop(
    undefined,
    { memory: { shared: true } },
    { roles: ROLES, environment: issuer.environment },
  );
  for (const scope of SCOPES) keys[scope] = (await shop.makeKey([scope])).key;
  for (const definition of ['shop', 'other'])
    keys[definition] = (await shop.makeKey(['admin'], definition)).key;
  const revoked = await shop.makeKey(['admin']);
  await shop.request('DELETE', `/api/keys/${revoked.keyId}`);
  keys.revoked = revoked.key;
  const attachments = [{ mediaType: 'audio/wav', data: 'AAAA' }];
  report = await shop.run({ definition: 'shop', intent: 'report', thread: 'main', attachments });
  // So that every list holds something of `shop` to leak.
  await shop.pendingRefund();
  await shop.post('/api/halts', { definition: 'shop', tool: 'stall' });
});
afterAll(() => Promise.all([shop?.close(), issuer?.close()]));

/** Real things of `shop`, fresh where a request may use them up, so that only access can refuse it. */
const PARAMETERS = {
  runId: () => report.runId,
  hash: () => eventsOf(report, 'tool_result')[0].refs.result.hash,
  step: () => 1,
  definition: () => 'shop',
  thread: () => 'main',
  chatId: () => 1,
  ticket: () => 1,
  name: () => 'shop',
  key: () => report.runId,
  erasureId: async () =>
    (await shop.post('/api/erasures', { runId: (await shop.pendingRefund()).runId })).erasureId,
  legalHoldId: async () => (await shop.post('/api/legal-holds', { runId: report.runId })).legalHoldId,
  rebuildId: async () => (await shop.post('/api/rebuilds')).rebuildId,
  approvalId: async () => (await shop.pendingRefund()).approvalId,
  haltId: async () => (await shop.post('/api/halts', { definition: 'shop', tool: 'stall' })).haltId,
  noteId: () => shop.keptNote(),
  keyId: async () => (await shop.makeKey(['runs:read'])).keyId,
};

async function failedRun() {
  return (await shop.run({ definition: 'shop', intent: 'fail' })).runId;
}

let erased;
async function erasedRun() {
  erased ??= failedRun().then(async (runId) => {
    const { erasureId } = await shop.post('/api/erasures', { runId });
    await until(async () => (await shop.get(`/api/erasures/${erasureId}`)).state === 'done');
    return runId;
  });
  return erased;
}

function attachedHash() {
  return eventsOf(report, 'user_intent')[0].attachments[0].hash;
}

/** Version 2 has been rolled back and version 3 promoted, so that asking for either again succeeds. */
async function rolledOut() {
  const { version, definition } = await shop.get('/api/definitions/shop');
  for (const [index, ending] of version === 1 ? ['rollback', 'promote'].entries() : []) {
    const definitions = [{ ...definition, description: ending }];
    await shop.post('/api/definitions?traffic=10', { definitions, ...SETTINGS, budgets: definition.budgets });
    await shop.post(`/api/definitions/shop/${ending}`, { version: index + 2 });
  }
  return 'shop';
}

/** A definition that no other row needs. */
async function spare() {
  const { definition } = await shop.get('/api/definitions/other');
  const definitions = [{ ...definition, name: 'spare' }];
  await shop.post('/api/definitions', { definitions, ...SETTINGS });
  return 'spare';
}

async function prepare({ route, body, ...own }: Row) {
  const [routeMethod, template] = route.split(' ');
  let path = template;
  for (const [placeholder, name] of template.matchAll(/\{(\w+)\}/g))
    path = path.replace(placeholder, await (own[name] ?? PARAMETERS[name])());
  return async (key?: string, method = routeMethod) => {
    const response = await fetch(shop.url + path, {
      method,
      headers: { 'content-type': 'application/json', ...(key && { authorization: `Bearer ${key}` }) },
      ...(body && { body: JSON.stringify(body) }),
    });
    return { status: response.status, headers: response.headers, text: await response.text() };
  };
}

it('has a row for every route that the server serves', async () => {
  const { paths } = await shop.get('/api/openapi.json');
  const served = Object.keys(paths).flatMap((path) =>
    Object.keys(paths[path]).map((method) => `${method.toUpperCase()} ${path}`),
  );

  expect(served.toSorted()).toEqual(TABLE.map(({ route }) => route).toSorted());
});

it.each(TABLE.filter(({ access }) => access === 'public'))('$route needs no key', async (row) => {
  expect((await (await prepare(row))()).status).toBe(200);
});

it.each(TABLE.filter(({ access }) => access === 'link'))(
  '$route takes no key in place of its own secret',
  async (row) => {
    const send = await prepare(row);
    for (const key of [undefined, keys.admin]) expect((await send(key)).status).toBe(401);
  },
);

describe.each(TABLE.filter(({ access }) => !['public', 'link'].includes(access)))('$route', (row) => {
  const opening = SCOPES.filter((scope) => row.access === 'key' || scope === row.access || scope === 'admin');

  it('refuses no key, an unknown key, a revoked key and each wrong scope', async () => {
    const send = await prepare(row);

    for (const key of [undefined, 'bly_unknown', keys.revoked]) {
      const { status, headers } = await send(key);
      expect([status, headers.get('www-authenticate')]).toEqual([401, 'Bearer realm="belay"']);
    }
    for (const scope of SCOPES.filter((candidate) => !opening.includes(candidate))) {
      expect((await send(keys[scope])).status, scope).toBe(scope === row.hiddenFrom ? 404 : 403);
    }
    if (row.route.startsWith('GET')) expect((await send(undefined, 'HEAD')).status).toBe(401);
  });

  it("shows nothing to another definition's key, and lets it change nothing", async () => {
    const { status, text } = await (await prepare(row))(keys.other);

    expect(status).toBe(row.foreign);
    if (status === 200) expect(text).not.toContain('shop');
  });

  it('refuses flawed tokens, a person with no role, and roles that are confined to another definition', async () => {
    const send = await prepare(row);

    for (const [reason, token] of flawedTokens)
      expect(await send(token)).toMatchObject({ status: 401, text: expect.stringContaining(reason) });
    expect((await send(await issuer.token('nia', ['visitors', 'admin']))).status).toBe(403);
    for (const roles of [['neighbours'], ['neighbours', 'suppliers']]) {
      const { status, text } = await send(await issuer.token('ned', roles, { email: 'ned' }));
      expect(status, roles.join()).toBe(row.foreign);
      if (status === 200 && row.access !== 'key') expect(text).not.toContain('shop');
    }
  });

  if (row.external) {
    it('refuses every key that has no mcp_external definition', async () => {
      const send = await prepare(row);

      for (const name of [...SCOPES, 'shop']) expect((await send(keys[name])).status, name).toBe(403);
    });
    return;
  }

  it(`${row.keysOnly ? 'refuses' : 'admits'} a person, and ${row.global || row.keysOnly ? 'refuses' : 'admits'} one whose role is confined to the definition`, async () => {
    const statusFor = async (role) => (await (await prepare(row))(await issuer.token(role, [role]))).status;

    expect(await statusFor('owners')).toBeOneOf(row.keysOnly ? [403] : [200, 201, 202]);
    expect(await statusFor('shopkeepers')).toBeOneOf(row.global || row.keysOnly ? [403] : [200, 201, 202]);
  });

  it(`admits the right scope, and ${row.global ? 'refuses' : 'admits'} the definition's own key`, async () => {
    for (const scope of opening)
      expect((await (await prepare(row))(keys[scope])).status, scope).toBeLessThan(300);

    expect((await (await prepare(row))(keys.shop)).status).toBeOneOf(row.global ? [403] : [200, 201, 202]);
  });
});

describe('a key that is tied to a definition', () => {
  it('cannot widen a list by its filters, nor wait on a foreign run', async () => {
    const other = api(shop.url, keys.other);
    const own = await other.submit({ definition: 'other', intent: 'hello' });
    const { runId } = await shop.pendingRefund();

    expect((await other.get('/api/agent-runs')).runs.map((run) => run.runId)).toEqual([own.runId]);
    expect((await other.get('/api/agent-runs?definition=shop')).runs).toEqual([]);
    expect((await other.get('/api/approvals?definition=shop')).approvals).toEqual([]);
    expect((await other.get(`/api/approvals?runId=${runId}`)).approvals).toEqual([]);
    expect((await other.request('GET', `/api/agent-runs/${runId}?wait=50s`)).status).toBe(404);
  });

  it('can neither place nor lift a halt that covers other definitions', async () => {
    const own = api(shop.url, keys.shop);
    const { haltId } = await shop.post('/api/halts', { tool: 'stall' });

    expect((await own.request('POST', '/api/halts', {})).status).toBe(403);
    expect((await own.request('POST', '/api/halts', { tool: 'refund' })).status).toBe(403);
    expect((await own.request('DELETE', `/api/halts/${haltId}`)).status).toBe(403);
  });

  it('sees each halt that binds it, and who placed it only if it may follow runs', async () => {
    const targets = [{}, { tool: 'refund' }, { definition: 'other' }, { definition: 'shop', tool: 'refund' }];
    const placed = [];
    for (const target of targets) placed.push(await shop.post('/api/halts', { ...target, reason: 'Fraud' }));
    onTestFinished(() =>
      Promise.all(placed.map(({ haltId }) => shop.request('DELETE', `/api/halts/${haltId}`))),
    );
    const seenBy = async (scope, definition) => {
      const { halts } = await api(shop.url, (await shop.makeKey([scope], definition)).key).get('/api/halts');
      return halts.filter(({ haltId }) => placed.some((halt) => halt.haltId === haltId));
    };
    const [all, ofTool, ofOther, ofShop] = placed;
    const bare = (halt) => ({ ...halt, by: '[redacted]', reason: undefined });

    expect(await seenBy('runs:read', 'other')).toEqual([all, ofTool, ofOther]);
    expect(await seenBy('runs:write', 'shop')).toEqual([all, ofTool, ofShop]);
    expect(await seenBy('tools:refund', 'shop')).toEqual([all, ofTool, ofShop].map(bare));
    expect(await seenBy('signals:write', 'other')).toEqual([all, ofOther].map(bare));
  });

  it('is not told the other names when its own definition is missing', async () => {
    const early = api(shop.url, (await shop.makeKey(['admin'], 'planned')).key);

    const submitted = await early.request('POST', '/api/agent-runs', {
      definition: 'planned',
      intent: 'hello',
    });
    const read = await early.request('GET', '/api/definitions/planned');

    expect([submitted.status, read.status]).toEqual([404, 404]);
    expect(submitted.body.detail + read.body.detail).not.toContain('shop');
  });
});
