import canonicalize from 'canonicalize';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { canonicalJson, hashOf } from './hash.ts';

const text = fc.string({ unit: 'grapheme' });
const values = fc.jsonValue({ stringUnit: 'grapheme' });

test("any JSON value gets the form that RFC 8785's reference library gives it", () => {
  fc.assert(
    fc.property(values, (value) => {
      expect(canonicalJson(value)).toBe(canonicalize(value));
    }),
    { seed: 8785, numRuns: 1000 },
  );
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
