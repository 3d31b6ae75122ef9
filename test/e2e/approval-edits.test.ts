import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { eventsOf, until } from '../support/belay.ts';
import { json } from '../support/tool-server.ts';
import { auto, call, createWorld, decide, decideAndEnd, pending } from './governance-fixture.ts';
import { rule, script, told, tool } from './governance-fixture.ts';

const APPROVE = { decision: 'approve' };
const text = { type: 'string' };
const input = {
  type: 'object',
  properties: { id: text, value: { type: 'number' }, to: text, currency: { ...text, default: 'EUR' } },
};
const rules = [
  rule('args.value > 20000', 'forbidden', 'far too much'),
  rule('args.value > 100', 'review', 'a large sum'),
  rule("args.to != 'ann'", 'review', 'a new payee'),
];
const policy = auto('pay', { rules, spend: [{ budget: 'payments', amount: 'args.value' }] });
const checking = {
  name: 'pay',
  lookup: [{ name: 'payee', tool: 'payee', args: { to: '{{ args.to }}' } }],
  rules: [rule('args.value > lookup.payee.limit', 'forbidden', "over the payee's limit")],
};

let world, belay;

beforeAll(async () => {
  world = await createWorld({
    settings: { budgets: { payments: { limit: 100_000, per: 'total' } } },
    tools: [
      tool('pay', { input }),
      tool('payee', { input, effect: 'read' }),
      { name: 'ask', agent: 'clerk' },
    ],
    agents: [
      { name: 'clerk', tools: [policy] },
      { name: 'manager', tools: [auto('ask')] },
      { name: 'checker', tools: [checking] },
      { name: 'four-eyes', tools: [policy], approvals: { separate: true } },
    ],
  });
  world.on('/payee', ({ body }) => json({ limit: body.to === 'ann' ? 300 : 1000 }));
  belay = await world.project.serve();
});

afterAll(() => world.close());

const pay = (id, more = {}) => call('pay', { id, value: 250, to: 'ann', ...more });
const edit = (id, more) => ({ ...APPROVE, args: pay(id, more).args });
const paid = (id) => world.sent(id).map(({ body }) => [body.value, body.to]);

async function waiting(definition, ...steps) {
  const { runId } = await belay.run(script(definition, steps));
  return (await pending(belay, runId))[0];
}

describe.concurrent('an edit', () => {
  test.for([
    ['negative', { value: -5 }, 'not negative'],
    ['text', { value: '30' }, 'value must be number'],
    ['forbidden', { value: 30_000 }, 'far too much'],
    ['unlisted', { Value: 1 }, 'Value is not allowed'],
  ])('that is %s gets 422, and the approval stays pending', async ([id, change, reason]) => {
    const approval = await waiting('clerk', pay(id));
    const refused = await decide(belay, approval, edit(id, change));
    expect([refused.status, refused.body.detail]).toEqual([422, expect.stringContaining(reason)]);
    expect(await pending(belay, approval.runId)).toEqual([approval]);

    await decideAndEnd(belay, approval.runId, edit(id, { value: 200 }));
    expect(paid(id)).toEqual([[200, 'ann']]);
  });

  test('meets a lookup at once if that still stands, and else at the guard', async () => {
    const approval = await waiting('checker', pay('stands'));
    expect((await decide(belay, approval, edit('stands', { value: 900 }))).status).toBe(422);
    await decideAndEnd(belay, approval.runId, edit('stands', { value: 900, to: 'bo' }));
    expect(paid('stands')).toEqual([[900, 'bo']]);

    const { runId } = await waiting('checker', pay('stale'));
    await decide(belay, (await pending(belay, runId))[0], edit('stale', { value: 2000, to: 'bo' }));
    expect(await pending(belay, runId)).toMatchObject([
      { args: { value: 250, to: 'ann' }, reason: expect.stringContaining("denied: over the payee's limit") },
    ]);
    await decideAndEnd(belay, runId, APPROVE);
    expect(paid('stale')).toEqual([[250, 'ann']]);
  });

  test.for([
    ['raised', { value: 9000, to: 'eve' }],
    ['lowered', { value: 5, to: 'ann' }],
  ])('under separate, %s, needs another person', async ([id, change]) => {
    const [bo, cy] = await Promise.all(
      ['bo', 'cy'].map((name) => belay.post('/api/keys', { name: name + id, scopes: ['approvals:decide'] })),
    );
    const first = await waiting('four-eyes', pay(id));
    const edited = await decide(belay, first, edit(id, change), bo.key);
    expect(edited.body).toMatchObject({ status: 'decided', needsAnother: true });

    const [second] = await pending(belay, first.runId);
    expect(second).toMatchObject({ args: change, reason: expect.stringContaining(`edited by bo${id}`) });
    expect((await decide(belay, first, APPROVE, cy.key)).status).toBe(409);
    expect((await decide(belay, second, APPROVE, bo.key)).status).toBe(403);
    expect((await decide(belay, second, { ...APPROVE, onBehalfOf: `bo${id}` }, cy.key)).status).toBe(403);
    expect(paid(id)).toEqual([]);

    await decide(belay, second, APPROVE, cy.key);
    await belay.ended(first.runId);
    expect(paid(id)).toEqual([[change.value, change.to]]);
  });
});

describe.concurrent('a review', () => {
  test('gives the reason of every rule that asks for it', async () => {
    expect((await waiting('clerk', pay('reasons', { to: 'bo' }))).reason).toBe('a large sum; a new payee');
  });

  test('is not asked for again once rejected, until the next run', async () => {
    const { runId } = await belay.run(script('clerk', [pay('again'), pay('again', { currency: 'EUR' })]));
    const [approval] = await pending(belay, runId);
    await decide(belay, approval, { decision: 'reject', note: 'Ask the member first.' });
    const run = await until(async () => {
      const now = await belay.trajectory(runId);
      return now.status !== 'running' && now;
    });
    expect(told(run)[1]).toMatch(/denied: .*already rejected.*Ask the member first\./);

    expect(await waiting('clerk', pay('again'))).toMatchObject({ status: 'pending' });
  });

  test('is not asked for again by a later child of the same run', async () => {
    const ask = call('ask', { intent: script('clerk', [pay('child')]).intent });
    const { runId } = await belay.run(script('manager', [ask, ask]));
    const [{ childRunId }] = eventsOf(await belay.trajectory(runId), 'tool_called');
    await decideAndEnd(belay, childRunId, { decision: 'reject', note: 'Not today.' });
    expect(told(await belay.ended(runId))[1]).toMatch(/already rejected.*Not today\./);
  });
});
