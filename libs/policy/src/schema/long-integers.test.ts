import { assemblePrompt } from '@belay/core';
import { runOf, start } from '@belay/core/testing';
import { expect, it } from 'vitest';
import { checkSchema, screenCall, validateAgainst } from '../index.ts';

const [BELOW, ID, ABOVE] = ['1790000000000000122', '1790000000000000123', '1790000000000000124'];
const integer = (rest = {}) => ({ type: 'integer', ...rest });

it.each([
  [integer(), ID, '12'],
  [{ type: ['number', 'null'] }, `-${ID}`, `0${ID}`],
  [integer({ maximum: 100 }), `-${ID}`, ID],
  [integer({ maximum: ID }), ID, ABOVE],
  [integer({ minimum: ID }), ID, BELOW],
  [integer({ minimum: ID }), ABOVE, 5],
  [integer({ exclusiveMinimum: BELOW, exclusiveMaximum: ABOVE }), ID, ABOVE],
  [integer({ multipleOf: 2 }), ABOVE, ID],
  [integer({ enum: [1, ID] }), ID, ABOVE],
  [integer({ const: ID }), ID, BELOW],
  [{ items: integer(), uniqueItems: true }, [ID, ABOVE], [ID, ID]],
  [{ allOf: [{ $ref: '#/$defs/id' }, { maximum: ID }], $defs: { id: integer() } }, ID, ABOVE],
  [{ anyOf: [integer({ maximum: ID }), { type: 'null' }] }, ID, ABOVE],
  [{ oneOf: [integer(), { type: 'string' }] }, ID, null],
  [{ properties: { 'a/b': integer(), c: { type: 'string' } } }, { 'a/b': ID, c: ID }, { 'a/b': ID, c: 1 }],
])('%j takes %j, but not %j', (schema, good, bad) => {
  expect(checkSchema(schema)).toBeUndefined();
  expect(validateAgainst(schema, good)).toBeUndefined();
  expect(validateAgainst(schema, bad)).toMatch(/must|fits none/);
});

it('names the exact bound', () => {
  const schema = { properties: { id: integer({ maximum: ID }) } };
  expect(validateAgainst(schema, { id: ABOVE })).toBe(`id must be <= ${ID}`);
});

it('offers a bound to the model as a number, as JSON Schema demands', () => {
  const input = { type: 'object', properties: { id: integer({ maximum: '9223372036854775807' }) } };
  const { state } = runOf({ tools: { pay: { input } } }).given(start());
  expect(assemblePrompt(state, []).tools.find(({ name }) => name === 'pay').input.properties.id.maximum).toBe(
    2 ** 63,
  );
});

it("screens a model's call against the exact bound", () => {
  const input = { type: 'object', properties: { id: integer({ maximum: ID }) } };
  const { state } = runOf({ tools: { pay: { input } } }).given(start());
  expect(screenCall(state, { tool: 'pay', args: { id: ID } }).invalid).toBeUndefined();
  expect(screenCall(state, { tool: 'pay', args: { id: ABOVE } }).invalid).toContain(`<= ${ID}`);
});
