import { expect, test } from 'vitest';
import { backoffMs } from './backoff.ts';

test('a wait doubles up to its limit, and stays there however long the outage', () => {
  const waits = [1, 2, 3, 4, 5000].map((failures) => backoffMs({ firstMs: 100, longestMs: 500 }, failures));
  expect(waits).toEqual([100, 200, 400, 500, 500]);
});
