import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { api, eventsOf, until } from '../support/belay.ts';
import { auto, call, createWorld, decide, pending, rule } from './governance-fixture.ts';
import { script, times, told, tool } from './governance-fixture.ts';

const APPROVE = { decision: 'approve' };
const ENV = { BELAY_PUBLIC_URL: 'https://belay.example' };
const input = { type: 'object', properties: { id: { type: 'string' }, amount: { type: 'number' } } };
const rules = (quorum) => [
  { ...rule('args.amount > 20', 'review', 'large'), by: 'support' },
  { ...rule('args.amount > 1000', 'review', 'very large'), by: 'finance', quorum },
];
const agents = (quorum) => [
  { name: 'retail', tools: [auto('refund', { rules: rules(quorum) })], approvals: { edit: ['amount'] } },
  { name: 'chat', tools: [{ name: 'refund', authority: 'confirm', rules: rules(quorum) }] },
  { name: 'front', tools: [auto('ask_chat'), auto('ask_retail')] },
];
const KEYS = {
  sam: { roles: ['support'] },
  bea: { roles: ['support', 'finance'] },
  fay: { roles: ['finance'] },
  lee: { scopes: ['approvals:decide'] },
  app: { scopes: ['runs:write', 'runs:read'] },
  other: { scopes: ['runs:write'] },
};

let world, belay;
const keys = {};

beforeAll(async () => {
  const staff = { scopes: ['approvals:decide', 'runs:read'] };
  world = await createWorld({
    settings: {
      roles: { support: staff, finance: staff },
      alerts: [{ on: ['approval_requested'], webhook: { url: '${TOOLS_URL}/alerts' } }],
    },
    tools: [
      tool('refund', { input }),
      { name: 'ask_chat', agent: 'chat' },
      { name: 'ask_retail', agent: 'retail' },
    ],
    agents: agents(2),
  });
  belay = await world.project.serve([], ENV);
  for (const [name, grant] of Object.entries(KEYS))
    keys[name] = (await belay.post('/api/keys', { name, ...grant })).key;
});

afterAll(() => world.close());

const as = (name) => api(belay.url, keys[name]);
const refund = (id, amount) => call('refund', { id, amount });
const status = async (approval, body, name?) => (await decide(belay, approval, body, keys[name])).status;
const read = ({ approvalId }, name = 'sam') => as(name).get(`/api/approvals/${approvalId}`);
const inbox = async (name, query = '') =>
  (await as(name).get(`/api/approvals${query}`)).approvals.map(({ args }) => args.id);
const alertsFor = (runId) => world.toolServer.requests.filter(({ body }) => body.runId === runId);
const say = (definition, thread, intent) => as('app').submit({ definition, thread, intent });

async function waiting(definition, steps, rest = {}) {
  const { runId } = await as('app').submit(script(definition, steps, rest));
  return (await pending(belay, runId))[0];
}

test('a quorum outlasts a restart, and 20 votes at once make one call', async () => {
  const approval = await waiting('retail', [refund('big', 5000)]);
  expect([await status(approval, APPROVE), await status(approval, APPROVE, 'lee')]).toEqual([403, 403]);
  expect([await inbox('fay'), await inbox('lee'), approval.barred]).toEqual([
    ['big'],
    [],
    expect.any(String),
  ]);
  const { body } = await until(() => alertsFor(approval.runId)[0]);
  expect(body.url).toBe(`https://belay.example/approvals/${approval.approvalId}`);
  const voted = await world.project.belay(['approve', approval.approvalId], {
    BELAY_URL: belay.url,
    BELAY_KEY: keys.bea,
  });
  expect(voted.stdout).toContain('has your vote, and needs 1 more from finance');

  await belay.kill();
  belay = await world.project.serve([], ENV);
  const again = await decide(belay, approval, APPROVE, keys.bea);
  expect(again.body).toMatchObject({
    status: 'pending',
    voted: true,
    quorums: [{ missing: 0 }, { by: 'finance', quorum: 2, missing: 1 }],
  });
  expect(again.body.votes).toEqual([{ by: 'bea', roles: ['finance', 'support'], at: expect.any(String) }]);
  await Promise.all(times(20, (index) => status(approval, APPROVE, index % 2 ? 'fay' : 'bea')));

  await belay.ended(approval.runId);
  expect(world.sent('big')).toHaveLength(1);
  expect((await read(approval)).votes.map(({ by }) => by)).toEqual(['bea', 'fay']);
});

