import { describe, expect, it } from 'vitest';
import { AppendQueue } from './append-queue.ts';
import type { Append } from './commit.ts';
import { StoreUnavailableError } from './event-store.ts';

const MIB = 1024 * 1024;

function append(stream: string, bytes = 1): Append {
  return [stream, -1, [['id', 'noted', 'x'.repeat(bytes)]]];
}

function recordingQueue(maxPendingBytes: number, duringCommit = () => {}) {
  const groups: string[][] = [];
  const queue = new AppendQueue(async (group) => {
    groups.push(group.map(([stream]) => stream));
    duringCommit();
    return group.map(() => 'appended');
  }, maxPendingBytes);
  return { queue, groups };
}

describe('the append queue', () => {
  it('commits the appends of one tick together, then those that came during that commit', async () => {
    const late = ['c', 'd'];
    const { queue, groups } = recordingQueue(MIB, () => {
      for (const stream of late.splice(0)) void queue.add(append(stream));
    });
    void queue.add(append('a'));
    await Promise.resolve();
    void queue.add(append('b'));
    await queue.drained();
    expect(groups).toEqual([
      ['a', 'b'],
      ['c', 'd'],
    ]);
  });

  it('splits a large backlog, but never an append', async () => {
    const { queue, groups } = recordingQueue(100 * MIB);
    await Promise.all([3, 3, 3, 20, 1].map((size, n) => queue.add(append(`${n}`, size * MIB))));
    expect(groups).toEqual([['0', '1'], ['2'], ['3'], ['4']]);
  });

  it('refuses appends beyond its bound until it has drained', async () => {
    const { queue } = recordingQueue(MIB);
    const oversized = queue.add(append('a', 2 * MIB));
    await expect(queue.add(append('b'))).rejects.toThrow(StoreUnavailableError);
    expect(await oversized).toBe('appended');
    expect(await queue.add(append('b'))).toBe('appended');
  });
});
