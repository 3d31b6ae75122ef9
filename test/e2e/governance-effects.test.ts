import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { eventsOf, until } from '../support/belay.ts';
import { gate } from '../support/scripted.ts';
import { drop, json } from '../support/tool-server.ts';
import { auto, call, createWorld, decide, decideAndEnd, pending, rule } from './governance-fixture.ts';
import { script, settlesAt, told, tool, usedOf, verdictsOf } from './governance-fixture.ts';

const DONE = '{"done":true}';
// A reconciler is asked after the deadline, so this time-out is also how long those tests wait.
const TIMEOUT = '3s';
const reconcile = { tool: 'find', args: { id: '{{ args.id }}' }, happened: 'result.count > 0' };
const spend = (budget) => ({ spend: [{ budget, amount: 'args.value' }] });

// It ignores its signal, and so can answer after its time-out.
const STUBBORN = `
import { defineTool, z } from 'belay-harness';
export default defineTool({
  name: 'stubborn',
  description: '',
  input: z.object({ id: z.string() }),
  timeout: '${TIMEOUT}',
  async execute(args) {
    const response = await fetch(process.env.TOOLS_URL, { method: 'POST', body: JSON.stringify(args) });
    return response.json();
  },
});`;

let world, belay;

beforeAll(async () => {
  const budget = { limit: 10, per: 'total' };
  world = await createWorld({
    settings: { budgets: { retried: budget, primary: budget, backup: budget } },
    files: { 'tools/stubborn.ts': STUBBORN },
    tools: [
      tool('find', { effect: 'read' }),
      tool('checked', { timeout: TIMEOUT, settlesWithin: '0s', reconcile }),
      tool('blind', { timeout: TIMEOUT, settlesWithin: '0s', fallback: 'backup' }),
      tool('upsert', { effect: 'idempotent', retry: { attempts: 2 }, fallback: 'backup' }),
      tool('polite', { failedWhen: '!result.done' }),
      tool('backup'),
    ],
    agents: [
      {
        name: 'agent',
        tools: ['checked', 'blind', 'upsert', 'polite', 'backup', 'stubborn'].map((it) => auto(it)),
      },
      { name: 'paying', tools: [auto('checked', spend('retried'))] },
      {
        name: 'guarded',
        tools: [
          auto('blind', spend('primary')),
          auto('backup', {
            ...spend('backup'),
            rules: [
              rule('args.value > 5', 'review', 'dear'),
              rule('args.value > 8', 'forbidden', 'too dear'),
            ],
          }),
        ],
      },
    ],
  });
  belay = await world.project.serve();
});

afterAll(() => world.close());

const pathsOf = (id) => world.sent(id).map(({ path }) => path);
const run = (name, id) => belay.run(script('agent', [call(name, { id })]));

/** A system that loses the first request for `id`, after or before acting on it, and deduplicates nothing. */
function cutOff(id, { landed }) {
  const system = { effects: 0 };
  world.on(id, ({ path }) => {
    if (path === '/find') return json({ count: system.effects });
    const isFirst = world.sent(id).length === 1;
    if (landed || !isFirst) system.effects++;
    return isFirst ? drop() : json({ done: true });
  });
  return system;
}

