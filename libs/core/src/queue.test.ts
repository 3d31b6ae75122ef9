import { expect, test } from 'vitest';
import { decideQueue, EMPTY_QUEUE, evolveQueue, threadStream, type QueueCommand, placeIn } from './queue.ts';

const join = (runId: string): QueueCommand => ({ type: 'join', entry: runId });
const leave = (runId: string, startedAfter: string | null | undefined): QueueCommand => ({
  type: 'leave',
  entry: runId,
  startedAfter,
});
const after = (...commands: QueueCommand[]) =>
  commands.reduce((state, command) => decideQueue(state, command).reduce(evolveQueue, state), EMPTY_QUEUE);

test('runs keep the place that they first took', () => {
  expect(after(join('a'), join('b'), join('a'))).toEqual({ line: ['a', 'b'], last: null, first: 'a' });
});

test('the next run goes on from the last that had a turn', () => {
  const state = after(join('a'), join('b'), join('c'), leave('a', null), leave('b', undefined));
  expect(state).toEqual({ line: ['c'], last: 'a', first: 'a' });
  expect(decideQueue(state, leave('a', null))).toEqual([]);
});

test('a run put back in line by a slow ledger does not cut later runs out of the conversation', () => {
  const state = after(join('a'), join('b'), leave('a', null), join('a'), leave('b', 'a'), leave('a', null));
  expect(state).toEqual({ line: [], last: 'b', first: 'a' });
});

test('threads of one name in two definitions are apart', () => {
  expect(threadStream('shop', 't')).not.toBe(threadStream('bank', 't'));
});

test('a line that every entry searches is read a few times, not once for each', () => {
  const entries = Array.from({ length: 1000 }, (_, place) => `run-${place}`);
  let reads = 0;
  const line = new Proxy(entries, { get: (target, key) => (reads++, target[key]) });
  expect([...entries, 'stranger'].map((entry) => placeIn(line, entry))).toEqual([...entries.keys(), -1]);
  expect(reads).toBeLessThan(10 * entries.length);
});
