import { setImmediate as turn } from 'node:timers/promises';
import { expect, test, vi } from 'vitest';
import { Loop } from './loop.ts';

function loopOnManualClock() {
  const pauses = [];
  const after = (ms, end) => (pauses.push({ ms, end }), () => {});
  return { loop: new Loop({ after }), pauses };
}

test('each pass sets the pause that follows it, and a stop cuts that short', async () => {
  const { loop, pauses } = loopOnManualClock();
  const pass = vi.fn().mockResolvedValueOnce(20).mockResolvedValue(30);
  loop.start(pass, { delayMs: 10 });
  expect(pass).not.toHaveBeenCalled();
  for (const index of [0, 1]) {
    pauses[index].end();
    await turn();
  }
  await loop.stop();
  expect(pauses.map(({ ms }) => ms)).toEqual([10, 20, 30]);
  expect(pass).toHaveBeenCalledTimes(2);
});

test('a stop waits for the pass that is under way, and then finishes', async () => {
  const { loop } = loopOnManualClock();
  const steps = [];
  const pass = () => turn().then(() => steps.push('pass'));
  loop.start(pass, { finish: async () => steps.push('finish') });
  await loop.stop();
  expect(steps).toEqual(['pass', 'finish']);
});
