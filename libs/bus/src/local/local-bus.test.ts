import { expect, it } from 'vitest';
import { BusUnavailableError, createLocalBus } from '../index.ts';
import { eventually, numbers, PATIENT, recordingLogger } from '../testing/helpers.ts';
import { MAX_QUEUED_WORK } from '../work-policy.ts';

const plan = { kind: 'plan', pool: 'default' };
const planning = { kinds: ['plan'], pools: 'all', concurrency: 256 } as const;

it('passes values by reference, after the sender’s call has returned', async () => {
  const bus = createLocalBus({ logger: recordingLogger() });
  const value = {};
  const seen: unknown[] = [];
  await bus.serve('echo', async (data) => (seen.push(data), data));
  await bus.consume(planning, async (_kind, { data }) => void seen.push(data));
  bus.listen('news', (data) => seen.push(data));

  const reply = bus.request('echo', value, PATIENT);
  void bus.enqueue(plan, 'a', value);
  bus.broadcast('news', value);

  expect(seen).toEqual([]);
  expect(await reply).toBe(value);
  await eventually(() => expect(seen.map((data) => data === value)).toEqual([true, true, true]));
});

it('refuses new work while the queue is full', async () => {
  const bus = createLocalBus({ logger: recordingLogger() });
  for (const n of numbers(MAX_QUEUED_WORK)) await bus.enqueue(plan, `id${n}`, n);
  await expect(bus.enqueue(plan, 'extra', 0)).rejects.toThrow(BusUnavailableError);
  await bus.enqueue(plan, 'id0', 'a repeat needs no room');

  let handled = 0;
  await bus.consume(planning, async () => void (handled += 1));
  await eventually(() => bus.enqueue(plan, 'extra', 0));
  await eventually(() => expect(handled).toBe(MAX_QUEUED_WORK + 1));
});
