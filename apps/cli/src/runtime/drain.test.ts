import { InFlight } from '@belay/bus';
import { systemClock } from '@belay/service';
import { expect, onTestFinished, test, vi } from 'vitest';
import { drain } from './drain.ts';

test.each([
  ['by default, a write of 25 s finishes', undefined, 25_000, 25_000],
  ['by default, other work gets 20 s', undefined, 0, 20_000],
  ['BELAY_DRAIN binds a write too', 1000, 25_000, 1000],
])('%s', async (_, drainMs, writeMs, abortsAtMs) => {
  vi.useFakeTimers();
  onTestFinished(() => void vi.useRealTimers());
  const [writes, closing] = [new InFlight(), new AbortController()];
  writes.begin();
  setTimeout(() => writes.end(), writeMs);

  void drain({ drain: () => new Promise(() => {}) }, { clock: systemClock, writes }, closing, drainMs);

  await vi.advanceTimersByTimeAsync(abortsAtMs - 1);
  expect(closing.signal.aborted).toBe(false);
  await vi.advanceTimersByTimeAsync(1);
  expect(closing.signal.aborted).toBe(true);
});
