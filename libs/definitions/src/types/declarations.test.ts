import { spawnSync } from 'node:child_process';
import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join, resolve } from 'node:path';
import { expect, it, onTestFinished } from 'vitest';
import { validateAgainst } from '@belay/policy';
import { declarationsOf } from './declarations.ts';

const COMPILER = resolve(import.meta.dirname, '../../../../node_modules/typescript/bin/tsc');
const text = { type: 'string' };
const object = (properties, rest = {}) => ({ type: 'object', properties, ...rest });

/** A schema, values that fit it, and values that do not. */
const CASES = [
  [
    object({ a: text, b: { type: 'integer' } }, { required: ['a'] }),
    [{ a: '' }, { a: '', b: 1 }],
    [{}, { a: 1 }],
  ],
  [object({}, { required: ['constructor'] }), [{ constructor: [1] }], []],
  [object({ 'a-b"\n\u2028': text }), [{ 'a-b"\n\u2028': '' }], [{ 'a-b"\n\u2028': 1 }]],
  [object({ a: { ...text, description: '*/ a: 1; /*\n' } }), [{ a: '' }], [{ a: 1 }]],
  [object({ a: text }, { additionalProperties: true }), [{ a: '', b: 1 }], [{ a: 1 }]],
  [{ type: 'object', additionalProperties: { type: 'boolean' } }, [{ x: true }], [{ x: 1 }]],
  [{ type: ['string', 'null'] }, ['', null], [1]],
  [{ ...text, nullable: true }, [null], [1]],
  [{ enum: ['a', -1, null, { b: [1] }] }, ['a', -1, null, { b: [1] }], ['b', { b: [2] }]],
  [{ const: null }, [null], [0]],
  [{ type: 'integer', format: 'int64' }, [1, '9007199254740993'], ['one']],
  [{ type: 'array', items: { type: ['string', 'number'] } }, [[], ['a', 1]], ['a', [true]]],
  [
    { type: 'array', prefixItems: [text, { type: 'number' }], items: false, minItems: 1 },
    [['a'], ['a', 1]],
    [[], [1], ['a', 1, 1]],
  ],
  [{ type: 'array', items: [text], additionalItems: { type: 'number' } }, [['a', 1, 2]], [['a', 'b']]],
  [
    { allOf: [object({ a: text }, { required: ['a'] }), object({ b: text })] },
    [{ a: '', b: '' }],
    [{ b: '' }],
  ],
  [{ oneOf: [object({ kind: { const: 'a' }, a: text }), text] }, [{ kind: 'a' }, ''], [{ kind: 'b' }]],
  [
    object({ a: text, b: text }, { anyOf: [{ required: ['a'] }, { required: ['b'] }] }),
    [{ b: '' }],
    [{ a: 1 }],
  ],
  [
    object({ kids: { type: 'array', items: { $ref: '#' } } }),
    [{ kids: [{ kids: [] }] }],
    [{ kids: [{ kids: 1 }] }],
  ],
  [
    object(
      { a: { $ref: '#/$defs/a%20b' }, b: { $ref: '#/$defs/a-b' } },
      { $defs: { 'a b': text, 'a-b': { type: 'null' } } },
    ),
    [{ a: '', b: null }],
    [{ a: null }, { b: '' }],
  ],
];

it('gives types that take and refuse what the validator does', () => {
  const dir = mkdtempSync(join(tmpdir(), 'belay-types-'));
  onTestFinished(() => rmSync(dir, { recursive: true }));
  const lines = CASES.flatMap(([schema, fitting, unfit], n) =>
    [...fitting, ...unfit].map((value, index) => {
      const fits = index < fitting.length;
      expect(validateAgainst(schema, value) === undefined, JSON.stringify([schema, value])).toBe(fits);
      return `${fits ? '' : '// @ts-expect-error\n'}take<Agents['${n}-agent']['output']>(${JSON.stringify(value)});`;
    }),
  );
  const files = {
    'agents.d.ts': declarationsOf(CASES.map(([output], n) => ({ name: `${n}-agent`, output }))),
    'belay.d.ts': `export interface Agents {}\nexport type Json = null | boolean | number | string | Json[] | { [key: string]: Json };`,
    'main.ts': [
      "import type { Agents } from 'belay-harness';",
      'declare function take<T>(value: T): void;',
      ...lines,
    ].join('\n'),
    'tsconfig.json': JSON.stringify({
      compilerOptions: {
        strict: true,
        noEmit: true,
        lib: ['es5'],
        paths: { 'belay-harness': ['./belay.d.ts'] },
      },
    }),
  };
  for (const [name, content] of Object.entries(files)) writeFileSync(join(dir, name), content);
  expect(spawnSync(process.execPath, [COMPILER], { cwd: dir, encoding: 'utf8' })).toMatchObject({
    status: 0,
    stdout: '',
  });
});
