import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { api, eventsOf, until } from '../support/belay.ts';
import { call, createWorld, decide, decideAndEnd, pending, rule, script } from './governance-fixture.ts';
import { times, told, tool, usedOf, verdictsOf } from './governance-fixture.ts';

const APPROVE = { decision: 'approve' };
const DONE = '{"done":true}';
const input = { type: 'object', properties: { id: { type: 'string' }, value: { type: 'number' } } };
const limited = {
  name: 'pay',
  rules: [rule('args.value > 20000', 'forbidden', 'far too much')],
  spend: [{ budget: 'payments', amount: 'args.value' }],
};

let world, belay;

beforeAll(async () => {
  world = await createWorld({
    settings: { budgets: { payments: { limit: 100, per: 'total' } } },
    tools: [tool('pay', { input })],
    agents: [
      { name: 'clerk', tools: ['pay'] },
      { name: 'changing', tools: ['pay'] },
      { name: 'limited', tools: [limited] },
      { name: 'hasty', tools: ['pay'], approvals: { expiresIn: '500ms' } },
      { name: 'four-eyes', tools: ['pay'], approvals: { separate: true } },
    ],
  });
  belay = await world.project.serve();
});

afterAll(() => world.close());

const pay = (id, value = 10) => call('pay', { id, value });
const paid = (id) => world.sent(id).map(({ body }) => body.value);

async function restart() {
  await belay.kill();
  belay = await world.project.serve();
}

describe.concurrent('a call that needs review', () => {
  test('is run once when many approve at the same moment, and all but one get 409', async () => {
    const { runId, status } = await belay.run(script('clerk', [pay('race')]));
    const [approval] = await pending(belay, runId);
    expect(status).toBe('waiting');
    expect(approval).toMatchObject({ kind: 'review', tool: 'pay', args: { id: 'race', value: 10 } });
    expect(paid('race')).toEqual([]);

    const answers = await Promise.all(times(4, () => decide(belay, approval, APPROVE)));
    expect(answers.map((it) => it.status).toSorted((a, b) => a - b)).toEqual([200, 409, 409, 409]);
    expect(verdictsOf(await belay.ended(runId))).toEqual(['review', 'allowed']);
    expect(paid('race')).toEqual([10]);
  });

  test('once rejected, cannot lend its approval to the next call', async () => {
    const { runId } = await belay.run(script('clerk', [pay('again'), pay('again', 9)]));
    const [first] = await pending(belay, runId);
    await decide(belay, first, { decision: 'reject', note: 'Ask the member first.' });
    const [second] = await pending(belay, runId);

    expect((await decide(belay, first, APPROVE)).status).toBe(409);
    expect(await pending(belay, runId)).toEqual([second]);
    expect(told(await decideAndEnd(belay, runId, { decision: 'reject' }))).toEqual([
      'Error: This call was rejected by a person. Their note: Ask the member first.',
      'Error: This call was rejected by a person.',
    ]);
    expect(paid('again')).toEqual([]);
  });

  test('meets the budget after an edit, and is asked about again as it was', async () => {
    const [id, value] = ['the budget', 10_000];
    const { runId } = await belay.run(script('limited', [pay(id)]));
    const [first] = await pending(belay, runId);
    await decide(belay, first, { ...APPROVE, args: { id, value } });

    const reason = expect.stringContaining('the edit by admin was denied: The budget payments is exhausted');
    expect(await pending(belay, runId)).toMatchObject([{ args: first.args, reason }]);
    expect(told(await decideAndEnd(belay, runId, { decision: 'reject' }))).toEqual([
      'Error: This call was rejected by a person.',
    ]);
    expect(paid(id)).toEqual([]);
  });

  test('warns while what is left of its budget is too little', async () => {
    async function read(id, value) {
      const { runId } = await belay.run(script('limited', [pay(id, value)]));
      const [{ approvalId }] = await pending(belay, runId);
      const waiting = await belay.get(`/api/approvals/${approvalId}`);
      if (waiting.overBudget)
        expect((await world.project.belay(['approvals', approvalId])).stdout).toContain(
          `warning    ${waiting.overBudget}`,
        );
      await decideAndEnd(belay, runId, { decision: 'reject' });
      return [waiting.overBudget, (await belay.get(`/api/approvals/${approvalId}`)).overBudget];
    }

    expect(await read('cheap', 5)).toEqual([undefined, undefined]);
    expect(await read('dear', 101)).toEqual(['The budget payments has too little left.', undefined]);
  });

  test('is made and paid as edited, and the model reads the edit and the note', async () => {
    const { runId } = await belay.run(script('limited', [pay('edit')]));
    expect(await usedOf(belay, 'payments')).toBe(0);
    const args = { id: 'edit', value: 7 };
    const run = await decideAndEnd(belay, runId, { ...APPROVE, args, note: 'Seven will do.' });

    expect(told(run)).toEqual([
      expect.stringMatching(/edited.*"value":7.*\n.*Seven will do.*\n\{"done":true}/),
    ]);
    expect(eventsOf(run, 'approval_decided')).toMatchObject([{ by: 'admin', args, note: 'Seven will do.' }]);
    expect(paid('edit')).toEqual([7]);
    expect(await usedOf(belay, 'payments')).toBe(7);
  });

  test('is rejected when it expires', async () => {
    const run = await belay.ended((await belay.submit(script('hasty', [pay('expiry')]))).runId);
    const [request] = eventsOf(run, 'approval_requested');

    expect(told(run)).toEqual([expect.stringContaining('expired unanswered')]);
    expect((await belay.get(`/api/approvals/${request.approvalId}`)).status).toBe('expired');
    expect((await decide(belay, request, APPROVE)).status).toBe(409);
    expect(paid('expiry')).toEqual([]);
  });

  test('under separate, cannot be approved by the requesting key or person', async () => {
    const scopes = ['runs:write', 'approvals:decide'];
    const [app, ana, bo] = await Promise.all(
      ['app', 'ana', 'bo'].map((name) => belay.post('/api/keys', { name, scopes })),
    );
    const intent = script('four-eyes', [pay('separate')], { onBehalfOf: 'ana' });
    const { runId } = await api(belay.url, app.key).submit(intent);
    const [approval] = await pending(belay, runId);

    for (const [{ key }, onBehalfOf] of [[app], [app, 'bo'], [ana], [bo, 'ana']])
      expect((await decide(belay, approval, { ...APPROVE, onBehalfOf }, key)).status).toBe(403);
    expect((await decide(belay, approval, APPROVE, bo.key)).status).toBe(200);
    expect(eventsOf(await belay.ended(runId), 'approval_decided')).toMatchObject([
      { by: 'bo', keyId: bo.keyId },
    ]);
    expect(paid('separate')).toEqual([10]);
  });

  test('is withdrawn when its run is cancelled', async () => {
    const { runId } = await belay.run(script('clerk', [pay('cancel')]));
    const [approval] = await pending(belay, runId);
    await belay.post(`/api/agent-runs/${runId}/cancel`);

    expect((await decide(belay, approval, APPROVE)).status).toBe(409);
    expect((await belay.get(`/api/approvals/${approval.approvalId}`)).status).toBe('withdrawn');
  });
});

