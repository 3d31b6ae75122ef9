import { initialRun } from '@belay/core';
import { pin } from '@belay/core/testing';
import { expect, test } from 'vitest';
import { mendCall } from './mend.ts';

const object = (properties, required = []) => ({ type: 'object', properties, required });
const [text, list] = [{ type: 'string' }, { type: 'array' }];
const ORDER = {
  ...object(
    {
      id: text,
      tags: { type: 'array', items: text },
      lines: { type: 'array', items: { $ref: '#/$defs/line' } },
      'a/b': object({ n: { type: 'integer' } }),
      labels: { type: 'object', additionalProperties: text },
      size: { enum: ['S', 'M'] },
      note: { type: ['string', 'null'] },
      either: { anyOf: [text, list] },
      maybe: { anyOf: [list, { type: 'null' }] },
    },
    ['id'],
  ),
  $defs: { line: object({ sku: text, gift: { type: 'boolean' } }, ['sku']) },
};

function mended(args, input = ORDER, grant = {}) {
  return mendCall(initialRun('r', pin({ tools: { pay: { input, grant } } })), { tool: 'pay', args });
}

test.each([
  ['a list as text', { tags: '["a","b"]' }, { tags: ['a', 'b'] }],
  ['an object as text', { 'a/b': '{"n":9007199254740993}' }, { 'a/b': { n: '9007199254740993' } }],
  ['a list that may be null, as text', { maybe: '[1]' }, { maybe: [1] }],
  ['null for optional fields', { tags: null, size: null, note: null }, { note: null }],
  ['a null inside a list as text', { lines: '[{"sku":"a","gift":null}]' }, { lines: [{ sku: 'a' }] }],
  [
    'only what is wrong',
    { note: '[1]', either: '[1]', tags: '[]' },
    { note: '[1]', either: '[1]', tags: [] },
  ],
])('mends %s, and keeps the original', (_what, given, wanted) => {
  const originalArgs = { id: '1', ...given };
  expect(mended(structuredClone(originalArgs))).toEqual({
    tool: 'pay',
    args: { id: '1', ...wanted },
    originalArgs,
  });
});

test.each([
  ['arguments that fit', { id: '["1"]', note: null }],
  ['null for a required field', { id: null }],
  ['null in a list', { id: '1', tags: ['a', null] }],
  ['null in a map, which may ask for the entry to be removed', { id: '1', labels: { old: null } }],
  ['text that is no JSON', { id: '1', tags: 'a, b' }],
  ['text that holds the wrong list', { id: '1', tags: '[1]' }],
  ['a number as text', { id: '1', 'a/b': { n: '5' } }],
  ['a number too large to hold', { id: '1', maybe: '[1e999]' }],
  ['a list that nests too deep', { id: '1', maybe: '['.repeat(100) + ']'.repeat(100) }],
  ['a call with another mistake too', { id: '1', tags: '[]', Note: 'x' }],
])('leaves %s', (_what, args) => {
  expect(mended(args)).toEqual({ tool: 'pay', args });
});

test('leaves arguments that have two readings', () => {
  const input = { anyOf: [object({ a: list, b: {} }), object({ a: {}, b: list })] };
  expect(mended({ a: '[]', b: '[]' }, input).originalArgs).toBeUndefined();
});

test('keeps a null that means something in the branch that fits', () => {
  const branch = (kind, owner) => object({ kind: { const: kind }, owner, tags: list }, ['kind']);
  const input = { oneOf: [branch('add', text), branch('set', { type: ['string', 'null'] })] };
  expect(mended({ kind: 'set', owner: null, tags: '[]' }, input).args).toEqual({
    kind: 'set',
    owner: null,
    tags: [],
  });
});

test('pays no heed to what was given for a bound argument', () => {
  expect(mended({ id: 7, tags: '[]' }, ORDER, { bind: { id: 'input.id' } }).args).toEqual({
    id: 7,
    tags: [],
  });
});
