import { expect, test } from 'vitest';
import { checkSchema } from '../schema.ts';
import { checkArguments } from './fit.ts';

const point = { type: 'object', properties: { x: {} } };

test.for([
  [
    { items: [{ type: 'string' }, point], additionalItems: false },
    ['a', { x: 1 }],
    [[1], ['a', {}, 3], ['a', { X: 1 }]],
  ],
  [{ minimum: 0, exclusiveMinimum: true }, 1, [0]],
  [{ maximum: 5, exclusiveMaximum: false }, 5, [6]],
  [{ prefixItems: [{ minimum: 0, exclusiveMinimum: true }] }, [1], [[0]]],
])('%j means what its unnamed draft meant', ([a, good, bad]) => {
  const schema = { type: 'object', properties: { a } };
  expect([checkSchema(schema), checkArguments(schema, { a: good })]).toEqual([undefined, undefined]);
  for (const value of bad) expect(checkArguments(schema, { a: value })).toEqual(expect.any(String));
});