describe('across kill -9', () => {
  test('two waiting calls are decided independently, in any order', async () => {
    const { runId } = await belay.run(script('clerk', [[pay('two', 1), pay('two', 2)]]));
    const [first, second] = await pending(belay, runId, 2);
    await decide(belay, second, APPROVE);
    await belay.reaching(runId, (run) => eventsOf(run, 'tool_result').length === 1);
    await restart();

    expect(await pending(belay, runId)).toEqual([first]);
    expect((await decide(belay, second, APPROVE)).status).toBe(409);
    const run = await decideAndEnd(belay, runId, { decision: 'reject' });
    expect(told(run)).toEqual([expect.stringContaining('rejected'), DONE]);
    expect(paid('two')).toEqual([2]);
  });

  test('a waiting run finishes on its own version, and an expiry still comes', async () => {
    const { runId } = await belay.run(script('changing', [pay('old')]));
    world.writeAgents([{ name: 'changing', tools: [{ name: 'pay', authority: 'auto' }] }]);
    await until(async () => (await belay.get('/api/definitions/changing')).version === 2);
    const expiring = await belay.run(script('hasty', [pay('lapsed')]));
    await restart();

    expect(verdictsOf(await belay.run(script('changing', [pay('new')])))).toEqual(['allowed']);
    const run = await decideAndEnd(belay, runId, APPROVE);
    expect(told(run)).toEqual([DONE]);
    expect(new Set(run.events.map((event) => event.definitionVersion))).toEqual(new Set([1]));
    expect(told(await belay.ended(expiring.runId))).toEqual([expect.stringContaining('expired')]);
  });
});
