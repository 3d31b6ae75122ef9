import fc from 'fast-check';
import { expect, test } from 'vitest';
import { canonicalJson, hashOf, matchesHash } from './hash.ts';

const text = fc.string({ unit: 'grapheme' });
const values = fc.jsonValue({ stringUnit: 'grapheme' });

// Stored hashes depend on these forms, which are those of 0.1.0.
test.each([
  [
    { b: [1e21, 1e-7, -0, 0.1 + 0.2], a: 'é\n"\u001f\u2028' },
    '{"a":"é\\n\\"\\u001f\u2028","b":[1e+21,1e-7,0,0.30000000000000004]}',
  ],
  [
    { toJSON: 'text', gone: undefined, a: { toJSON: { b: null } } },
    '{"a":{"toJSON":{"b":null}},"toJSON":"text"}',
  ],
  [{ '\udc00': 'a\ud800', '9': 1, '10': 2, z: undefined }, '{"10":2,"9":1,"\\udc00":"a\\ud800"}'],
  [JSON.parse('{"b":1e999,"__proto__":{"z":{},"toJSON":1}}'), '{"__proto__":{"toJSON":1,"z":{}},"b":null}'],
  [undefined, 'null'],
])('%j is written as it always was', (value, form) => {
  expect(canonicalJson(value)).toBe(form);
});

test('a value that RFC 8785 refuses changes the form of nothing beside it', () => {
  fc.assert(
    fc.property(values, (value) => {
      expect(canonicalJson([value, '\ud800'])).toBe(`[${canonicalJson(value)},"\\ud800"]`);
    }),
    { seed: 8785, numRuns: 1000 },
  );
});

test('deep nesting is written out, and what is too deep for that matches no hash', () => {
  const nested = (levels: number) => `${'{"a":['.repeat(levels)}${']}'.repeat(levels)}`;

  expect(canonicalJson(JSON.parse(nested(500)))).toBe(nested(500));
  // A lone surrogate takes it to JSON.stringify, which recurses.
  const deep = { z: '\ud800', ...JSON.parse(nested(100_000)) };
  expect(() => hashOf(deep)).toThrow(RangeError);
  expect(matchesHash({ hash: '', ...deep })).toBe(false);
});

test('a hash depends on neither key order nor a trip through JSON', () => {
  fc.assert(
    fc.property(fc.dictionary(text, values), (object) => {
      const reversed = Object.fromEntries(Object.entries(object).toReversed());
      expect(hashOf(JSON.parse(JSON.stringify(reversed)))).toBe(hashOf(object));
    }),
    { seed: 8785, numRuns: 300 },
  );
});

test('keys sort by UTF-16 unit, even those that JavaScript lists first', () => {
  const value = JSON.parse('{"b":1,"10":2,"9":3,"__proto__":4,"\\ufb33":5,"😀":6}');
  expect(canonicalJson(value)).toBe('{"10":2,"9":3,"__proto__":4,"b":1,"😀":6,"\ufb33":5}');
});

test('what JSON text cannot hold is hashed as it will be stored', () => {
  const value = { gone: undefined, huge: Infinity, list: [undefined] };
  expect(canonicalJson(value)).toBe(JSON.stringify(value));
});
