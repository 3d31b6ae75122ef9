import { hashOf } from '@belay/contracts';
import { describe, expect, it, onTestFinished, vi } from 'vitest';
import { watchFolder } from './index.ts';
import { bundleOf, MINIMAL, problemsOf, tempFolder, writeFiles } from './testing/temp-folder.ts';

const DOCUMENT = `openapi: 3.1.0
info: { title: Shop, version: 1 }
paths:
  /orders:
    get: { operationId: list }
    post: { operationId: search }
    delete: { operationId: clear }
`;
const HERE = 'http://127.0.0.1:1';
const ENVIRONMENT = { BELAY_NATS_URL: 'nats://127.0.0.1:1', SECRET: 'x', OWN: 'belay.intents.a' };
const openapi = { file: './shop.yaml', baseUrl: HERE };
const auth = { oauth2: { tokenUrl: HERE, clientId: 'id', clientSecret: '${SECRET}' } };

const folder = (tool, granted = [], document = { 'shop.yaml': DOCUMENT }) => ({
  ...document,
  'tools/entry.json': JSON.stringify({ name: 'shop', ...tool }),
  'agents/a.yaml': JSON.stringify({ name: 'a', tools: granted }),
});
const definitionOf = async (...given) => (await bundleOf(folder(...given), ENVIRONMENT)).definitions[0];

describe('an OpenAPI entry', () => {
  it('gives each operation its settings, and wildcards work as for an MCP server', async () => {
    const entry = {
      openapi: { ...openapi, auth },
      effects: { search: 'read' },
      select: { list: 'result.ids' },
    };
    const { tools, grants } = await definitionOf({ ...entry, maxTokens: 50 }, [
      'shop.*',
      { name: 'shop.clear', authority: 'forbidden' },
    ]);

    expect(tools).toMatchObject([
      { name: 'shop.clear', effect: 'write', maxTokens: 50, connection: { method: 'DELETE', auth } },
      { name: 'shop.list', effect: 'read', select: 'result.ids' },
      { name: 'shop.search', effect: 'read' },
    ]);
    expect(grants.map(({ authority }) => authority)).toEqual(['auto', 'auto', 'forbidden']);
  });

  it('pins only the operations that an agent has, from a file here or beside the entry', async () => {
    const hashWith = async (files) => hashOf(await definitionOf({ openapi }, ['shop.list'], files));
    const first = await hashWith({ 'shop.yaml': DOCUMENT });

    expect(await hashWith({ 'tools/shop.yaml': DOCUMENT.replace('clear', 'wipe') })).toBe(first);
    expect(await hashWith({ 'shop.yaml': DOCUMENT.replace('list }', 'list, summary: New }') })).not.toBe(
      first,
    );
  });

  it('has its document watched', () => {
    vi.useFakeTimers();
    onTestFinished(() => void vi.useRealTimers());
    const dir = tempFolder({ ...MINIMAL, ...folder({ openapi }) });
    const onChange = vi.fn();
    watchFolder(dir, onChange);
    writeFiles(dir, { 'shop.yaml': `${DOCUMENT}# edited\n` });
    vi.advanceTimersByTime(2000);
    expect(onChange).toHaveBeenCalledOnce();
  });

  it.each([
    ['swagger: "2.0"\npaths: {}', 'is a Swagger 2.0 document'],
    ['openapi: 4.0.0', 'is not an OpenAPI 3.0 or 3.1 document'],
    ['', 'is not an OpenAPI'],
    ['openapi: 3.0', 'has no operation'],
    ['openapi: 3.1.0\npaths:\n\t/a: {}', 'shop.yaml:3:1'],
  ])('reports the document %j once', async (text, words) => {
    const problems = await problemsOf(folder({ openapi }, ['shop.list'], { 'shop.yaml': text }));
    expect(problems).toEqual([expect.stringContaining(words)]);
  });
});

it('the other new fields are pinned as written, and are absent where unused', async () => {
  const http = { url: HERE, encoding: 'form', auth };
  const [form] = (await definitionOf({ http, select: '{{ result.id }}' }, ['shop'])).tools;
  const [nats] = (await definitionOf({ nats: { subject: 'orders.refund' } }, ['shop'])).tools;

  expect(form).toMatchObject({ connection: http, select: 'result.id' });
  expect(nats.connection).toEqual({ kind: 'nats', subject: 'orders.refund', format: 'json', headers: {} });
  expect(Object.keys(nats).filter((key) => ['select', 'maxTokens'].includes(key))).toEqual([]);
});

it.each([
  [{ openapi: { file: 'gone.yaml' } }, 'There is no file gone.yaml'],
  [{ openapi: { file: '../shop.yaml' } }, 'outside the definitions folder', { 'other.yaml': '' }],
  [{ openapi: { file: `${HERE}/shop.yaml` } }, 'fetches no document'],
  [{ openapi: { file: 'shop.yaml' } }, 'needs a baseUrl'],
  [{ openapi: { ...openapi, baseUrl: `${HERE}/{id}` } }, 'takes no arguments'],
  [{ openapi, effects: { serch: 'read' } }, 'no operation named "serch". Did you mean "search"'],
  [{ openapi, select: { list: 'reslt' } }, 'reslt'],
  [{ openapi, effect: 'write' }, 'method gives its effect'],
  [{ http: { url: HERE }, select: { id: 'result.id' } }, 'Put double quotes around it'],
  [{ http: { url: HERE }, select: 'input.id' }, 'input'],
  [{ http: { url: HERE, method: 'GET', encoding: 'form' } }, 'has no body'],
  [{ http: { url: HERE, headers: { a: '{{ reslt }}' } } }, 'reslt'],
  [{ http: { url: HERE, headers: { Host: '{{ args.a }}' } } }, 'cannot fill this header'],
  [{ http: { url: HERE, auth, headers: { Authorization: '${SECRET}' } } }, 'goes in this header'],
  [{ http: { url: HERE, auth: { oauth2: { ...auth.oauth2, clientSecret: 'x' } } } }, 'stored in the log'],
  [{ mcp: { url: HERE, headers: { a: '{{ args.a }}' } } }, 'cannot hold {{ CEL }}'],
  [{ mcp: { command: 'x', auth } }, 'This goes with url'],
  [{ nats: { subject: 'belay.ledger.any.record_verdicts' } }, 'belong to Belay'],
  [{ nats: { subject: '${OWN}' } }, 'belong to Belay'],
  [{ nats: { subject: 'orders.*' } }, 'no wildcard'],
  [{ nats: { subject: 'orders.{id}' } }, 'takes no arguments'],
  [{ nats: { subject: 'a', url: 'nats://ann:word@127.0.0.1:1' } }, 'stored in the log'],
])('%j is reported', async (tool, words, document?) => {
  expect(await problemsOf(folder(tool, [], document), ENVIRONMENT)).toEqual([expect.stringContaining(words)]);
});
