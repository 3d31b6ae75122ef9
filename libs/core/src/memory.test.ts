import { expect, test } from 'vitest';
import {
  decideMemory,
  evolveMemory,
  memoryStream,
  notesAt,
  type MemoryCommand,
  type MemoryState,
} from './memory.ts';

const remember = (id: string, ttlMs?: number): MemoryCommand => ({
  type: 'remember',
  id,
  runId: 'r',
  text: id,
  maxItems: 2,
  ttlMs,
});
const forget = (id: string): MemoryCommand => ({ type: 'forget', id, runId: 'r' });
const ids = (notes: MemoryState, now = 0) => notesAt(notes, now, 2).map(({ id }) => id);

/** One command a second. */
const after = (...commands: MemoryCommand[]) =>
  commands.reduce<MemoryState>((notes, command, second) => {
    const at = new Date(second * 1000).toISOString();
    return decideMemory(notes, command, second * 1000).reduce(
      (kept, event) => evolveMemory(kept, { ...event, at }),
      notes,
    );
  }, []);

test('the oldest note makes room, and a repeat keeps nothing twice', () => {
  expect(ids(after(remember('a'), remember('b'), remember('c'), remember('c')))).toEqual(['b', 'c']);
});

test('an expired note is not shown, and takes no room', () => {
  expect([499, 500].map((now) => ids(after(remember('a', 500)), now))).toEqual([['a'], []]);
  expect(ids(after(remember('a'), remember('b', 500), remember('c')))).toEqual(['a', 'c']);
});

test('a note can be forgotten, and an unknown id changes nothing', () => {
  expect(ids(after(remember('a'), remember('b'), forget('a')))).toEqual(['b']);
  expect(decideMemory([], forget('a'), 0)).toEqual([]);
});

test('no two pairs of definition and key share notes', () => {
  const pairs = [
    ['a', 'b-c'],
    ['a-b', 'c'],
    ['a', 'c'],
  ];
  expect(new Set(pairs.map(([name, key]) => memoryStream(name, key))).size).toBe(3);
});
