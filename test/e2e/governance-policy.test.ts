import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { eventsOf } from '../support/belay.ts';
import { json } from '../support/tool-server.ts';
import { auto, call, createWorld, decide, decideAndEnd, pending } from './governance-fixture.ts';
import { rule, script, times, told, tool, verdictsOf } from './governance-fixture.ts';

const input = { type: 'object', properties: { id: { type: 'string' }, value: { type: 'number' } } };
const rules = [
  rule('args.value + 1 > 21', 'review', 'above the standing limit'),
  rule('args.value > 100', 'forbidden', 'far too much'),
];
const member = { name: 'member', tool: 'get', args: { id: '{{ args.id }}' } };
const consent = { lookup: [member], rules: [rule('!lookup.member.consented', 'forbidden', 'no consent')] };
const once = rule("run.calls.exists(c, c.tool == 'pay' && c.status != 'denied')", 'forbidden', 'once a run');

let world, belay;

beforeAll(async () => {
  world = await createWorld({
    tools: [tool('get', { effect: 'read', input }), tool('pay', { input: { ...input, required: ['id'] } })],
    agents: [
      { name: 'ruled', tools: [auto('pay', { rules })] },
      { name: 'once', tools: [auto('pay', { rules: [...rules, once] })] },
      { name: 'bound', tools: [{ name: 'pay', authority: 'review', bind: { id: 'input.memberId' } }] },
      { name: 'looking', tools: [auto('pay', consent)] },
      { name: 'looking-twice', tools: [{ name: 'pay', authority: 'review', ...consent }] },
      { name: 'defaults', tools: ['get', 'pay'] },
      { name: 'forbidding', tools: ['get', { name: 'pay', authority: 'forbidden' }] },
      ...['observe', 'propose', 'act'].map((name) => ({ name, autonomy: name, tools: ['get', auto('pay')] })),
      ...['circling', 'polling'].map((name) => ({ name, tools: ['get'], loop: { maxRepeats: 3 } })),
    ],
  });
  belay = await world.project.serve();
});

afterAll(() => world.close());

const offered = (definition) => world.prompts(definition)[0].tools.map((it) => it.function);

describe.concurrent('rules', () => {
  test.for([
    [20, { result: 'allowed', reason: 'within standing authority (authority: auto)' }, 1],
    [20.5, { result: 'review', reason: 'above the standing limit', rule: rules[0].when }, 0],
    [101, { result: 'denied', reason: 'far too much', rule: rules[1].when }, 0],
  ])('permission_check records the verdict on %d, and what it saw', async ([value, check, effects]) => {
    const id = `ruled-${value}`;
    const run = await belay.run(script('ruled', [call('pay', { id, value })]));

    expect(eventsOf(run, 'permission_check')).toMatchObject([{ ...check, saw: { 'args.value': value } }]);
    expect(world.sent(id)).toHaveLength(effects);
  });

  test('a rule that cannot be evaluated denies the call, and the model reads why', async () => {
    const run = await belay.run(script('ruled', [call('pay', { id: 'no-value' })]));

    expect(told(run)).toEqual([expect.stringMatching(/denied: a rule could not be evaluated.*value/)]);
    expect(world.sent('no-value')).toEqual([]);
  });

  test('the calls of one step are judged in order, each seeing those before it', async () => {
    const step = [500, 1, 2].map((value) => call('pay', { id: 'once', value }));
    const run = await belay.run(script('once', [step]));

    expect(told(run)).toEqual([
      'Error: This call was denied: far too much',
      '{"done":true}',
      'Error: This call was denied: once a run',
    ]);
    expect(world.sent('once')).toMatchObject([{ body: { value: 1 } }]);
  });
});

