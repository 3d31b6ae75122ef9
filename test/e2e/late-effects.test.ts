import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { eventsOf, until } from '../support/belay.ts';
import { gate } from '../support/scripted.ts';
import { drop, hang, json } from '../support/tool-server.ts';
import { auto, call, createWorld, decide, decideAndEnd, pending, script } from './governance-fixture.ts';
import { settlesAt, told, tool } from './governance-fixture.ts';

const DONE = '{"done":true}';
const reconcile = { tool: 'find', args: { id: '{{ args.id }}' }, happened: 'result.count > 0' };
const BUDGETS = ['repeated', 'cancelled'];
// Its signal closes its request at the time-out, so no reply can reach it after that.
const OBEDIENT = `
import { defineTool, z } from 'belay-harness';
export default defineTool({
  name: 'obedient',
  description: '',
  input: z.object({ id: z.string() }),
  timeout: '2s',
  settlesWithin: '3s',
  execute: (args, { signal }) => fetch(process.env.TOOLS_URL, { method: 'POST', body: JSON.stringify(args), signal }),
});`;

let world, belay;

beforeAll(async () => {
  world = await createWorld({
    settings: { budgets: Object.fromEntries(BUDGETS.map((name) => [name, { limit: 10, per: 'total' }])) },
    tools: [
      tool('find', { effect: 'read' }),
      tool('checked', { timeout: '2s', reconcile }),
      tool('slow', { timeout: '2s' }),
      tool('brief', { timeout: '2s', settlesWithin: '3s' }),
    ],
    files: { 'tools/obedient.ts': OBEDIENT },
    agents: [
      { name: 'agent', tools: ['checked', 'slow', 'brief', 'obedient'].map((name) => auto(name)) },
      ...BUDGETS.map((name) => ({
        name,
        tools: [auto('slow', { spend: [{ budget: name, amount: '10' }] })],
      })),
    ],
  });
  belay = await world.project.serve();
});

afterAll(() => world.close());

const writesOf = (id) => world.sent(id).filter(({ path }) => path !== '/find');

describe.concurrent('a write that outlasts its time-out', () => {
  test("is made once, though its reconciler's first answer is no", async () => {
    const late = gate();
    world.on('checked', ({ path }) => (path === '/find' ? json({ count: 0 }) : late.opened));
    const { runId } = await belay.submit(script('agent', [call('checked', { id: 'checked' })]));
    await belay.reaching(runId, (run) => eventsOf(run, 'tool_read').length > 1);
    late.open(json({ done: true }));

    expect(told(await belay.ended(runId))).toEqual([DONE]);
    expect(writesOf('checked')).toHaveLength(1);
  });

  test('is made once, though a person says retry', async () => {
    const late = gate();
    world.on('hasty', () => late.opened);
    const { runId } = await belay.run(script('agent', [call('slow', { id: 'hasty' })]));
    const [{ approvalId }] = await pending(belay, runId);
    const { stdout } = await world.project.belay(['settle', approvalId, 'retry']);
    late.open(json({ done: true }));

    expect(told(await belay.ended(runId))).toEqual([DONE]);
    expect(writesOf('hasty')).toHaveLength(1);
    expect(stdout).toContain('unless its reply comes first');
  });

  test('is made again after an early retry, once Belay has listened in vain for its reply', async () => {
    world.on('silent', () => (writesOf('silent').length === 1 ? hang() : json({ done: true })));
    const { runId } = await belay.run(script('agent', [call('brief', { id: 'silent' })]));
    const run = await decideAndEnd(belay, runId, { decision: 'retry' });

    expect([told(run), writesOf('silent').length]).toEqual([[DONE], 2]);
    expect(eventsOf(run, 'tool_unanswered')).toHaveLength(1);
  });

  test.each([
    ['with its connection lost', 'brief', drop],
    ['from a code tool that its signal has stopped', 'obedient', hang],
  ])('is made once if it lands after an early retry, %s', async (_, name, mishap) => {
    const id = `unheard-${name}`;
    world.on(id, () => mishap());
    const { runId } = await belay.run(script('agent', [call(name, { id })]));
    await decide(belay, (await pending(belay, runId))[0], { decision: 'retry' });
    await belay.reaching(runId, (run) => eventsOf(run, 'approval_requested').length === 2);
    const run = await decideAndEnd(belay, runId, { decision: 'happened' });

    expect([run.status, writesOf(id).length]).toEqual(['completed', 1]);
  });

  test('is charged twice, and the repeat is told, after a forced retry', async () => {
    const late = gate();
    world.on('forced', () => late.opened);
    const { runId } = await belay.run(script('repeated', [call('slow', { id: 'forced' })]));
    const [{ approvalId }] = await pending(belay, runId);
    await world.project.belay(['settle', approvalId, 'retry', '--force']);
    await until(() => writesOf('forced').length === 2);
    late.open(json({ done: true }));

    const run = await belay.reaching(runId, (it) => it.status === 'completed' && it.unmet.length > 0);
    expect(eventsOf(run, 'effect_repeated')).toHaveLength(1);
    await settlesAt(belay, 'repeated', 20);
  });
});

test.concurrent('the question of a cancelled run stays in the inbox, and retry makes no call', async () => {
  world.on('cancelled', () => drop());
  const { runId } = await belay.run(script('cancelled', [call('slow', { id: 'cancelled' })]));
  await belay.post(`/api/agent-runs/${runId}/cancel`);
  const { approvals } = await belay.get(`/api/approvals?runId=${runId}`);
  expect(approvals).toMatchObject([{ kind: 'uncertain', status: 'pending', runEnded: true }]);
  await settlesAt(belay, 'cancelled', 10);

  expect((await decide(belay, approvals[0], { decision: 'retry', force: true })).status).toBe(200);
  await settlesAt(belay, 'cancelled', 0);
  expect(writesOf('cancelled')).toHaveLength(1);
});
