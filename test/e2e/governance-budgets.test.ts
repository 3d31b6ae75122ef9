import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { eventsOf, until } from '../support/belay.ts';
import { drop, json } from '../support/tool-server.ts';
import { auto, call, createWorld, decideAndEnd, script, settlesAt } from './governance-fixture.ts';
import { times, told, tool, usedOf, verdictsOf, zoneAt } from './governance-fixture.ts';

const total = (limit) => ({ limit, per: 'total' });
const spending = (name, spend = [{ budget: name, amount: 'args.value' }]) => ({
  name,
  tools: [auto('pay', { spend })],
});
const thinking = (name, budget = name) => ({ name, model: { budget }, tools: [auto('pay')] });

// Input is free and a reply may have 100 tokens, so a model call reserves $1. Its 5 tokens then cost $0.05.
const MODEL = { price: { input: 0, output: 10_000 }, params: { max_tokens: 100 } };

let world, belay;

beforeAll(async () => {
  const plain = { tenths: total(3), odd: total(10), failing: total(10), unknown: total(10) };
  const models = { settling: total(5), queueing: total(1.5), scarce: total(1.05), shared: total(1.5) };
  const daily = { limit: 10, per: 'day', timezone: zoneAt(12) };
  world = await createWorld({
    model: MODEL,
    settings: { budgets: { ...plain, ...models, wide: total(100), narrow: total(5), daily } },
    tools: [tool('pay')],
    agents: [
      ...Object.keys(plain).map((name) => spending(name)),
      ...Object.keys(models).map((name) => thinking(name)),
      thinking('halted', 'shared'),
      spending(
        'both',
        ['wide', 'narrow'].map((budget) => ({ budget, amount: 'args.value' })),
      ),
      spending('keyed', [{ budget: 'daily', amount: 'args.value', key: 'args.id' }]),
      spending('parsing', [{ budget: 'odd', amount: 'double(args.value)' }]),
    ],
  });
  belay = await world.project.serve();
});

afterAll(() => world.close());

const pay = (definition, id, value) => belay.run(script(definition, [call('pay', { id, value })]));

describe.concurrent('spend', () => {
  test('a limit of 3 pays exactly thirty times 0.1', async () => {
    const runs = await Promise.all(times(36, () => pay('tenths', 'tenth', 0.1)));

    expect(world.sent('tenth')).toHaveLength(30);
    expect(runs.flatMap(told).filter((answer) => answer.startsWith('Error'))).toEqual(
      times(
        6,
        () =>
          'Error: This call was denied: The budget tenths is exhausted: 0 of 3 is left, and this needs 0.1.',
      ),
    );
    expect((await belay.get('/api/budgets?name=tenths')).budgets).toMatchObject([{ used: 3, remaining: 0 }]);
  });

  test('a call that fails one of its two budgets holds nothing in the other, in a race too', async () => {
    const denied = await pay('both', 'both', 6);
    expect(eventsOf(denied, 'permission_check')).toMatchObject([{ result: 'denied', exhausted: 'narrow' }]);
    expect(await usedOf(belay, 'wide')).toBe(0);

    await Promise.all(times(20, () => pay('both', 'both', 1)));
    expect(world.sent('both')).toHaveLength(5);
    await Promise.all([settlesAt(belay, 'wide', 5), settlesAt(belay, 'narrow', 5)]);
  });

  test('each key has the limit to itself, and the calls of one step count together', async () => {
    const step = [
      ['ana', 6],
      ['bo', 10],
      ['ana', 6],
      ['ana', 4],
    ].map(([id, value]) => call('pay', { id, value }));
    const run = await belay.run(script('keyed', [step]));

    expect(verdictsOf(run)).toEqual(['allowed', 'allowed', 'denied', 'allowed']);
    expect(told(run)[2]).toContain('daily for "ana" is exhausted: 4 of 10 is left');
    expect((await belay.get('/api/budgets?name=daily')).budgets).toMatchObject([
      { key: 'ana', used: 10 },
      { key: 'bo', used: 10 },
    ]);
  });

  test.for([
    ['negative', 'odd', -5],
    ['a string', 'odd', '5'],
    ['null', 'odd', null],
    ['missing', 'odd', undefined],
    ['NaN', 'parsing', 'NaN'],
    ['infinite', 'parsing', 'Infinity'],
  ])('an amount that is %s is denied', async ([id, definition, value]) => {
    const run = await pay(definition, id, value);

    expect(told(run)).toEqual([expect.stringContaining('denied: the spend from budget odd is not valid')]);
    expect(world.sent(id)).toEqual([]);
    expect(await usedOf(belay, 'odd')).toBe(0);
  });

  test('a sure failure frees its hold for the very next call', async () => {
    world.on('refused', () => json({}, 422));
    const steps = [call('pay', { id: 'refused', value: 10 }), call('pay', { id: 'next', value: 7 })];

    expect(verdictsOf(await belay.run(script('failing', steps)))).toEqual(['allowed', 'allowed']);
    expect(await usedOf(belay, 'failing')).toBe(7);
  });

  test('an unknown effect keeps its hold, even once abandoned', async () => {
    world.on('lost', drop);
    const { runId, status } = await pay('unknown', 'lost', 10);
    expect(status).toBe('waiting');
    expect(verdictsOf(await pay('unknown', 'crowded out', 1))).toEqual(['denied']);

    await decideAndEnd(belay, runId, { decision: 'abandon' });
    expect(verdictsOf(await pay('unknown', 'crowded out', 1))).toEqual(['denied']);
    expect(await usedOf(belay, 'unknown')).toBe(10);
  });
});