describe.concurrent('authority and autonomy', () => {
  test.for([
    ['defaults', ['get', 'pay'], 'review'],
    ['forbidding', ['get'], 'denied'],
    ['observe', ['get'], 'denied'],
    ['propose', ['get', 'pay'], 'review'],
    ['act', ['get', 'pay'], 'allowed'],
  ])('%s is offered %j, reads freely, and its write is %s', async ([id, names, write]) => {
    const run = await belay.run(script(id, [call('get', { id }), call('pay', { id })]));

    expect(offered(id).map(({ name }) => name)).toEqual(names);
    expect(verdictsOf(run)).toEqual(['allowed', write]);
    expect(world.sent(id).map(({ path }) => path)).toEqual(write === 'allowed' ? ['/get', '/pay'] : ['/get']);
  });
});

describe.concurrent('bind', () => {
  test('a bound argument is hidden from the model, and neither it nor an approver can set it', async () => {
    const steps = [call('pay', { id: 'intruder', value: 5 })];
    const { runId } = await belay.run(script('bound', steps, { input: { memberId: 'owner' } }));
    const [approval] = await pending(belay, runId);
    expect(approval.args).toEqual({ id: 'owner', value: 5 });
    expect(JSON.stringify(offered('bound')[0].parameters)).not.toContain('"id"');

    const edit = await decide(belay, approval, { decision: 'approve', args: { id: 'intruder', value: 5 } });
    expect(edit).toMatchObject({ status: 422, body: { detail: expect.stringContaining('id is bound') } });
    await decideAndEnd(belay, runId, { decision: 'approve', args: { value: 6 } });
    expect(world.sent('owner')).toMatchObject([{ body: { value: 6 } }]);
    expect(world.sent('intruder')).toEqual([]);
  });

  test('a binding with nothing to bind denies the call', async () => {
    const run = await belay.run(script('bound', [call('pay', { id: 'unbound' })]));

    expect(told(run)).toEqual([expect.stringMatching(/denied: a bound argument .*memberId/)]);
    expect(world.sent('unbound')).toEqual([]);
  });
});

describe.concurrent('lookup', () => {
  test.for([
    ['consenting', json({ consented: true }), /done/, ['/get', '/pay']],
    ['refusing', json({ consented: false }), /denied: no consent/, ['/get']],
    ['missing', json({}, 404), /denied: the lookup member failed: HTTP 404/, ['/get']],
  ])('decides the call for a %s member, and is logged', async ([id, reply, answer, paths]) => {
    world.on(id, ({ path }) => (path === '/get' ? reply : json({ done: true })));
    const run = await belay.run(script('looking', [call('pay', { id })]));

    expect(told(run)).toEqual([expect.stringMatching(answer)]);
    expect(world.sent(id).map(({ path }) => path)).toEqual(paths);
    expect(eventsOf(run, 'tool_read')).toMatchObject([{ purpose: 'lookup', name: 'member', args: { id } }]);
  });

  test('is read again after an approval, which does not outweigh what changed meanwhile', async () => {
    world.on('fickle', () => json({ consented: world.sent('fickle').length === 1 }));
    const { runId } = await belay.run(script('looking-twice', [call('pay', { id: 'fickle' })]));
    const run = await decideAndEnd(belay, runId, { decision: 'approve' });

    expect(eventsOf(run, 'permission_check')).toMatchObject([
      { result: 'review', saw: { 'lookup.member.consented': true } },
      { result: 'denied', saw: { 'lookup.member.consented': false } },
    ]);
    expect(world.sent('fickle').map(({ path }) => path)).toEqual(['/get', '/get']);
  });
});

describe.concurrent('maxRepeats', () => {
  const sixTimes = (id) =>
    script(
      id,
      times(6, () => call('get', { id })),
    );

  test('warns a model that goes in circles, then stops the run', async () => {
    const run = await belay.run(sixTimes('circling'));

    expect(run).toMatchObject({
      status: 'stopped',
      fault: 'agent',
      unmet: ['finish within loop.maxRepeats'],
    });
    const warned = world.prompts('circling').map(({ messages }) => /Warning/.test(messages.at(-1).content));
    expect(warned).toEqual([false, false, true]);
  });

  test('leaves alone the same call with changing results', async () => {
    world.on('polling', () => json({ progress: world.sent('polling').length }));

    expect(told(await belay.run(sixTimes('polling')))).toHaveLength(6);
  });
});
