import { createLocalBus } from '@belay/bus';
import { expect, test } from 'vitest';
import { systemClock } from './system-clock.ts';
import { WorkerKit } from './worker-kit.ts';

test('lets the replies of one turn go on together, and holds a later one for the next', async () => {
  const turns = [];
  const kit = new WorkerKit({
    bus: createLocalBus({ logger: console }),
    clock: systemClock,
    closing: new AbortController().signal,
    nextTurn: () => new Promise((resolve) => turns.push(resolve)),
  });
  const passed = [];
  const reply = (name) => kit.gather().then(() => passed.push(name));

  const early = [reply('first'), reply('second')];
  expect(turns).toHaveLength(1);
  turns[0]();
  await Promise.all(early);

  const late = reply('third');
  await new Promise(setImmediate);
  expect(passed).toEqual(['first', 'second']);
  turns[1]();
  await late;
  expect(passed).toEqual(['first', 'second', 'third']);
});
