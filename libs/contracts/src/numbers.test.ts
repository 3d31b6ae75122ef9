import fc from 'fast-check';
import { expect, test } from 'vitest';
import { parseJson } from './numbers.ts';

test.each([
  ['1790000000000000123', '1790000000000000123'],
  ['[-9007199254740992, 9007199254740991]', ['-9007199254740992', 9007199254740991]],
  ['{"a":"\\\\","id":9007199254740993.0}', { a: '\\', id: '9007199254740993' }],
  ['"\\" 9007199254740993"', '" 9007199254740993'],
  ['[0.33333333333333333333, 6.022e23]', [1 / 3, 6.022e23]],
])('reads %s', (text, expected) => {
  expect(parseJson(text)).toEqual(expected);
});

test('keeps a key named __proto__', () => {
  expect(JSON.stringify(parseJson('{"__proto__":9007199254740993}'))).toBe(
    '{"__proto__":"9007199254740993"}',
  );
});

test.each(['{9007199254740993: 1}', '09007199254740993'])('refuses %s', (text) => {
  expect(() => parseJson(text)).toThrow(SyntaxError);
});

test('keeps every digit of any integer, whatever text comes before it', () => {
  fc.assert(
    fc.property(fc.string(), fc.bigInt(), (text, integer) => {
      const [before, read] = parseJson(`[${JSON.stringify(text)},${integer}]`) as [string, string | number];
      expect([before, BigInt(read)]).toEqual([text, integer]);
    }),
  );
});