describe.concurrent('model.budget', () => {
  /** A whole run through the same planner, by which time it has asked to pay for those submitted before. */
  const bystander = () => pay('odd', 'bystander', 0);

  test('reserves an estimate during the call, and settles to the real cost', async () => {
    const release = world.holdModel('settling');
    const { runId } = await belay.submit(script('settling', []));
    await until(() => world.prompts('settling').length > 0);
    expect(await usedOf(belay, 'settling')).toBe(1);

    release();
    expect(await belay.ended(runId)).toMatchObject({ status: 'completed', usd: 0.05 });
    await settlesAt(belay, 'settling', 0.05);
  });

  test('with room for one estimate at a time, concurrent runs take turns', async () => {
    const release = world.holdModel('queueing');
    const runs = await Promise.all(times(5, () => belay.submit(script('queueing', []))));
    await until(() => world.prompts('queueing').length > 0);
    await bystander();
    expect(world.prompts('queueing')).toHaveLength(1);

    release();
    for (const { runId } of runs) expect((await belay.ended(runId)).status).toBe('completed');
    await settlesAt(belay, 'queueing', 0.25);
  });

  test('stops a run once the estimate no longer fits', async () => {
    const run = await belay.run(
      script(
        'scarce',
        times(4, (value) => call('pay', { value })),
      ),
    );

    expect(run).toMatchObject({ status: 'stopped', fault: 'policy', usd: 0.1 });
    expect(run.outcome).toBe('The budget scarce is exhausted: 0.95 of 1.05 is left, and this needs 1.');
    expect(world.prompts('scarce')).toHaveLength(2);
  });

  test('a run halted while it waits its turn holds nothing, and goes on at resume', async () => {
    const release = world.holdModel('shared');
    const first = await belay.submit(script('shared', []));
    await until(() => world.prompts('shared').length > 0);
    const { runId } = await belay.submit(script('halted', []));
    await bystander();
    const { haltId } = await belay.post('/api/halts', { definition: 'halted' });
    release();
    await belay.ended(first.runId);
    await belay.reaching(runId, ({ waitingFor }) => waitingFor === 'halt');

    expect((await belay.run(script('shared', []))).status).toBe('completed');
    await belay.request('DELETE', `/api/halts/${haltId}`);
    expect((await belay.ended(runId)).status).toBe('completed');
    await settlesAt(belay, 'shared', 0.15);
  });
});