describe.concurrent('a write whose reply is lost', () => {
  test('after its effect landed is found by reconcile, and not repeated', async () => {
    const system = cutOff('landed', { landed: true });
    const ended = await run('checked', 'landed');

    expect(told(ended)).toEqual([expect.stringContaining('a check found that the call took effect')]);
    expect(pathsOf('landed')).toEqual(['/checked', '/find']);
    expect(system.effects).toBe(1);
    const [[{ deadline }], [read]] = [eventsOf(ended, 'tool_called'), eventsOf(ended, 'tool_read')];
    expect(Date.parse(read.at)).toBeGreaterThanOrEqual(Date.parse(deadline));
  });

  test('before its effect landed is retried once, through the guard, and paid for once', async () => {
    const system = cutOff('unlanded', { landed: false });
    const ended = await belay.run(script('paying', [call('checked', { id: 'unlanded', value: 10 })]));

    expect(told(ended)).toEqual([DONE]);
    expect(pathsOf('unlanded')).toEqual(['/checked', '/find', '/checked']);
    expect(verdictsOf(ended)).toEqual(['allowed', 'allowed']);
    expect(system.effects).toBe(1);
    expect(await usedOf(belay, 'retried')).toBe(10);
  });

  test.for([
    ['fails', json({}, 404)],
    ['gives something unforeseen', json({ rows: [] })],
  ])('goes to a person if the reconciler %s', async ([id, reply]) => {
    world.on(id, ({ path }) => (path === '/find' ? reply : drop()));
    const [approval] = await pending(belay, (await run('checked', id)).runId);

    expect(approval).toMatchObject({ kind: 'uncertain', reason: expect.stringContaining('could not tell') });
    expect(pathsOf(id)).toEqual(['/checked', '/find']);
  });

  test('is settled by a late result, which withdraws the question', async () => {
    const late = gate();
    world.on('late', () => late.opened);
    const { runId } = await run('stubborn', 'late');
    const [approval] = await pending(belay, runId);
    late.open(json({ done: true }));

    expect(told(await belay.ended(runId))).toEqual([DONE]);
    expect((await decide(belay, approval, { decision: 'retry' })).status).toBe(409);
    expect(world.sent('late')).toHaveLength(1);
  });

  test('is listed as unknown when its run is cancelled, and a late result is still recorded', async () => {
    const late = gate();
    world.on('posthumous', () => late.opened);
    const { runId } = await belay.submit(script('agent', [call('stubborn', { id: 'posthumous' })]));
    await until(() => world.sent('posthumous').length > 0);
    await belay.post(`/api/agent-runs/${runId}/cancel`);
    late.open(json({ done: true }));

    const { events } = await belay.reaching(runId, (it) => eventsOf(it, 'tool_result').length > 0);
    expect(events.slice(-3)).toMatchObject([
      { type: 'run_ended', status: 'cancelled', unknown: [{ tool: 'stubborn' }] },
      { type: 'approval_withdrawn' },
      { type: 'tool_result', ok: true, late: true },
    ]);
  });

  test.for([
    ['happened', true, /confirmed that the call took effect. Their note: I looked./, 1, 1],
    ['retry', false, /"done":true/, 2, 1],
    ['abandon', false, /^Error: It is unknown .* abandoned it. Their note: I looked./, 1, 0],
  ])(
    'with no reconciler waits for a person to say %s',
    async ([decision, landed, answer, sends, effects]) => {
      const system = cutOff(decision, { landed });
      const { runId } = await run('blind', decision);
      const [approval] = await pending(belay, runId);
      expect(approval).toMatchObject({ kind: 'uncertain', expiresAt: null });
      expect((await decide(belay, approval, { decision: 'approve' })).status).toBe(400);

      const ended = await decideAndEnd(belay, runId, {
        decision,
        force: decision === 'retry',
        note: 'I looked.',
      });
      expect(told(ended)).toEqual([expect.stringMatching(answer)]);
      expect(pathsOf(decision)).toEqual(Array(sends).fill('/blind'));
      expect(system.effects).toBe(effects);
    },
  );

  test('stays unknown after a later sure failure, which starts no fallback', async () => {
    world.on('doubt', () => (world.sent('doubt').length === 1 ? drop() : json({}, 422)));
    const { runId } = await run('upsert', 'doubt');

    expect(await pending(belay, runId)).toMatchObject([{ kind: 'uncertain' }]);
    expect(pathsOf('doubt')).toEqual(['/upsert', '/upsert']);
    expect(new Set(world.sent('doubt').map(({ headers }) => headers['idempotency-key'])).size).toBe(1);
  });
});

describe.concurrent('failedWhen', () => {
  test('makes a sure failure of a 200 that reports one', async () => {
    world.on('declined', () => json({ done: false }));

    expect(told(await run('polite', 'accepted'))).toEqual([DONE]);
    expect(told(await run('polite', 'declined'))).toEqual([
      'Error: polite reported a failure: {"done":false}',
    ]);
    expect(pathsOf('declined')).toEqual(['/polite']);
  });

  test('leaves the effect unknown where it cannot read the result', async () => {
    world.on('garbled', () => json({ other: 1 }));

    expect(await pending(belay, (await run('polite', 'garbled')).runId)).toMatchObject([
      { kind: 'uncertain' },
    ]);
  });
});

test.concurrent('a fallback meets its own rules and budget, and the failed tool pays nothing', async () => {
  world.on('fallback', ({ path }) => (path === '/blind' ? json({}, 404) : json({ done: true })));
  const send = (value) => belay.run(script('guarded', [call('blind', { id: 'fallback', value })]));

  expect(told(await send(9))).toEqual([expect.stringMatching(/blind failed.*404.*denied: too dear/s)]);
  const { runId } = await send(6);
  expect(await pending(belay, runId)).toMatchObject([{ tool: 'backup', reason: 'dear' }]);
  expect(pathsOf('fallback')).toEqual(['/blind', '/blind']);

  const ended = await decideAndEnd(belay, runId, { decision: 'approve' });
  expect(told(ended)).toEqual([expect.stringMatching(/backup was called instead.*\n\{"done":true}/)]);
  expect(pathsOf('fallback')).toEqual(['/blind', '/blind', '/backup']);
  await Promise.all([settlesAt(belay, 'primary', 0), settlesAt(belay, 'backup', 6)]);
});
