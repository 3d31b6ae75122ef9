import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, it } from 'vitest';
import { describeWithSharedData } from '../../../test/support/shared-data.ts';
import { checkSchema, validateAgainst } from './index.ts';

describe('checkSchema', () => {
  it.each([
    [{ properties: { a: { type: 'text' } } }, /properties\.a\.type .*must be one of \["array",/],
    [{ required: 'a' }, /^required must be array, not string$/],
    [{ properties: { a: { $ref: '#/$defs/b' } } }, /"#\/\$defs\/b" points at nothing/],
    [{ $ref: 'https://schemas.invalid/a.json' }, /points at nothing/],
    [{ pattern: '(a' }, /pattern is not valid.*\(a/],
    [{ patternProperties: { '[': {} } }, /pattern is not valid/],
    [{ $ref: '#' }, /refers to itself/],
    [
      { $schema: 'https://json-schema.org/draft/2020-12/schema', items: [{}] },
      /items must be object or boolean/,
    ],
  ])('refuses %j', (schema, expected) => {
    expect(checkSchema(schema)).toMatch(expected);
    expect(validateAgainst(schema, {})).toContain('the schema is not usable');
  });
});

describe('validateAgainst', () => {
  const DRAFT_04 = 'http://json-schema.org/draft-04/schema#';
  const DRAFT_07 = 'https://json-schema.org/draft-07/schema';

  it.each([
    [{ prefixItems: [{ type: 'string' }] }, ['a'], [1]],
    [{ $schema: DRAFT_07, items: [{ type: 'string' }] }, ['a'], [1]],
    [
      { $schema: 'https://json-schema.org/draft/2019-09/schema', items: [{}], unevaluatedItems: false },
      [1],
      [1, 2],
    ],
    [{ $schema: DRAFT_04, id: 'a', items: { minimum: 1, exclusiveMinimum: true } }, [2], [1]],
    [{ $schema: 'https://schemas.invalid/own', type: 'string' }, 'a', 1],
    [{ type: 'string', format: 'email', 'x-note': 1, id: 'a', $async: true }, 'no address', 1],
    [
      { properties: { a: { type: 'string', nullable: true }, id: { nullable: true } } },
      { a: null },
      { a: 1 },
    ],
    [{ properties: { id: { type: 'string' } } }, { id: 'a' }, { id: 1 }],
    [{ type: 'number' }, 1, '1'],
    [{ required: ['constructor'] }, { constructor: 1 }, {}],
    [{ properties: { toString: { type: 'string' } } }, {}, { toString: 1 }],
    [{ multipleOf: 0.01 }, 19.99, 19.999],
    [
      { uniqueItems: true },
      [1, '1', { valueOf: 1 }, { valueOf: 2 }],
      [
        { a: 1, b: 2 },
        { b: 2, a: 1 },
      ],
    ],
    [{ pattern: '^(a+)+$' }, 'aa', `${'a'.repeat(5000)}!`],
    [{ pattern: '^(?!x)\\_(.)\\1$' }, '_aa', '_ab'],
    [{ pattern: '^\\S[\\s.][^\\S]$' }, '😀\u00a0\u3000', '\u00a0  '],
    [{ pattern: '^.\\.$' }, '😀.', '\r.'],
    [{ prefixItems: [{ pattern: '^a' }, { pattern: '^b' }] }, ['a', 'b'], ['a', 'a']],
    [{ type: 'object', properties: { next: { $ref: '#' } } }, { next: { next: {} } }, { next: { next: 1 } }],
    [{ $ref: 'https://json-schema.org/draft/2020-12/schema' }, { type: 'string' }, { type: 1 }],
  ])('follows %j', (schema, good, bad) => {
    expect(checkSchema(schema)).toBeUndefined();
    expect(validateAgainst(schema, good)).toBeUndefined();
    expect(validateAgainst(schema, bad)).toMatch(/must|required|fits none/);
  });

  it('names each field and what it may hold', () => {
    const schema = {
      required: ['id'],
      additionalProperties: false,
      properties: {
        lines: { items: { properties: { unit: { enum: ['kg', 'lb'] }, 'a/b': { maximum: 3 } } } },
        note: { anyOf: [{ type: 'string' }, { type: 'null' }] },
      },
    };
    expect(
      validateAgainst(schema, { extra: 1, lines: [{ unit: 'g', 'a/b': 4 }], note: 1 })?.split('; '),
    ).toEqual([
      'id is required',
      'extra is not allowed',
      'lines[0].unit must be one of ["kg","lb"]',
      'lines[0]["a/b"] must be <= 3',
      'note fits none of its allowed forms (note must be string, not number',
      'note must be null, not number)',
    ]);
  });

  it('bounds its answer', () => {
    const schema = { items: { enum: Array.from({ length: 2000 }, (_, index) => `value-${index}`) } };
    const problem = validateAgainst(schema, Array.from({ length: 1000 }).fill('other'));
    expect(problem?.length).toBeLessThan(6100);
    expect(problem).toMatch(/and more$/);
  });

  it('changes neither the value nor the schema', () => {
    const schema = { id: 'kept', properties: { a: { default: 1 } } };
    const value = {};
    expect(validateAgainst(schema, value)).toBeUndefined();
    expect([value, schema.id]).toEqual([{}, 'kept']);
  });

  it('keeps schemas with the same $id apart', () => {
    const $id = 'https://schemas.invalid/same';
    expect(validateAgainst({ $id, type: 'string' }, 'a')).toBeUndefined();
    expect(validateAgainst({ $id, type: 'number' }, 'a')).toBe('the value must be number, not string');
    expect(checkSchema({ $ref: $id })).toContain('points at nothing');
  });
});

describeWithSharedData('recorded tool schemas', 'tool-schemas', (folder) => {
  const tools = readdirSync(folder)
    .filter((file) => file.endsWith('.jsonl'))
    .flatMap((file) => readFileSync(join(folder, file), 'utf8').trim().split('\n'))
    .map((line) => JSON.parse(line));

  it('loads all 648', () => {
    expect(tools).toHaveLength(648);
    expect(tools.flatMap(({ parameters }) => checkSchema(parameters) ?? [])).toEqual([]);
  });

  it('gives all 312 example calls their recorded verdicts', () => {
    const calls = tools.flatMap(({ id, parameters, calls: examples = [] }) =>
      examples.map(({ args, valid }) => ({ id, valid, problem: validateAgainst(parameters, args) })),
    );
    expect(calls).toHaveLength(312);
    expect(calls.filter(({ valid, problem }) => valid !== (problem === undefined))).toEqual([]);
  });
});
