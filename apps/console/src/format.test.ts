import { expect, it } from 'vitest';
import { asJson, duration, parseObject, usd, visible } from './format.ts';

it('spells out hidden characters, so that JSON still means the same', () => {
  const value = { 'a\u200Db': 'x\u202E\u001B\u00AD\u{E0041}\r' };

  expect(asJson(value, 0)).toBe(String.raw`{"a\u200db":"x\u202e\u001b\u00ad\udb40\udc41\r"}`);
  expect(JSON.parse(asJson(value))).toEqual(value);
});

it('keeps every digit of a long integer in an edit', () => {
  expect(parseObject('{"id": 1790000000000000123}', 'The edit')).toEqual({ id: '1790000000000000123' });
});

it('leaves lines, other scripts and emoji alone', () => {
  const text = 'שלום\n\t❤️ 👩‍💻';
  expect(visible(text)).toBe(text);
});

it('never shows an unknown or a tiny cost as nothing', () => {
  expect([null, 0, 0.00001, 0.0123, 1234.5].map(usd)).toEqual([
    'Unknown',
    '$0.00',
    '<$0.0001',
    '$0.0123',
    '$1,234.50',
  ]);
});

it('gives durations in the nearest unit', () => {
  expect([12, 1500, 90_000, 5_400_000, 259_200_000].map(duration)).toEqual([
    '12 ms',
    '1.5 s',
    '1 min',
    '1 h 30 min',
    '3 days',
  ]);
});
