import { describe, expect, test } from 'vitest';
import { z } from 'zod';
import { checkArguments, withDefaults } from './fit.ts';

const object = (properties, rest = {}) => ({ type: 'object', properties, ...rest });
const ofZod = (schema) => JSON.parse(JSON.stringify(z.toJSONSchema(schema, { io: 'input' })));
const A = object({ a: {} });
const kind = (name, more) => object({ kind: { const: name }, ...more }, { required: ['kind'] });
const KINDS = [
  kind('card', { pan: {}, fee: { default: 1 } }),
  kind('bank', { iban: {}, fee: { default: 2 } }),
];
const DRAFT_7 = { $schema: 'http://json-schema.org/draft-07/schema#' };

describe('a schema that lists properties', () => {
  test.each([
    ['at the top', A, { a: 1 }, { A: 1 }, 'A'],
    ['in items', object({ l: { items: A } }), { l: [{ a: 1 }] }, { l: [{}, { b: 1 }] }, 'l[1].b'],
    ['in a tuple', object({ l: { prefixItems: [A] } }), { l: [{}, { b: 1 }] }, { l: [{ b: 1 }] }, 'l[0].b'],
    [
      'in an old tuple',
      object({ l: { items: [{}], additionalItems: A } }, DRAFT_7),
      { l: [{ b: 1 }] },
      { l: [{}, { b: 1 }] },
      'l[1].b',
    ],
    ['in a map', { additionalProperties: A }, { x: { a: 1 } }, { x: { b: 1 } }, 'x.b'],
    ['by $ref', { $ref: '#/$defs/a~1b%20c', $defs: { 'a/b c': A } }, { a: 1 }, { b: 1 }, 'b'],
    ['by an anchor', { $ref: '#it', $defs: { a: { ...A, $anchor: 'it' } } }, { a: 1 }, { b: 1 }, 'b'],
    [
      'under its own $id',
      object({ x: { $id: 'urn:shop:x', anyOf: [{ $ref: '#/$defs/a' }], $defs: { a: A } } }),
      { x: { a: 1 } },
      { x: { b: 1 } },
      'x.b',
    ],
    ['in itself', object({ next: { $ref: '#' } }), { next: { next: {} } }, { next: { b: 1 } }, 'next.b'],
    [
      'over allOf',
      { allOf: [object({ x: A }), object({ x: object({ b: {} }) })] },
      { x: { a: 1, b: 1 } },
      { x: { c: 1 } },
      'x.c',
    ],
    ['in the form that fits', { oneOf: KINDS }, { kind: 'card', pan: 1 }, { kind: 'card', iban: 1 }, 'iban'],
    ['beside null', object({ x: { anyOf: [A, { type: 'null' }] } }), { x: null }, { x: { b: 1 } }, 'x.b'],
    ['beside forms that list none', { ...A, anyOf: [{ required: ['a'] }] }, { a: 1 }, { a: 1, b: 1 }, 'b'],
    ['beside patterns', { ...A, patternProperties: { '^x-': {} } }, { 'x-b': 1 }, { b: 1 }, 'b'],
    ['beside required names', { ...A, required: ['b'] }, { b: 1 }, { b: 1, c: 1 }, 'c'],
    [
      'under a condition',
      { ...A, if: { required: ['a'] }, else: object({ b: {} }) },
      { b: 1 },
      { a: 1, b: 1 },
      'b',
    ],
    [
      'inside z.looseObject',
      ofZod(z.looseObject({ x: z.object({ a: z.number() }) })),
      { x: { a: 1 }, b: 1 },
      { x: { a: 1, b: 1 } },
      'x.b',
    ],
    ['whatever they are called', A, {}, JSON.parse('{"__proto__":1}'), '__proto__'],
  ])('refuses others %s', (_, schema, good, bad, name) => {
    expect(checkArguments(schema, good)).toBeUndefined();
    expect(checkArguments(schema, bad)).toBe(`${name} is not allowed`);
  });

  test.each([
    { ...A, additionalProperties: true },
    { ...A, additionalProperties: { type: 'number' } },
    { allOf: [A], unevaluatedProperties: true },
    { anyOf: [A, { type: 'object' }] },
    { type: 'object', if: A, else: A },
    object({}),
  ])('takes others with %j', (schema) => {
    expect(checkArguments(schema, { b: 1 })).toBeUndefined();
  });

  test('takes a bound name, at the top alone', () => {
    expect(checkArguments(object({ x: A }), { b: 1, x: { b: 1 } }, ['b'])).toBe('x.b is not allowed');
  });
});

describe('defaults', () => {
  const N = object({ n: { type: 'number', default: 5 } });

  test.each([
    ['leave given values alone', N, { n: 0 }, { n: 0 }],
    ['reach into lists', object({ l: { items: N } }), { l: [{}, { n: 1 }] }, { l: [{ n: 5 }, { n: 1 }] }],
    ['make no object that is absent', object({ x: N }), {}, {}],
    ['reach into a default', object({ x: { ...N, default: {} } }), {}, { x: { n: 5 } }],
    ['follow $ref', object({ n: { $ref: '#/$defs/n' } }, { $defs: { n: { default: 5 } } }), {}, { n: 5 }],
    ['follow a $ref at the top', { $ref: '#/$defs/n', $defs: { n: N } }, {}, { n: 5 }],
    ['come from the form that fits', { anyOf: KINDS }, { kind: 'bank' }, { kind: 'bank', fee: 2 }],
    [
      'must fit their own schema',
      object({ ...N.properties, s: { type: 'string', default: null } }),
      {},
      { n: 5 },
    ],
    ['never spoil a valid call', { ...N, maxProperties: 0 }, {}, {}],
  ])('%s', (_, schema, args, filled) => {
    const given = structuredClone(args);
    expect(withDefaults(schema, args)).toEqual(filled);
    expect(args).toEqual(given);
  });

  test('end, though the schema does not', () => {
    const filled = withDefaults(object({ next: { $ref: '#', default: {} } }), {});
    expect(JSON.stringify(filled).match(/next/g)).toHaveLength(8);
  });
});
