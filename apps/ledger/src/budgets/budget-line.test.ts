// No ledger here sweeps, so a run is woken by a settlement or not at all.
import { budgetLineStream, runStream } from '@belay/core';
import { ANN, CHARGE, pin } from '@belay/core/testing';
import { temporaryStore } from '@belay/store/testing';
import { expect, test } from 'vitest';
import { ledgerOn } from '../testing/ledger-on.ts';
import { eventually } from '../testing/running-ledger.ts';

/** Two ledgers on one store, and an agent whose model has a budget of 1. */
async function budgetOfOne() {
  const { store, folder } = await temporaryStore();
  const { ledger: first } = await ledgerOn(store, folder, 'first', 100);
  const budgets = [{ name: 'model', limit: '1', per: 'total', timezone: 'UTC' }];
  const { definition } = pin({ budgets, model: { use: 'default', budget: 'model' } });
  await first.definitions.publish({ bundle: { definitions: [definition], budgets, alerts: [] }, actor: ANN });
  const { ledger: second } = await ledgerOn(store, folder, 'second', 100);
  const typesIn = async (stream) => (await store.read(stream, 0, 999)).map((json) => JSON.parse(json).type);
  let count = 0;

  async function call(estimateUsd: string) {
    const intent = { definition: 'shop', intent: 'Go.', id: `run-${count++}` };
    const { runId } = await first.runs.submit({ intent, actor: ANN });
    const about = { runId, step: 1, attempt: 1, answerId: runId };
    const claim = () => first.workers.claimModel({ ...about, estimateUsd });
    const reply = { text: 'Done.', calls: [], finish: 'complete' };
    return {
      runId,
      claim,
      types: () => typesIn(runStream(runId)),
      settle(usd: number, ledger = first) {
        const answer = { ok: true, model: 'test-model', reply, charge: { ...CHARGE, usd } };
        const report = { ...about, use: 'default', promptHash: 'hash', durationMs: 1, answer };
        return ledger.workers.record(runId, { type: 'record_answer', ...report });
      },
    };
  }

  async function waiter(estimateUsd: string) {
    const run = await call(estimateUsd);
    const joined = async () =>
      (await typesIn(budgetLineStream('model'))).filter((it) => it === 'queue_joined');
    const before = (await joined()).length;
    await expect(run.claim()).rejects.toMatchObject({ refusal: { code: 'conflict' } });
    await eventually(async () => expect(await joined()).toHaveLength(before + 1));
    return run;
  }

  const holder = await call('0.8');
  await holder.claim();
  return { first, second, holder, waiter };
}

const woken = (run) => eventually(async () => expect(await run.types()).toContain('budget_wait_ended'));

test('a settlement at one ledger wakes the runs that began to wait at another, however many fit', async () => {
  const { second, holder, waiter } = await budgetOfOne();
  const waiters = [await waiter('0.5')];
  // These would fit now, but came later.
  for (let count = 0; count < 20; count++) waiters.push(await waiter('0.01'));

  await holder.settle(0.1, second);

  for (const run of waiters) await woken(run);
  for (const run of waiters) expect(await run.claim()).toEqual({ status: 'running' });
});

test('the room for a woken run is kept from newcomers, and passed on if the run is cancelled', async () => {
  const { first, holder, waiter } = await budgetOfOne();
  const early = await waiter('0.8');
  await holder.settle(0.1);
  await woken(early);

  const late = await waiter('0.8');
  await first.runs.cancel({ runId: early.runId, actor: ANN });

  await woken(late);
  expect(await late.claim()).toEqual({ status: 'running' });
});

test('a run whose estimate can no longer fit is woken to stop, and holds up nobody', async () => {
  const { holder, waiter } = await budgetOfOne();
  const [large, small] = [await waiter('0.8'), await waiter('0.3')];

  await holder.settle(0.6);

  await Promise.all([woken(large), woken(small)]);
  await expect(large.claim()).rejects.toThrow();
  expect(await large.types()).toContain('run_ended');
  expect(await small.claim()).toEqual({ status: 'running' });
});
