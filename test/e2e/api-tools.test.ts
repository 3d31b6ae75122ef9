// The examples of docs/guides/apis.md, on the built command. Each run is replayed when the project closes.
import { symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { createJiti } from 'jiti';
import { afterAll, beforeAll, expect, it } from 'vitest';
import { api, eventsOf, ROOT } from '../support/belay.ts';
import { filesUnder } from '../support/doc-examples.ts';
import { startNats } from '../support/nats.ts';
import { startNestOrders } from '../support/nest-orders/service.ts';
import { CLIENT_SECRET, startOAuthServer } from '../support/oauth-server.ts';
import { agentWith, answersIn, auto, createScripted } from '../support/scripted.ts';
import { storedText } from '../support/stored-text.ts';
import { json, startToolServer } from '../support/tool-server.ts';

const PAGE = 'docs/guides/apis.md';
const LONG = '1790000000000000123';
let world, belay, provider, shop, nats, orders;

beforeAll(async () => {
  [provider, nats] = await Promise.all([startOAuthServer(), startNats({ jetstream: false })]);
  orders = await startNestOrders({ servers: nats.url });
  shop = await startToolServer(async ({ path, headers }) =>
    path === '/refunds' || (await provider.admits(headers))
      ? json({ id: LONG, status: 'open', card: '4242', seen: headers.authorization })
      : json('who?', 401),
  );
  const oauth2 = { tokenUrl: provider.tokenUrl, clientId: 'belay', clientSecret: 'written-out' };
  const careless = [
    { name: 'a', http: { url: shop.url, auth: { oauth2 } } },
    { name: 'b', nats: { subject: 'b', url: nats.url.replace('//', '//ann:written-out@') } },
  ];
  world = await createScripted(
    () => ({
      ...filesUnder(PAGE, 'OpenAPI'),
      ...filesUnder(PAGE, 'Form bodies'),
      ...filesUnder(PAGE, 'NATS and Nest'),
      'tools/careless.yaml': careless,
      'agents/careless.yaml': agentWith('careless', { tools: ['a', 'b'] }),
      'agents/agent.yaml': agentWith('agent', { tools: ['refund', 'refund_order'].map(auto) }),
    }),
    {
      SHOP_URL: shop.url,
      PAY_URL: shop.url,
      TOKEN_URL: provider.tokenUrl,
      ID: 'belay',
      SECRET: CLIENT_SECRET,
      TOOLS_NATS_URL: nats.url,
    },
  );
  belay = await world.project.serve();
});
afterAll(async () => {
  await world.close();
  await orders.close();
  await Promise.all([provider.close(), shop.close(), nats.stop()]);
});

const calling = (tool, args) => (request) => {
  const name = request.tools.map((each) => each.function.name).find((alias) => alias.includes(tool));
  return { calls: [{ name, args }] };
};
const logOf = ({ runId }) => belay.trajectory(runId);

it('an OpenAPI read needs no review, its write does, and the token is stored nowhere', async () => {
  const script = world.script(
    [calling('getOrder', { orderId: LONG }), calling('changeOrder', { address: 'Home' })],
    { definition: 'support', input: { orderId: LONG } },
  );
  const run = await belay.run(script.intent);
  expect([run.waitingFor, shop.requests.length]).toEqual(['approval', 1]);
  const [{ approvalId }] = eventsOf(await logOf(run), 'approval_requested');
  await belay.post(`/api/approvals/${approvalId}`, { decision: 'approve' });
  await belay.ended(run.runId);

  expect(shop.requests).toMatchObject([
    { method: 'GET', path: `/orders/${LONG}` },
    { method: 'PATCH', path: `/orders/${LONG}`, text: '{"address":"Home"}' },
  ]);
  expect(answersIn(script.requests[1])).toEqual([`{"id":"${LONG}","status":"open"}`]);
  expect(eventsOf(await logOf(run), 'tool_result')[0].result).toMatchObject({
    card: '4242',
    seen: 'Bearer [redacted]',
  });
  expect(provider.issued).toHaveLength(1);
  const stored = storedText(world.project.dataDir);
  expect([LONG, provider.issued[0], CLIENT_SECRET].map((each) => stored.includes(each))).toEqual([
    true,
    false,
    false,
  ]);
});

it('a form goes out with its filled header', async () => {
  const args = { charge: 'ch_1', metadata: { order: 7 } };
  await belay.run(world.script([{ calls: [{ name: 'refund', args }] }]).intent);
  expect(shop.requests.at(-1)).toMatchObject({
    text: 'charge=ch_1&metadata%5Border%5D=7',
    headers: { 'x-charge': 'ref-ch_1' },
  });
});

it('a Nest handler is a tool, and only the errors that failedWhen knows are sure', async () => {
  const script = world.script([5, 500, 13].map((amount) => calling('refund_order', { amount })));
  const run = await belay.run(script.intent);

  expect(answersIn(script.requests[3])).toEqual([
    '{"refund":1}',
    'Error: {"code":"too_much"}',
    expect.stringContaining('It is unknown whether the call took effect'),
  ]);
  const keys = eventsOf(await logOf(run), 'tool_called').map(({ idempotencyKey }) => idempotencyKey);
  expect(orders.refunds).toEqual([
    { amount: 5, key: keys[0] },
    { amount: 13, key: keys[2] },
  ]);
});

it('secrets that were written out are hidden from a key without admin', async () => {
  const { key } = await belay.post('/api/keys', { name: 'reader', scopes: ['introspection:read'] });
  const shown = await Promise.all(
    [belay, api(belay.url, key)].map((each) => each.get('/api/definitions/careless')),
  );
  expect(shown.map((each) => JSON.stringify(each).split('written-out').length - 1)).toEqual([2, 0]);
});

it("the page's own controller answers its tool", async () => {
  const { dir } = world.project;
  symlinkSync(join(ROOT, 'node_modules'), join(dir, 'node_modules'));
  const { OrdersController } = await createJiti(dir).import(join(dir, 'definitions/orders.controller.ts'));
  await orders.close();
  orders = await startNestOrders({ servers: nats.url }, OrdersController);
  const script = world.script([5, 500].map((amount) => calling('refund_order', { amount })));

  await belay.run(script.intent);

  expect(answersIn(script.requests[2])).toEqual(['{"refunded":5}', 'Error: {"code":"too_much"}']);
});
