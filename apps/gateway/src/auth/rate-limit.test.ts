import { expect, test } from 'vitest';
import { RateLimit } from './rate-limit.ts';

test("a key gets one second's requests at once, and then its rate", () => {
  let now = 1_000_000;
  const limit = new RateLimit(10, { now: () => now });
  function admitted(afterMs, key = 'a') {
    now += afterMs;
    for (let count = 0; count < 100; count++) {
      try {
        limit.admit(key);
      } catch {
        return count;
      }
    }
    return Infinity;
  }

  expect([admitted(0), admitted(0), admitted(0, 'b')]).toEqual([10, 0, 10]);
  expect([admitted(50), admitted(50), admitted(300), admitted(3_600_000)]).toEqual([0, 1, 3, 10]);
  expect([admitted(-3_600_000), admitted(100)]).toEqual([0, 1]);
  expect(() => limit.admit('a')).toThrow('This key is over the limit of 10 requests a second.');
});