describe.concurrent('while the server runs', () => {
  test('48 edited to 4,800 goes to finance, and no other field can be edited', async () => {
    const approval = await waiting('retail', [refund('edited', 48)]);
    expect(await status(approval, { ...APPROVE, args: { id: 'else', amount: 48 } }, 'sam')).toBe(422);
    const edited = await decide(
      belay,
      approval,
      { ...APPROVE, args: { id: 'edited', amount: 4800 } },
      keys.sam,
    );
    const [next] = await pending(belay, approval.runId);

    expect([edited.body.needsAnother, approval.editable]).toEqual([true, ['amount']]);
    expect(next).toMatchObject({ votes: [{ by: 'sam' }], quorums: [{ missing: 0 }, { missing: 2 }] });
    await status(next, { decision: 'reject' }, 'fay');
    expect(told(await belay.ended(approval.runId))).toEqual([expect.stringContaining('rejected')]);
  });

  test('the terminal tells the requester who must approve, and the last voter what became of the call', async () => {
    const command = (name, ...args) =>
      world.project.belay(args, { BELAY_URL: belay.url, BELAY_KEY: keys[name] });
    const { intent } = script('retail', [refund('terminal', 5000)]);
    const { stderr } = await command('app', 'run', 'retail', intent);
    expect(stderr).toContain(
      'It needs 1 from support and 2 from finance. Whoever asked for the run cannot vote.',
    );
    const [, approvalId] = /`belay approve (\S+)`/.exec(stderr);
    await status({ approvalId }, APPROVE, 'bea');

    expect((await command('fay', 'approve', approvalId)).stdout).toMatch(
      /^The call of refund is approved\.\nThe call (was made|is under way|has not been made yet)\./,
    );
  });

  test('only the requester sees and answers a confirmation, and staff come after it', async () => {
    const approval = await waiting('chat', [refund('asked', 50)]);
    expect(await inbox('app', '?kind=confirm')).toContain('asked');
    for (const name of ['sam', 'other']) expect(await inbox(name, '?kind=confirm')).toEqual([]);
    expect(await inbox('sam')).not.toContain('asked');
    for (const name of ['sam', 'other', undefined]) expect(await status(approval, APPROVE, name)).toBe(403);

    expect(await status(approval, APPROVE, 'app')).toBe(200);
    const [review] = await pending(belay, approval.runId);
    expect([await status(review, APPROVE, 'app'), await status(review, APPROVE, 'sam')]).toEqual([403, 200]);
    await belay.ended(approval.runId);
    await until(() => alertsFor(approval.runId).length > 0);
    expect(alertsFor(approval.runId).map(({ body }) => body.event.kind)).toEqual(['review']);
    expect(world.sent('asked')).toHaveLength(1);
  });

  test("the thread's owner confirms in a turn that an admin began", async () => {
    // The model follows the thread's first message in every turn.
    await belay.ended((await say('chat', 'owned', JSON.stringify([null, [refund('owned', 5)]]))).runId);
    const { runId } = await belay.submit({ definition: 'chat', thread: 'owned', intent: 'Go on.' });
    expect(await status((await pending(belay, runId))[0], APPROVE, 'app')).toBe(200);
  });

  test("a new message withdraws a child run's confirmation", async () => {
    const child = call('ask_chat', { intent: script('chat', [refund('child', 5)]).intent });
    const { runId } = await as('app').run(script('front', [child], { thread: 'child' }));
    const [{ childRunId }] = eventsOf(await belay.trajectory(runId), 'tool_called');
    const [approval] = await pending(belay, childRunId);
    await say('front', 'child', '[]');

    expect((await read(approval, 'app')).status).toBe('withdrawn');
    expect(told(await belay.ended(childRunId))).toEqual([expect.stringContaining('wrote a new message')]);
    expect(world.sent('child')).toEqual([]);
  });

  test.for([
    ['retail', (id) => refund(id, 5000)],
    ['front', (id) => call('ask_retail', { intent: script('retail', [refund(id, 5000)]).intent })],
  ])('in %s, each vote must have seen the newest message', async ([definition, step]) => {
    const id = `later-${definition}`;
    const { runId } = await as('app').run(script(definition, [step(id)], { thread: id }));
    const [approval] = (await as('fay').get('/api/approvals')).approvals.filter(({ args }) => args.id === id);
    expect(await status(approval, APPROVE, 'bea')).toBe(200);
    const first = await say(definition, id, '[]\nNo, wait');
    const second = await say(definition, id, '[]\nGo on after all');

    expect((await read(approval)).laterMessages).toMatchObject([
      { id: first.runId, text: '[]\nNo, wait' },
      { id: second.runId, text: '[]\nGo on after all' },
    ]);
    for (const seen of [undefined, first.runId])
      expect(await status(approval, { ...APPROVE, seen }, 'fay')).toBe(409);
    const command = (...args) => world.project.belay(args, { BELAY_URL: belay.url, BELAY_KEY: keys.fay });
    expect((await command('approvals', approval.approvalId)).stdout).toMatch(
      new RegExp(`vote +bea.*No, wait.*--seen ${second.runId}`, 's'),
    );
    expect((await command('approve', approval.approvalId, '--seen', second.runId)).code).toBe(0);
    await belay.ended(runId);
    expect(world.sent(id)).toHaveLength(1);
  });
});

test('a message that is already waiting withdraws a confirmation, and an approver sees it', async () => {
  const [releaseChat, releaseRetail] = [world.holdModel('chat'), world.holdModel('retail')];
  const runs = {};
  for (const name of ['chat', 'retail']) {
    runs[name] = await as('app').submit(script(name, [refund(`early-${name}`, 50)], { thread: 'early' }));
    await say(name, 'early', '[]');
  }
  releaseChat();
  releaseRetail();

  expect(told(await belay.ended(runs.chat.runId))).toEqual([expect.stringContaining('wrote a new message')]);
  const [approval] = await pending(belay, runs.retail.runId);
  expect([approval.laterMessages.length, await status(approval, APPROVE, 'sam')]).toEqual([1, 409]);
});

test('a back-test tells who else would be asked, and a published quorum binds a call that waits', async () => {
  const approval = await waiting('retail', [refund('stricter', 5000)]);
  world.writeAgents(agents(3));
  const { stdout } = await world.project.belay(['backtest', 'definitions', '--json']);
  expect(JSON.parse(stdout).changed.find(({ runId }) => runId === approval.runId).asks).toEqual({
    was: '1 from support and 2 from finance',
    now: '1 from support and 3 from finance',
  });

  expect((await world.project.belay(['publish'])).code).toBe(0);
  for (const name of ['bea', 'fay']) await status(approval, APPROVE, name);
  const [next] = await pending(belay, approval.runId);
  expect(next.quorums).toContainEqual({ by: 'finance', quorum: 3, missing: 1 });
});
