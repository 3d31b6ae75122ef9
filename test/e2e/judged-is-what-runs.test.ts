import { rmSync } from 'node:fs';
import { join } from 'node:path';
import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { eventsOf, until } from '../support/belay.ts';
import { json } from '../support/tool-server.ts';
import { auto, call, createWorld, decideAndEnd, pending, rule, script } from './governance-fixture.ts';
import { settlesAt, times, told, tool, verdictsOf } from './governance-fixture.ts';

const CODE = `
import { randomUUID } from 'node:crypto';
import { defineTool, z } from 'belay-harness';
const echo = (name, shape, rest) =>
  defineTool({ name, description: '', input: z.object(shape), execute: (args) => args, ...rest });
export default [
  echo('send', { to: z.string().trim().toLowerCase(), amount: z.number().default(500) }),
  echo('cents', { amount: z.number().transform(async (it) => it * 100) }, { retry: { attempts: 1 } }),
  echo('ticket', { key: z.string().default(randomUUID) }),
  echo('book', { on: z.iso.date().transform((it) => new Date(it)) }, { execute: ({ on }) => on.getUTCFullYear() }),
  echo('member', { name: z.string().toUpperCase() }, { effect: 'read' }),
];`;

const object = (properties) => ({ type: 'object', properties });
const [text, number] = [{ type: 'string' }, { type: 'number' }];
const APPROVE = { decision: 'approve' };
const DONE = '{"done":true}';
const ONCE = [rule("run.calls.exists(c, c.status == 'ok')", 'forbidden', 'only one payment')];
const LATER = {
  forbidding: { tools: [{ name: 'pay', authority: 'forbidden' }] },
  removing: { tools: [] },
  observing: { tools: ['pay'], autonomy: 'observe' },
  ruling: { tools: [{ name: 'pay', rules: [rule('args.amount > 5', 'forbidden', 'over five')] }] },
};

let world, belay;

beforeAll(async () => {
  const pay = object({ id: text, amount: number, account: text, payee: object({ iban: text }) });
  world = await createWorld({
    settings: { budgets: { cents: { limit: 300, per: 'total' } } },
    files: { 'tools/code.js': CODE },
    tools: [
      tool('pay', { input: pay }),
      tool('tip', { input: object({ id: text, amount: { ...number, default: 50 } }), fallback: 'thank' }),
      tool('cap', { effect: 'read', input: object({ id: text, amount: number, unit: { default: 'EUR' } }) }),
      tool('thank', { input: object({ id: text, account: text, words: { ...text, default: 'Thanks.' } }) }),
    ],
    agents: [
      {
        name: 'coder',
        tools: [
          auto('send', {
            rules: [
              rule("args.to == 'blocked'", 'forbidden', 'a blocked payee'),
              rule('has(args.amount) && args.amount > 100', 'forbidden', 'too much'),
            ],
          }),
          auto('cents', { spend: [{ budget: 'cents', amount: 'args.amount' }] }),
          auto('ticket'),
          auto('book', {
            lookup: [{ name: 'member', tool: 'member', args: { name: 'ann' } }],
            rules: [rule("lookup.member.name != 'ANN'", 'forbidden', 'a stranger')],
          }),
        ],
      },
      { name: 'bound', tools: [auto('pay', { bind: { account: "'ours'" } }), auto('tip'), auto('thank')] },
      {
        name: 'looking',
        tools: [
          auto('tip', {
            lookup: [{ name: 'cap', tool: 'cap', args: { id: 'cap', amount: '{{ args.amount }}' } }],
            rules: [rule('lookup.cap == null', 'forbidden', 'no cap')],
          }),
          auto('thank'),
        ],
      },
      { name: 'once', tools: [auto('pay', { rules: ONCE })] },
      { name: 'once-reviewed', tools: [{ name: 'pay', rules: ONCE }] },
      { name: 'retrying', tools: [auto('pay')] },
      ...[...Object.keys(LATER), 'retiring'].map((name) => ({ name, tools: ['pay'] })),
    ],
  });
  belay = await world.project.serve();
});

afterAll(() => world.close());

const bodies = (id) => world.sent(id).map(({ body }) => body);
const granted = (run) => eventsOf(run, 'tool_called').at(-1).args;
const answers = async (definition, ...steps) => told(await belay.run(script(definition, steps)));

async function publish(name, agent) {
  world.writeAgents([{ name, ...agent }]);
  await until(async () => (await belay.get(`/api/definitions/${name}`)).version === 2);
}

