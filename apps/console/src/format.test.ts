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

it.each([
  [12, '12 ms'],
  [999.7, '1 s'],
  [1500, '1.5 s'],
  [59_960, '1 min'],
  [88_000, '1 min 28 s'],
  [3_599_700, '1 h'],
  [7_170_000, '2 h'],
  [5_400_000, '1 h 30 min'],
  [255_600_000, '2 days 23 h'],
  [259_200_000, '3 days'],
])('gives %d ms as %s', (ms, text) => expect(duration(ms)).toBe(text));
