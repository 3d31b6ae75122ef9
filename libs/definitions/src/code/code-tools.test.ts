import { readdirSync } from 'node:fs';
import { describe, expect, it } from 'vitest';
import { createModuleLoader, loadFolder } from '../index.ts';
import { bundleOf, MINIMAL, problemsOf, tempFolder } from '../testing/temp-folder.ts';

const IMPORT = "import { defineTool, z } from 'belay-harness';\n";
const tool = (name, more = '') =>
  `defineTool({ name: '${name}', description: 'd', input: z.object({}), run: () => 1, ${more} })`;

describe('code tools', () => {
  it('pins the settings and the input side of the schema', async () => {
    const { definitions } = await bundleOf({
      'agents/a.yaml': 'name: a\ntools: [find]',
      'tools/find.ts': `import { defineTool } from 'belay-harness';
import { z } from 'zod';
const limit: number = 10;
export default defineTool({
  name: 'find', description: 'Finds.', effect: 'read', timeout: '2s', pool: undefined,
  input: z.object({ query: z.string().describe('What to find.'), limit: z.number().default(limit) }),
  execute: async ({ query }) => [query],
});`,
    });
    expect(definitions[0].tools).toStrictEqual([
      {
        name: 'find',
        description: 'Finds.',
        scope: 'tools:find',
        effect: 'read',
        input: {
          type: 'object',
          required: ['query'],
          properties: {
            query: { type: 'string', description: 'What to find.' },
            limit: { type: 'number', default: 10 },
          },
        },
        connection: { kind: 'code', file: 'tools/find.ts' },
        timeoutMs: 2000,
        attempts: 3,
        untilTimeout: true,
        pool: 'default',
      },
    ]);
  });

  it("accepts the patterns of zod's own formats", async () => {
    const input =
      'input: z.object({ a: z.email(), b: z.uuid(), c: z.iso.datetime(), d: z.url(), e: z.iso.duration() })';
    expect(await problemsOf({ 'tools/t.ts': `${IMPORT}export default ${tool('t', input)}` })).toEqual([]);
  });

  it('finds default, named and listed exports in every kind of file, each once', async () => {
    const { definitions } = await bundleOf({
      'package.json': '{ "type": "module" }',
      'agents/a.yaml': 'name: a\ntools: [a, b, c, d, e]',
      'tools/all.ts': "export * from './two.js';",
      'tools/helper.ts': 'export const notATool = { name: "x" };',
      'tools/one.mts': `${IMPORT}export const a = ${tool('a')}; export default a;`,
      'tools/two.js': `${IMPORT}export const list = [${tool('b')}, ${tool('c')}];`,
      'tools/three.mjs': `${IMPORT}await null; export default [${tool('d')}];`,
      'tools/four.cjs': `const { defineTool, z } = require('belay-harness'); module.exports = ${tool('e')};`,
    });
    expect(definitions[0].tools.map(({ connection }) => connection.file)).toEqual(
      ['one.mts', 'two.js', 'two.js', 'three.mjs', 'four.cjs'].map((name) => `tools/${name}`),
    );
  });

  it.each([
    ['const x = ;', /^tools\/t.ts:3:11: error: The file cannot be imported: Unexpected token/],
    ['throw new Error("no database");', /^tools\/t.ts:3:1: error: .*no database/],
    ['import "not-installed";', /^tools\/t.ts:3:1: error: .*"not-installed".*install the package/],
    [
      `export default ${tool('t', "\nefect: 'read'")}`,
      /^tools\/t.ts:4:1: error: efect: .*Did you mean "effect"/,
    ],
    [
      `export default ${tool('t', 'input: z.object({ at: z.date() })')}`,
      /^tools\/t.ts:3:.*input: Date cannot/,
    ],
    [`export default ${tool('t', "input: { type: 'object' }")}`, /not a zod 4 schema/],
    [`export default ${tool('t', 'input: z.string()')}`, /must describe an object/],
    [`export default ${tool('t', 'run: undefined, handler() {}')}`, /no function to call/],
  ])('reports %s', async (line, expected) => {
    const files = {
      'agents/a.yaml': 'name: a\ntools: [t]',
      'tools/t.ts': `${IMPORT}interface Erased {}\n${line}`,
    };
    expect(await problemsOf(files)).toEqual([expect.stringMatching(expected)]);
  });

  it('reports a broken helper once, in its own file', async () => {
    const importer = "import '../lib/db.ts';";
    expect(
      await problemsOf({ 'tools/a.ts': importer, 'tools/b.ts': importer, 'lib/db.ts': '\nnull.open();' }),
    ).toEqual([expect.stringMatching(/^lib\/db.ts:2:1: error: The file cannot be imported/)]);
  });

  it('shares evaluated modules with workers, and writes nothing in the folder', async () => {
    const dir = tempFolder({
      ...MINIMAL,
      'node_modules/.keep': '',
      'tools/t.ts': 'export const at = Date.now(); globalThis.evaluations++;',
    });
    const before = readdirSync(dir, { recursive: true });
    globalThis.evaluations = 0;
    await loadFolder(dir, { environment: {} });
    await createModuleLoader(dir)('tools/t.ts');
    expect(globalThis.evaluations).toBe(1);
    expect(readdirSync(dir, { recursive: true })).toEqual(before);
  });
});
