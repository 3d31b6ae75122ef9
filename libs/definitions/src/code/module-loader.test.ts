import { realpathSync } from 'node:fs';
import { join } from 'node:path';
import { pathToFileURL } from 'node:url';
import { describe, expect, it, onTestFinished, vi } from 'vitest';
import { createModuleLoader, FOLDER_LIMITS } from '../index.ts';
import { tempFolder, writeFiles } from '../testing/temp-folder.ts';

function loaderOf(files) {
  const dir = tempFolder(files);
  return { dir, load: createModuleLoader(dir) };
}

describe('createModuleLoader', () => {
  it('refuses a path outside the folder, and names a missing file', async () => {
    const dir = tempFolder({ 'outside.ts': '', 'inner/a.ts': '' });
    const load = createModuleLoader(join(dir, 'inner'));
    await expect(load('../outside.ts')).rejects.toThrow('outside the definitions folder');
    await expect(load(join(dir, 'outside.ts'))).rejects.toThrow('outside the definitions folder');
    await expect(load('gone.ts')).rejects.toThrow('gone.ts cannot be found');
  });

  it.each(['ts', 'mts', 'js', 'mjs'])(
    're-evaluates only what an edit of a .%s file touches',
    async (extension) => {
      const [main, word, state] = ['main', 'word', 'state'].map((name) => `${name}.${extension}`);
      const source = `export { word } from './${word}'; export { state } from './${state}';`;
      const { dir, load } = loaderOf({
        'package.json': '{ "type": "module" }',
        [main]: source,
        [word]: 'export const word = "old";',
        [state]: 'export const state = {};',
      });
      const first = await load(main);
      writeFiles(dir, { [main]: source });
      expect(await load(main)).toBe(first);

      writeFiles(dir, { [word]: 'export const word = "new";' });
      await load(word);
      const second = await load(main);
      expect([first.word, second.word]).toEqual(['old', 'new']);
      expect(second.state).toBe(first.state);
    },
  );

  it('notices an edit of a file that had long been still', async () => {
    vi.useFakeTimers({ toFake: ['Date'], now: Date.now() + 60_000 });
    onTestFinished(() => vi.useRealTimers());
    const { dir, load } = loaderOf({ 'a.ts': 'export const n = 1;' });
    expect(await load('a.ts')).toBe(await load('a.ts'));
    writeFiles(dir, { 'a.ts': 'export const n = 22;' });
    expect((await load('a.ts')).n).toBe(22);
  });

  it('evaluates a shared helper once, and in full, for callers that race', async () => {
    const importer = "import { handle } from './db.ts'; export const seen = handle;";
    const { load } = loaderOf({
      'a.ts': importer,
      'b.ts': importer,
      'db.ts': 'await new Promise((done) => setTimeout(done, 20)); export const handle = {};',
    });
    const [a, b, again] = await Promise.all([load('a.ts'), load('b.ts'), load('a.ts')]);
    expect(a.seen).toEqual({});
    expect(b.seen).toBe(a.seen);
    expect(again).toBe(a);
  });

  it('loads a cycle from both ends at once', async () => {
    const { load } = loaderOf({
      'a.ts': "import { b } from './b.ts'; export const a = 'a'; export const other = () => b;",
      'b.ts': "import { a } from './a.ts'; export const b = 'b'; export const other = () => a;",
    });
    const modules = await Promise.all([load('a.ts'), load('b.ts')]);
    expect(modules.map(({ other }) => other())).toEqual(['b', 'a']);
  });

  it('recovers once a failure is mended', async () => {
    const { dir, load } = loaderOf({ 'a.ts': "export { n } from './b.ts';" });
    await expect(load('a.ts')).rejects.toThrow('Cannot find module "./b.ts"');
    writeFiles(dir, { 'b.ts': 'export const n = 1;' });
    expect((await load('a.ts')).n).toBe(1);
  });

  it('gives up on a module that never finishes loading', async () => {
    const { load } = loaderOf({ 'ready.ts': '', 'stuck.ts': 'await new Promise(() => {});' });
    await load('ready.ts');
    vi.useFakeTimers({ toFake: ['setTimeout'] });
    onTestFinished(() => vi.useRealTimers());
    const outcome = load('stuck.ts').catch((error) => error.message);
    await vi.advanceTimersByTimeAsync(FOLDER_LIMITS.importMs);
    expect(await outcome).toBe('stuck.ts did not finish loading within 30s.');
  });

  it('supports what ordinary modules use', async () => {
    const { dir, load } = loaderOf({
      'node_modules/old/index.js': 'module.exports = () => "commonjs";',
      'node_modules/new/package.json': '{ "type": "module", "exports": { "import": "./main.js" } }',
      'node_modules/new/main.js': 'export default "esm";',
      'data.json': '{ "n": 1 }',
      'typed.ts': Buffer.from('\uFEFFexport enum Size { Big = "big" }', 'utf16le'),
      'legacy.cjs': 'module.exports = require("./data.json").n + 1;',
      'a.ts': `#!/usr/bin/env node
import { basename } from 'path';
import { createRequire } from 'node:module';
import { ToolError } from 'belay-harness';
import old from 'old';
import fresh from 'new';
import data from './data.json' with { type: 'json' };
import legacy from './legacy.cjs';
const require = createRequire(import.meta.url);
const __dirname = import.meta.dirname;
const { Size } = await import('./typed.js');
export const values = [basename('/x/y'), old(), require('old')(), fresh, data.n, legacy, Size.Big];
export const place = [import.meta.url, __dirname];
export const error = new ToolError('busy', { transient: true });`,
    });
    const { values, place, error } = await load('a.ts');
    expect(values).toEqual(['y', 'commonjs', 'commonjs', 'esm', 1, 2, 'big']);
    expect(place).toEqual([pathToFileURL(realpathSync(join(dir, 'a.ts'))).href, realpathSync(dir)]);
    expect([error[Symbol.for('belay.ToolError')], error.transient]).toEqual([true, true]);
  });
});
