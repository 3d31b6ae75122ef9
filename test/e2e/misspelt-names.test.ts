// A halt or a key that names nothing would look as if it had worked.
import { afterAll, beforeAll, expect, test } from 'vitest';
import { until } from '../support/belay.ts';
import { agentWith, createScripted, endpointTool } from '../support/scripted.ts';

let scripted, belay;
beforeAll(async () => {
  scripted = await createScripted(({ tools }) => ({
    'tools/shop.yaml': [
      endpointTool(tools.url, 'issue_refund'),
      endpointTool(tools.url, 'wire_money', { scope: 'payments' }),
      endpointTool(tools.url, 'old_coupon'),
    ],
    'agents/support.yaml': agentWith('support', { tools: ['issue_refund', 'wire_money'] }),
    'agents/legacy.yaml': agentWith('legacy', { tools: ['old_coupon'] }),
  }));
  belay = await scripted.project.serve();
});
afterAll(() => scripted.close());

const halt = (body) => belay.request('POST', '/api/halts', body);
const lift = ({ haltId }) => belay.request('DELETE', `/api/halts/${haltId}`);

test.each([
  [{ tool: 'issue-refund' }, 'Did you mean "issue_refund"?'],
  [{ definition: 'suport' }, 'Did you mean "support"?'],
  [{ definition: 'agent', tool: 'issue_refund' }, 'agent has no tool named "issue_refund"'],
])('a halt on %j is refused, unless it is forced', async (target, hint) => {
  expect(await halt(target)).toMatchObject({ status: 400, body: { detail: expect.stringContaining(hint) } });
  expect(await belay.get('/api/halts')).toEqual({ halts: [] });

  const forced = await halt({ ...target, force: true });
  expect(forced).toMatchObject({ status: 201, body: target });
  await lift(forced.body);
});

test('a tool or a definition that only open runs have can be halted while they are open', async () => {
  const { intent } = scripted.script([{ calls: [scripted.endpoint().call('old_coupon')] }]);
  const { runId } = await belay.run({ ...intent, definition: 'legacy' });
  scripted.project.write({ 'agents/legacy.yaml': '' });
  await until(async () => (await belay.request('GET', '/api/definitions/legacy')).status === 404);

  for (const target of [{ tool: 'old_coupon' }, { definition: 'legacy', tool: 'old_coupon' }]) {
    const placed = await halt(target);
    expect(placed.status).toBe(201);
    await lift(placed.body);
  }
  await belay.post(`/api/agent-runs/${runId}/cancel`);
  expect((await halt({ tool: 'old_coupon' })).status).toBe(400);
});

test.each([
  [{ scopes: ['tools:issue-refund'] }, 'tools:issue_refund'],
  [{ scopes: ['tools:wire_money'] }, 'payments'],
  [{ scopes: ['runs:read'], definition: 'suport' }, 'support'],
])('a key with %j is refused, unless it is forced', async (grant, meant) => {
  const create = (more) => belay.request('POST', '/api/keys', { name: `for-${meant}`, ...grant, ...more });
  const detail = expect.stringMatching(`Did you mean "?${meant}"?\\?`);
  expect(await create({})).toMatchObject({ status: 400, body: { detail } });
  expect(await create({ force: true })).toMatchObject({ status: 201, body: grant });
});
