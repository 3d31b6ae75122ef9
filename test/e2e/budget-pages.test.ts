import { BelayClient } from '@belay/sdk';
import { afterAll, beforeAll, expect, test } from 'vitest';
import { ADMIN_KEY } from '../support/belay.ts';
import { auto, call, createWorld, script, times, tool } from './governance-fixture.ts';

const KEYS = times(1200, (index) => `m${String(index).padStart(4, '0')}`);
const keysOf = (budgets, name = 'members') => budgets.filter((it) => it.name === name).map(({ key }) => key);

let world, belay;

beforeAll(async () => {
  const spend = [{ budget: 'members', amount: 'args.value', key: 'args.id' }];
  const total = { limit: 100, per: 'total' };
  world = await createWorld({
    settings: { budgets: { members: total, unused: total } },
    tools: [tool('pay')],
    agents: [{ name: 'payer', tools: [auto('pay', { spend })] }],
  });
  belay = await world.project.serve();
  const calls = KEYS.map((id) => call('pay', { id, value: { m1100: 10, m1150: 9 }[id] ?? 1 }));
  await Promise.all(
    times(12, (run) => belay.run(script('payer', [calls.slice(100 * run, 100 * run + 100)]))),
  );
});
afterAll(() => world.close());

test('a budget with 1,200 keys is paged, and hides no other budget', async () => {
  const first = await belay.get('/api/budgets');
  expect(keysOf(first.budgets, 'unused')).toEqual([null]);
  expect(first.nextCursor).toBeTypeOf('string');
  const second = await belay.get(`/api/budgets?cursor=${first.nextCursor}`);
  expect(second.nextCursor).toBeNull();
  expect([...keysOf(first.budgets), ...second.budgets.map(({ key }) => key)]).toEqual(KEYS);
  expect((await belay.request('GET', '/api/budgets?cursor=nonsense')).status).toBe(400);
});

test('the fullest keys can come first', async () => {
  const path = '/api/budgets?name=members&order=used&limit=3';
  const first = await belay.get(path);
  const second = await belay.get(`${path}&cursor=${first.nextCursor}`);
  expect(keysOf([...first.budgets, ...second.budgets])).toEqual(['m1100', 'm1150', ...KEYS.slice(0, 4)]);
});

test('the SDK gives every key', async () => {
  const budgets = await new BelayClient({ url: belay.url, key: ADMIN_KEY }).listBudgets();
  expect(budgets.map(({ key }) => key)).toEqual([...KEYS, null]);
});

test('the command says that there are more, and goes on from there', async () => {
  const { stderr } = await world.project.belay(['budgets']);
  const [, cursor = ''] = /There are more: add --cursor (\S+)/.exec(stderr) ?? [];
  const { stdout } = await world.project.belay(['budgets', '--cursor', cursor, '--json']);
  expect(keysOf(JSON.parse(stdout).budgets)).toEqual(KEYS.slice(1000));
});
