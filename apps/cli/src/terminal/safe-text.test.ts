import fc from 'fast-check';
import { describe, expect, it } from 'vitest';
import { safeJson, safeLine, safeText } from './safe-text.ts';

describe('text for a terminal', () => {
  it.each([
    ['\u001B[2J', '\\u001b[2J'],
    ['paid\rfree', 'paid\\u000dfree'],
    ['\u009B31m\u007F', '\\u009b31m\\u007f'],
    ['a\u202Eb\u2066c', 'a\\u202eb\\u2066c'],
    ['a\u200Bb\u{E0041}', 'a\\u200bb\\udb40\\udc41'],
  ])('spells out %j', (text, shown) => {
    expect(safeText(text)).toBe(shown);
  });

  it('leaves writing alone', () => {
    const text = 'héllo\n\t你好 שלום 👩‍👩‍👧';
    expect(safeText(text)).toBe(text);
  });

  it('keeps a line on one line', () => {
    expect(safeLine('ok\r\n  5  permission_check')).toBe('ok   5  permission_check');
  });

  it('keeps the meaning of JSON', () => {
    fc.assert(
      fc.property(fc.string({ unit: 'binary' }), (text) => {
        const value = { text: `\\${text}\u202E\r\n` };
        expect(JSON.parse(safeJson(value, 2))).toEqual(value);
      }),
    );
  });
});
