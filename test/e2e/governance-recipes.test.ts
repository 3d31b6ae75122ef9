// Runs the examples of the guides to rules, budgets, alerts and uncertain calls.
// Only their time zones are changed, to put the clock where a test needs it.
import { createHmac } from 'node:crypto';
import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { parse } from 'yaml';
import { eventsOf, until } from '../support/belay.ts';
import { examplesIn } from '../support/doc-examples.ts';
import { drop, json } from '../support/tool-server.ts';
import { call, createWorld, decideAndEnd, pending, script, times, told } from './governance-fixture.ts';
import { settlesAt, tool, verdictsOf, zoneAt } from './governance-fixture.ts';

const PAGES = ['rules', 'unknown-effects', 'budgets', 'alerts', 'conversations'];
const SECRET = 'a-signing-secret';

const at = (hour, text) => text.replace(/timezone: [\w/]+/, `timezone: ${zoneAt(hour)}`);

let world, belay;

beforeAll(async () => {
  const examples = PAGES.flatMap((page) => examplesIn(`docs/guides/${page}.md`)).filter(({ file }) => file);
  const [settings, others] = [true, false].map((is) =>
    examples.filter(({ file }) => (file === 'belay.yaml') === is),
  );
  const dba = examples.find(({ file }) => file === 'agents/dba.yaml').text;
  const parts = settings.map(({ text }) => parse(at(12, text)));
  const budgets = Object.assign({}, ...parts.map((it) => it.budgets));
  const dbaAt = (hour) => [`agents/dba-${hour}.yaml`, { ...parse(at(hour, dba)), name: `dba-${hour}` }];
  world = await createWorld({
    settings: Object.assign({}, ...parts, { budgets }),
    files: Object.fromEntries([...others.map(({ file, text }) => [file, text]), ...[2, 6, 23].map(dbaAt)]),
    tools: [
      tool('query_database', { effect: 'read' }),
      ...['update_database', 'manage_server', 'write_file', 'refund'].map((name) => tool(name)),
      ...['authenticate', 'send_offer', 'send_coupon'].map((name) => tool(name)),
    ],
  });
  const { url } = world.toolServer;
  belay = await world.project.serve([], { CRM_URL: url, ALERT_URL: `${url}/alerts`, ALERT_SECRET: SECRET });
});

afterAll(() => world.close());

describe.concurrent('the guides to governance', () => {
  test('a coupon is bound, looked up, reviewed and reconciled', async () => {
    const sent = () => world.toolServer.requests.filter(({ path }) => path === '/coupons');
    world.on('/members/m-1', () => json({ consented: true, coupons: sent().map(({ body }) => body) }));
    world.on('/coupons', drop);
    const steps = [call('issue_coupon', { code: 'BACK', value: 25 })];
    const { runId } = await belay.run(script('loyalty', steps, { input: { memberId: 'm-1' } }));
    expect(await pending(belay, runId)).toMatchObject([{ reason: 'above the standing limit' }]);

    const run = await decideAndEnd(belay, runId, { decision: 'approve' });
    expect(eventsOf(run, 'tool_reconciled')).toMatchObject([{ happened: true }]);
    expect(sent()).toMatchObject([{ body: { memberId: 'm-1', value: 25 } }]);
  });

  test.for([
    [2, ['/query_database', '/update_database']],
    [6, ['/query_database']],
    [23, ['/query_database']],
  ])('database writes only inside a maintenance window: at %d h it reaches %j', async ([hour, paths]) => {
    const id = `dba-${hour}`;
    const run = await belay.run(
      script(id, [call('query_database', { id }), call('update_database', { id })]),
    );

    expect(world.sent(id).map(({ path }) => path)).toEqual(paths);
    expect(told(run)[1]).toMatch(paths.length === 2 ? 'done' : 'only from 01:00 to 05:00');
  });

  test('confirm destructive actions', async () => {
    const steps = ['status', 'delete'].map((action) => call('manage_server', { id: 'server', action }));
    const { runId } = await belay.run(script('operator', steps));
    const actions = () => world.sent('server').map(({ body }) => body.action);

    expect(await pending(belay, runId)).toMatchObject([{ args: { action: 'delete' } }]);
    expect(actions()).toEqual(['status']);
    await decideAndEnd(belay, runId, { decision: 'approve' });
    expect(actions()).toEqual(['status', 'delete']);
  });

  test('files only under one folder', async () => {
    const outside = [
      '/srv/reports/../keys.txt',
      '/srv/reports-old/q1.txt',
      'q1.txt',
      '/srv/reports/%2e%2e/x',
      7,
    ];
    const step = ['/srv/reports/q1.txt', ...outside].map((path) => call('write_file', { id: 'file', path }));

    expect(verdictsOf(await belay.run(script('writer', [step])))).toEqual([
      'allowed',
      ...outside.map(() => 'denied'),
    ]);
    expect(world.sent('file')).toMatchObject([{ body: { path: '/srv/reports/q1.txt' } }]);
  });

  test('one refund for each order, once the customer is known', async () => {
    const [a, b] = ['a', 'b'].map((orderId) => [call('refund', { id: 'refund', orderId })]);
    // One script spans both turns, and its gap ends the first.
    const turn = {
      definition: 'accounts',
      intent: JSON.stringify([a, [call('authenticate')], a, null, a, b]),
      thread: 'ann',
    };

    expect(verdictsOf(await belay.run(turn))).toEqual(['denied', 'allowed', 'allowed']);
    expect(verdictsOf(await belay.run(turn))).toEqual(['denied', 'allowed']);
    expect(world.sent('refund').map(({ body }) => body.orderId)).toEqual(['a', 'b']);
  });

  test('one offer per member per month', async () => {
    const offer = (n) =>
      belay.run(script('marketer', [call('send_offer', { id: 'offer', memberId: `m-${n % 2}` })]));
    const runs = await Promise.all(times(6, offer));

    expect(
      world
        .sent('offer')
        .map(({ body }) => body.memberId)
        .toSorted(),
    ).toEqual(['m-0', 'm-1']);
    expect(runs.flatMap(told).filter((answer) => answer.includes('exhausted'))).toHaveLength(4);
  });

  test("a coupon that would pass the day's total is denied", async () => {
    const steps = [300, 201, 200].map((value) => call('send_coupon', { value }));

    expect(verdictsOf(await belay.run(script('promoter', steps)))).toEqual(['allowed', 'denied', 'allowed']);
  });

  test('model calls are paid from a budget', async () => {
    const { usd } = await belay.run(script('helpdesk', []));

    expect(usd).toBeGreaterThan(0);
    await settlesAt(belay, 'model-costs', usd);
  });

  test('notify on error', async () => {
    world.on('broken', () => json({ error: 'no such server' }, 404));
    const { runId } = await belay.run(
      script('operator', [call('manage_server', { id: 'broken', action: 'start' })]),
    );
    const { headers, body } = await until(() =>
      world.toolServer.requests.find((it) => it.body?.runId === runId),
    );

    expect(body).toMatchObject({ type: 'tool_failed', text: expect.stringContaining('no such server') });
    const signed = `${headers['webhook-id']}.${headers['webhook-timestamp']}.${JSON.stringify(body)}`;
    expect(headers['webhook-signature']).toBe(
      `v1,${createHmac('sha256', SECRET).update(signed).digest('base64')}`,
    );
  });
});