describe.concurrent('a code tool', () => {
  test('has its defaults judged, and what its transforms make', async () => {
    const steps = [{ to: ' Blocked' }, { to: ' Blocked', amount: 5 }, { to: ' Ann', amount: 5 }];
    const run = await belay.run(script('coder', [steps.map((args) => call('send', args))]));
    expect(told(run)).toEqual([
      'Error: This call was denied: too much',
      'Error: This call was denied: a blocked payee',
      '{"to":"ann","amount":5}',
    ]);
    expect(granted(run)).toEqual({ to: 'ann', amount: 5 });
  });

  test('is transformed once, at no cost in attempts, and pays for what it gets', async () => {
    expect(await answers('coder', call('cents', { amount: 3 }))).toEqual(['{"amount":300}']);
    await settlesAt(belay, 'cents', 300);
  });

  test('gets a fresh value from a default that is a function, and that is the one granted', async () => {
    const runs = await Promise.all(times(2, () => belay.run(script('coder', [call('ticket')]))));
    expect(runs.map((run) => JSON.parse(told(run)[0]))).toEqual(runs.map(granted));
    expect(granted(runs[0])).not.toEqual(granted(runs[1]));
  });

  test('gets a Date, which is judged as its JSON, and parses as usual in a lookup', async () => {
    const run = await belay.run(script('coder', [call('book', { on: '2030-02-03' })]));
    expect([told(run), granted(run)]).toEqual([['2030'], { on: '2030-02-03T00:00:00.000Z' }]);
  });
});

describe.concurrent('a JSON Schema', () => {
  test('refuses arguments that it does not list', async () => {
    const args = { id: 'extra', amount: 5, Amount: 5000, Account: 'theirs', payee: { IBAN: 'x' } };
    expect(await answers('bound', call('pay', args))).toEqual([
      expect.stringMatching(/Amount is not allowed; Account is not allowed; payee.IBAN is not allowed/),
    ]);
    expect(bodies('extra')).toEqual([]);
  });

  test("gives a lookup the call's defaults, and its own", async () => {
    await answers('looking', call('tip'));
    expect(bodies('cap')).toEqual([{ id: 'cap', amount: 50, unit: 'EUR' }]);
  });

  test('fills in its defaults, and a fallback its own', async () => {
    world.on('tip', ({ path }) => (path === '/tip' ? json({}, 400) : json({})));
    await answers('bound', call('tip', { id: 'tip' }));
    expect(bodies('tip')).toEqual([
      { id: 'tip', amount: 50 },
      { id: 'tip', words: 'Thanks.' },
    ]);
  });
});

describe.concurrent('parallel calls under a rule that reads earlier calls', () => {
  const three = (id) => times(3, (amount) => call('pay', { id, amount }));
  const DENIED = 'Error: This call was denied: only one payment';

  test('pay once', async () => {
    expect(await answers('once', three('parallel'))).toEqual([DONE, DENIED, DENIED]);
    expect(bodies('parallel')).toHaveLength(1);
  });

  test('wait with an earlier call that waits for a person', async () => {
    const { runId, status } = await belay.run(script('once-reviewed', [three('reviewed')]));
    expect(status).toBe('waiting');
    expect(told(await decideAndEnd(belay, runId, APPROVE))).toEqual([DONE, DENIED, DENIED]);
  });
});

describe('a later version', () => {
  const waiting = async (name, amount = 10) =>
    (await belay.run(script(name, [call('pay', { id: name, amount })]))).runId;

  test.for(Object.keys(LATER))('denies a waiting call by %s', async (name) => {
    const runId = await waiting(name);
    await publish(name, LATER[name]);
    const run = await decideAndEnd(belay, runId, APPROVE);
    expect(told(run)).toEqual([expect.stringMatching(/denied: .*version 2/)]);
    expect(eventsOf(run, 'permission_check').at(-1)).toMatchObject({ result: 'denied', overruledBy: 2 });
    expect(bodies(name)).toEqual([]);
  });

  test('denies the retry of a call that was granted before it', async () => {
    world.on('retrying', async () => {
      await publish('retrying', { tools: [] });
      return json({}, 429);
    });
    const run = await belay.run(script('retrying', [call('pay', { id: 'retrying' })]));
    expect([verdictsOf(run), bodies('retrying').length]).toEqual([['allowed', 'denied'], 1]);
  });

  test('is not needed where the definition is retired', async () => {
    const runId = await waiting('retiring');
    await pending(belay, runId);
    rmSync(join(world.project.dir, 'definitions/agents/retiring.yaml'));
    await until(async () => (await belay.request('GET', '/api/definitions/retiring')).status === 404);
    expect(told(await decideAndEnd(belay, runId, APPROVE))).toEqual([
      'Error: This call was denied: retiring is retired',
    ]);
  });
});
