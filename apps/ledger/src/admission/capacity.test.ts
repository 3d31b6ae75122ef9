import { ANN, pin, Scenario, start } from '@belay/core/testing';
import { temporaryStore } from '@belay/store/testing';
import { describe, expect, it } from 'vitest';
import { Capacity } from './capacity.ts';
import { ledgerOn } from '../testing/ledger-on.ts';

const active = new Scenario(pin()).given(start()).state;

it('holds places for a burst until it is stored or refused', async () => {
  const capacity = new Capacity(2);
  const burst = [async () => active, () => Promise.reject(new Error('Refused.'))].map((admit) =>
    capacity.fill(admit),
  );
  expect(capacity.refusal).toMatchObject({ code: 'overloaded', retryable: true });
  await Promise.allSettled(burst);
  capacity.notice(undefined, active);
  expect(capacity.refusal).toBeUndefined();
});

it('counts a run once, however many events it stores', () => {
  const capacity = new Capacity(2);
  capacity.notice(undefined, active);
  capacity.notice(active, active);
  expect(capacity.refusal).toBeUndefined();
});

it('does not forget a run that became active during a count', () => {
  const capacity = new Capacity(2);
  capacity.notice(undefined, active);
  const endCount = capacity.beginCount();
  capacity.notice(undefined, active);
  endCount(1);
  expect(capacity.refusal?.message).toContain('limit of 2 active runs');
  capacity.beginCount()(1);
  expect(capacity.refusal).toBeUndefined();
});

it('bounds the intents in hand, however much room there is', () => {
  const capacity = new Capacity(1_000_000);
  for (let count = 0; count < 2048; count++) void capacity.fill(() => new Promise(() => {}));
  expect(capacity.refusal?.message).toContain('too many intents in hand');
});

describe('between two sweeps', () => {
  async function roomForTwo(fields = {}) {
    const { store, folder } = await temporaryStore();
    const { ledger, work } = await ledgerOn(store, folder, 'only', 2);
    const bundle = { definitions: [pin(fields).definition], budgets: [], alerts: [] };
    await ledger.definitions.publish({ bundle, actor: ANN });
    const submit = (id, thread) =>
      ledger.runs.submit({ intent: { definition: 'shop', intent: 'Pay.', id, thread }, actor: ANN });
    const begin = async (id, thread) => work('plan_requested', (await submit(id, thread)).runId);
    return { submit, begin };
  }

  it.each([
    ['starts at once', {}, []],
    ['gets its turn in a thread', {}, ['one', 'two']],
    ["gets a place within its definition's concurrency", { concurrency: 5 }, []],
  ])('a run takes room when it %s', async (_, fields, threads) => {
    const { submit, begin } = await roomForTwo(fields);
    await begin('a', threads[0]);
    await begin('b', threads[1]);
    await expect(submit('c')).rejects.toMatchObject({ refusal: { code: 'overloaded' } });
  });

  it('neither a resend nor a queued run takes room', async () => {
    const { submit, begin } = await roomForTwo();
    await begin('a', 'one');
    await submit('a', 'one');
    await submit('b', 'one');
    await begin('c');
    await expect(submit('d')).rejects.toMatchObject({ refusal: { code: 'overloaded' } });
  });
});
