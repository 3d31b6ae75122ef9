// A watched folder on a real ledger: what an edit with errors holds back, and what it lets through.
import { rmSync } from 'node:fs';
import { join } from 'node:path';
import { temporaryStore } from '@belay/store/testing';
import { expect, onTestFinished, test, vi } from 'vitest';
import { MINIMAL, tempFolder, writeFiles } from '../../../../libs/definitions/src/testing/temp-folder.ts';
import { inProcess } from '../../../../test/support/in-process.ts';
import { FolderPublisher } from './publishing.ts';

const PAY = 'name: pay\nhttp: { url: "http://127.0.0.1/pay" }\n';
const FOLDER = {
  ...MINIMAL,
  'agents/a.yaml': 'name: a\ntools: [pay]\npolicies: [limits]\n',
  'agents/b.yaml': 'name: b\n',
  'tools/pay.yaml': PAY,
  'policies/limits.yaml':
    'name: limits\ntools: [{ name: pay, rules: [{ when: "true", then: forbidden }] }]\n',
};

async function watching(files) {
  const { store, folder } = await temporaryStore();
  const { ledger, kit, close } = await inProcess({ store, folder });
  const dir = tempFolder(files);
  const logger = { info() {}, warn: vi.fn(), error() {} };
  const publisher = new FolderPublisher({ definitionsDir: dir, dataDir: folder }, {}, logger);
  await publisher.publish(ledger, await publisher.read());
  const stop = publisher.watch();
  publisher.follow(ledger);
  onTestFinished(() => stop().then(close));
  const refused = () => kit.ledger.ask('read_refused_edit', {});
  const versions = async () =>
    Object.fromEntries((await ledger.definitions.list()).map(({ name, version }) => [name, version]));
  return {
    logger,
    versions,
    budgets: async () =>
      (await kit.ledger.ask('list_budgets', { order: 'key', limit: 9 })).budgets.map(({ name }) => name),
    /** Gives the refusal, once the edit has made or ended one. */
    async edit(changes, removed = []) {
      const wasRefused = (await refused()) !== null;
      writeFiles(dir, changes);
      for (const file of removed) rmSync(join(dir, file));
      await vi.waitUntil(async () => ((await refused()) !== null) !== wasRefused, {
        timeout: 30_000,
        interval: 20,
      });
      return refused();
    },
  };
}

test('a broken agent keeps its version and holds back no other, until it is mended', async () => {
  const { edit, versions } = await watching(FOLDER);
  const refusal = await edit({
    'agents/a.yaml': 'name: a\n\ntools: [pya]\n',
    'agents/b.yaml': 'name: b\ninstructions: Better.\n',
  });
  expect(refusal).toEqual({
    problems: [{ file: 'agents/a.yaml', line: 3, column: 9, message: expect.stringContaining('"pya"') }],
    definitions: [{ name: 'a', version: 1 }],
  });
  expect(await versions()).toEqual({ a: 1, b: 2 });

  expect(await edit({ 'agents/a.yaml': 'name: a\ntools: [pay]\n' })).toBeNull();
  expect(await versions()).toEqual({ a: 2, b: 2 });
});

test('nothing is retired or removed until the folder is sound again', async () => {
  const { edit, versions, budgets, logger } = await watching(FOLDER);
  await edit({ 'agents/a.yaml': 'name: [a', 'belay.yaml': 'models: { default: { model: gpt-4o } }\n' }, [
    'agents/b.yaml',
  ]);
  expect([await versions(), await budgets()]).toEqual([{ a: 1, b: 1 }, ['coupons']]);
  expect(logger.warn).not.toHaveBeenCalled();

  await edit({ 'agents/a.yaml': FOLDER['agents/a.yaml'] });
  expect([await versions(), await budgets()]).toEqual([{ a: 1 }, []]);
});

test("a child's edit that breaks its parent is held back, and so are its other parents", async () => {
  const { edit, versions } = await watching({
    ...FOLDER,
    'agents/child.yaml': 'name: child\n',
    'agents/careless.yaml': 'name: careless\ntools: [ask]\n',
    'agents/careful.yaml': 'name: careful\ntools: [{ name: ask, bind: { input: input } }]\n',
    'tools/ask.yaml': 'name: ask\nagent: child\n',
  });
  const { problems, definitions } = await edit({
    'agents/child.yaml': 'name: child\ndescription: Remembers.\nmemory: { key: input.member }\n',
    'agents/b.yaml': 'name: b\ninstructions: Better.\n',
  });
  expect(problems.map(({ file }) => file)).toEqual(['agents/careless.yaml']);
  expect(definitions.map(({ name }) => name)).toEqual(['careful', 'careless', 'child']);
  expect(await versions()).toEqual({ a: 1, b: 2, careful: 1, careless: 1, child: 1 });
});
