import { expect, test } from 'vitest';
import { byContent } from './list-edit.ts';

const numbers = (from) => Array.from({ length: 300 }, (_, index) => from + index);

test.each([
  ['abc', 'abc', 'aa bb cc'],
  ['abc', 'bc', 'a- bb cc'],
  ['abc', 'xabc', '-x aa bb cc'],
  ['abc', 'axc', 'aa bx cc'],
  ['abcd', 'xcdy', 'ax b- cc dd -y'],
  ['', 'a', '-a'],
])('%j edited to %j pairs up as %s', (before, list, expected) => {
  const pairs = byContent([...list], [...before]).map(
    ([now, was]) => (before[was] ?? '-') + (list[now] ?? '-'),
  );

  expect(pairs.join(' ')).toBe(expected);
});

test('lists with too many changes are compared by position, and lose no item', () => {
  expect(byContent(numbers(1000), numbers(0))).toEqual(numbers(0).map((index) => [index, index]));
});
