import { afterAll, beforeAll, expect, test } from 'vitest';
import { auto, call, createWorld, script, storedEvents, times, tool } from '../e2e/governance-fixture.ts';
import { until } from '../support/belay.ts';
import { startNats } from '../support/nats.ts';
import { gate } from '../support/scripted.ts';
import { json } from '../support/tool-server.ts';

const RUNS = 500;
const LIMIT = 100;
const PATIENCE_MS = 180_000;

let world, nats, store, belay, ledger, guard, executor;

beforeAll(async () => {
  nats = await startNats();
  const reconcile = { tool: 'find', args: { id: '{{ args.id }}' }, happened: 'result.found' };
  world = await createWorld({
    settings: { budgets: { coupons: { limit: LIMIT, per: 'total' } } },
    tools: [
      tool('issue', { timeout: '3s', settlesWithin: '0s', retry: { attempts: 10 }, reconcile }),
      tool('pay'),
      tool('find', { effect: 'read' }),
    ],
    agents: [
      { name: 'shop', tools: [auto('issue', { spend: [{ budget: 'coupons', amount: 1 }] })] },
      { name: 'bank', tools: [auto('pay')] },
    ],
  });
  // In pairs: seven at once on two busy cores can each take longer to start than `serve` waits.
  [ledger, belay] = await Promise.all(['ledger', 'gateway'].map(serve));
  [guard, executor] = await Promise.all(['guard', 'tool-executor'].map(serve));
  await Promise.all(['guard', 'tool-executor'].map(serve));
  await serve('planner');
  store = await world.openStore();
}, PATIENCE_MS);

afterAll(async () => {
  await store?.close();
  await world.close();
  await nats.stop();
});

const serve = (service) => world.project.serve([service], { BELAY_NATS_URL: nats.url, BELAY_ACK_WAIT: '2s' });
const issued = () =>
  world.toolServer.requests.filter(({ path }) => path === '/issue').map(({ body }) => body.id);

/** Freezes the ledger between a reservation and its grant. On a starved machine that moment may pass unseen. */
async function freezeWithOrphans({ child }) {
  await until(
    async () => {
      child.kill('SIGSTOP');
      const events = await storedEvents(store, ['budget_held', 'permission_check']);
      const held = events.filter(({ type }) => type === 'budget_held').length;
      const granted = events.filter(({ result }) => result === 'allowed').length;
      if (held >= LIMIT || (held > granted && granted >= 10)) return true;
      child.kill('SIGCONT');
      return false;
    },
    'a hold with no grant',
    PATIENCE_MS,
  );
}

test(
  '500 concurrent runs spend exactly 100 of 100, although the ledger, a guard and an executor are killed',
  { timeout: 2 * PATIENCE_MS },
  async () => {
    // The shop deduplicates nothing. It answers no call until the executor is dead, so that some die with it.
    const executorDead = gate();
    world.on('/issue', () => executorDead.opened.then(() => json({ done: true })));
    world.on('/find', ({ body }) => json({ found: issued().includes(body.id) }));
    const release = world.holdModel('shop');
    for (let first = 0; first < RUNS; first += 50)
      await Promise.all(
        times(50, (n) => belay.submit(script('shop', [call('issue', { id: `m${first + n}` })]))),
      );

    release();
    await freezeWithOrphans(ledger);
    await Promise.all([ledger.kill(), guard.kill()]);
    const before = issued().length;
    await serve('ledger');
    await until(() => issued().length >= Math.min(LIMIT, before + 20), 'calls in flight', PATIENCE_MS);
    await executor.kill();
    executorDead.open();

    const isQuiet = async () =>
      (await belay.request('GET', '/api/agent-runs?status=running&limit=1')).body.runs?.length === 0;
    await until(isQuiet, 'every run to end', PATIENCE_MS);
    const { runs } = await belay.get('/api/agent-runs?limit=1000');
    expect(runs.map(({ status }) => status)).toEqual(times(RUNS, () => 'completed'));
    expect(issued()).toHaveLength(LIMIT);
    expect(new Set(issued()).size).toBe(LIMIT);
    expect(runs.filter(({ outcome }) => outcome.includes('coupons is exhausted'))).toHaveLength(RUNS - LIMIT);
    expect((await belay.get('/api/budgets')).budgets).toMatchObject([{ used: LIMIT, remaining: 0 }]);
    const count = async (type) => (await storedEvents(store, [type])).length;
    await until(
      async () => (await count('budget_settled')) === (await count('budget_held')),
      'every hold to settle',
    );
  },
);

test.for([{ tool: 'pay' }, { definition: 'bank' }])(
  'work that a halt of %j turned away is announced again',
  async (target) => {
    const id = JSON.stringify(target);
    const release = world.holdModel('bank');
    const { runId } = await belay.submit(script('bank', [call('pay', { id })]));
    const { haltId } = await belay.post('/api/halts', target);
    release();
    await belay.reaching(runId, ({ waitingFor }) => waitingFor === 'halt');
    expect(world.sent(id)).toEqual([]);

    await belay.request('DELETE', `/api/halts/${haltId}`);
    expect((await belay.ended(runId)).status).toBe('completed');
    expect(world.sent(id)).toHaveLength(1);
  },
);
