import { park, pin, Scenario, start } from '@belay/core/testing';
import { expect, it } from 'vitest';
import { Capacity } from './capacity.ts';

const active = async () => new Scenario(pin(), 'a').given(start({ id: 'a' })).state;
const waiting = async () => new Scenario(pin(), 'b').given(start({ id: 'b' }), park).state;

it('counts a burst before any of it is stored, and frees the places of those that fail or wait', async () => {
  const capacity = new Capacity(3);
  const burst = [active, waiting, () => Promise.reject(new Error('Refused.'))].map((admit) =>
    capacity.fill(admit),
  );
  expect(capacity.refusal).toMatchObject({ code: 'overloaded', retryable: true });
  await Promise.allSettled(burst);
  await capacity.fill(active);
  expect(capacity.refusal).toBeUndefined();
  await capacity.fill(active);
  expect(capacity.refusal?.message).toContain('limit of 3 active runs');
});

it('does not forget a run that was let in during a count', async () => {
  const capacity = new Capacity(2);
  await capacity.fill(active);
  const endCount = capacity.beginCount();
  await capacity.fill(active);
  endCount(1);
  expect(capacity.refusal).toBeDefined();
  capacity.beginCount()(1);
  expect(capacity.refusal).toBeUndefined();
});

it('bounds the intents in hand, however much room there is', () => {
  const capacity = new Capacity(1_000_000);
  for (let count = 0; count < 2048; count++) void capacity.fill(() => new Promise(() => {}));
  expect(capacity.refusal?.message).toContain('too many intents in hand');
});
