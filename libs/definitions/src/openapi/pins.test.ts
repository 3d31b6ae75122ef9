import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { hashOf } from '@belay/contracts';
import { expect, test } from 'vitest';
import { formatProblem, loadFolder } from '../index.ts';
import { MINIMAL, tempFolder, writeFiles } from '../testing/temp-folder.ts';

const SHOP = `
- name: shop
  openapi:
    file: ./shop.openapi.yaml
    baseUrl: \${SHOP_URL}
    auth: { oauth2: { tokenUrl: '\${TOKEN_URL}', clientId: '\${ID}', clientSecret: '\${SECRET}', scope: orders } }
- name: refund
  http: { url: '\${PAY_URL}/refunds', encoding: form }
  select: "{'id': result.id, 'status': result.status}"
`;
const HERE = 'http://127.0.0.1:1';
const environment = { SHOP_URL: HERE, TOKEN_URL: HERE, PAY_URL: HERE, ID: 'id', SECRET: 'open-sesame' };
const ORDERS = { '/orders': { get: { operationId: 'list' }, options: { operationId: 'ask' } } };
const document = (paths, url = HERE) => ({
  'tools/shop.openapi.yaml': JSON.stringify({ openapi: '3.1.0', servers: [{ url }], paths }),
});

async function pinnedFolder(entry = SHOP) {
  const files = { 'tools/shop.yaml': entry, 'agents/a.yaml': 'name: a\ntools: [shop.*]\n' };
  const dir = tempFolder({ ...MINIMAL, ...files, ...document(ORDERS) });
  const load = async (askServers = false) => {
    const loaded = await loadFolder(dir, { environment, askServers });
    const problems = loaded.problems.map(formatProblem).join('\n');
    return { ...loaded, problems, tools: loaded.bundle?.definitions[0].tools };
  };
  const first = await load();
  expect(first.problems).not.toContain('error');
  await first.pin?.();
  return { dir, load, first };
}

test('an operation that a document gains joins a wildcard only at `belay publish`', async () => {
  const { dir, load, first } = await pinnedFolder();
  writeFiles(dir, document({ ...ORDERS, '/cards': { get: { operationId: 'cards' } } }));

  const served = await load();
  expect(served.tools.map(({ name }) => name)).toEqual(['shop.list']);
  expect([hashOf(served.bundle), served.pin]).toEqual([hashOf(first.bundle), undefined]);
  expect(served.notTakenIn).toEqual([
    expect.stringMatching(/shop.openapi.yaml .*: added cards\. Only `belay publish`/),
  ]);

  const published = await load(true);
  expect(published.problems).toContain('added cards');
  await published.pin();
  const after = await load();
  expect([after.tools.map(({ name }) => name), after.notTakenIn]).toEqual([['shop.cards', 'shop.list'], []]);
  expect(readFileSync(join(dir, 'openapi.lock.json'), 'utf8')).not.toMatch(/SECRET|sesame|SHOP_URL/);
});

test("a document cannot move an entry's credentials to another server, but the entry's own edits apply", async () => {
  const entry = (key) => `name: shop\nopenapi: { file: shop.openapi.yaml, headers: { x-key: '\${${key}}' } }`;
  const { dir, load } = await pinnedFolder(entry('ID'));
  writeFiles(dir, { ...document(ORDERS, 'http://127.0.0.1:2'), 'tools/shop.yaml': entry('SECRET') });

  expect((await load()).tools[0].connection).toMatchObject({ url: HERE, headers: { 'x-key': '${SECRET}' } });
  expect((await load(true)).problems).toContain('changed list');
});

test('a damaged lock file is an error, until `belay publish` replaces it', async () => {
  const { dir, load } = await pinnedFolder();
  writeFiles(dir, { 'openapi.lock.json': '<<<<<<<' });

  expect((await load()).bundle).toBeUndefined();
  await (await load(true)).pin();
  expect((await load()).tools).toHaveLength(1);
});
