import { describe, expect, it } from 'vitest';
import { json, startToolServer } from '../../../../test/support/tool-server.ts';
import { loadApi } from '../testing/api.ts';

const TEXT = { type: 'string' };
const LIST = { type: 'array', items: TEXT };
const object = (properties, more = {}) => ({ type: 'object', properties, ...more });
const param = (place, name, schema = TEXT, more = {}) => ({ name, in: place, schema, ...more });
const body = (schema, type = 'application/json', more = {}) => ({ content: { [type]: { schema, ...more } } });
const ref = (name) => ({ $ref: `#/components/schemas/${name}` });

/** One operation named `op`, beside one that is always fine. */
function api(operation, { method = 'post', path = '/things', schemas = {}, entry = {}, ...more } = {}) {
  const paths = { '/fine': { get: {} }, [path]: { [method]: { operationId: 'op', ...operation } } };
  const document = { openapi: '3.0.3', paths, components: { schemas }, ...more };
  return loadApi({ 'shop.json': JSON.stringify(document) }, entry);
}

describe('a parameter', () => {
  it('goes where the document says, and stays a value there', async () => {
    const parameters = [
      param('path', 'id'),
      param('query', 'id'),
      param('header', 'X-Who'),
      param('cookie', 'c'),
    ];
    const { call } = await api(
      { parameters, requestBody: body(object({ n: {} })) },
      { path: '/things/{id}' },
    );
    const args = { id: 'a/b?c#d', query_id: 'x&admin=1', 'X-Who': '${SHOP_KEY}', c: 'a; admin=1', n: 1 };
    const request = await call('op', args);

    expect([request.path, request.query, request.body]).toEqual([
      '/base/things/a%2Fb%3Fc%23d',
      { id: 'x&admin=1' },
      { n: 1 },
    ]);
    expect(request.headers).toMatchObject({ 'x-who': '${SHOP_KEY}', cookie: 'c=a%3B%20admin%3D1' });
    expect(await call('op', { id: '..' })).toContain('must not put');
    expect(await call('op', { id: 'a', 'X-Who': 'a\r\nb: c' })).toContain('line breaks');
  });

  it.each([
    [{}, ['a', 'b'], { q: ['a', 'b'] }],
    [{ explode: false }, ['a', 'b'], { q: 'a,b' }],
    [{ style: 'pipeDelimited' }, ['a', 'b'], { q: 'a|b' }],
    [{ style: 'deepObject' }, { a: { b: 1 } }, { 'q[a][b]': '1' }],
    [{}, { a: 1 }, { a: '1' }],
    [{ content: { 'application/json': {} } }, ['a'], { q: '["a"]' }],
    [{ explode: false }, ['a,b'], 'none may hold that'],
    [{}, { Account: 'theirs' }, 'would replace the argument account'],
  ])('in the query with %j writes %j as %j', async (style, q, expected) => {
    const parameters = [param('query', 'q', {}, style), param('query', 'account')];
    const request = await (await api({ parameters }, { method: 'get' })).call('op', { q });
    if (typeof expected === 'string') expect(request).toContain(expected);
    else expect(request.query).toEqual(expected);
  });

  it('gets a name that providers take, its default, and commas for a list in the path', async () => {
    const parameters = [
      param('path', 'the ids', LIST),
      param('query', 'page[size]', { type: 'integer', default: 5 }),
    ];
    const { call, tools } = await api({ parameters }, { method: 'get', path: '/things/{the ids}' });

    expect(Object.keys(tools.op.input.properties)).toEqual(['the_ids', 'page_size']);
    expect(await call('op', { the_ids: ['a', 'b'] })).toMatchObject({
      path: '/base/things/a,b',
      query: { 'page[size]': '5' },
    });
  });

  it('is not offered where the entry or Belay sets it', async () => {
    const headers = ['X-Key', 'Authorization', 'Idempotency-Key', 'Host'].map((name) =>
      param('header', name),
    );
    const entry = { baseUrl: '${SHOP_URL}?tenant=1', headers: { 'x-key': '${SHOP_KEY}' } };
    const { call, tools } = await api({ parameters: [...headers, param('query', 'tenant')] }, { entry });

    expect(tools.op.input.properties).toEqual({});
    expect(await call('op', { Authorization: 'mine' })).toContain('Authorization');
    expect(await call('op')).toMatchObject({
      path: '/base/things',
      query: { tenant: '1' },
      headers: { 'x-key': 'open-sesame' },
      body: undefined,
    });
  });
});

describe('a body', () => {
  it('gives its properties as arguments, less those that only a response has', async () => {
    const schemas = {
      Id: { type: 'integer', readOnly: true },
      Base: object(
        { id: ref('Id'), note: { type: 'string', nullable: true, default: 'x' } },
        { required: ['id'] },
      ),
    };
    const amount = { type: 'number', minimum: 0, exclusiveMinimum: true, example: 5 };
    const schema = { allOf: [ref('Base'), object({ amount }, { required: ['amount'] })] };
    const { tools, call } = await api(
      { requestBody: body(schema, 'application/merge-patch+json') },
      { schemas },
    );

    expect(tools.op.input).toEqual({
      type: 'object',
      properties: {
        note: { type: ['string', 'null'], description: 'Default: x' },
        amount: { type: 'number', minimum: 0, exclusiveMinimum: 0 },
      },
      required: ['amount'],
      additionalProperties: false,
    });
    expect(await call('op', { amount: 1 })).toMatchObject({
      text: '{"amount":1}',
      headers: { 'content-type': 'application/merge-patch+json' },
    });
  });

  it.each([
    ['shares a name with a parameter', body(object({ ID: TEXT })), { ID: 'b' }, '{"ID":"b"}'],
    ['is a list', body(LIST), ['b'], '["b"]'],
    ['is text', body(TEXT, 'text/plain'), 'b "c"', 'b "c"'],
  ])('that %s is the argument body', async (_title, requestBody, value, text) => {
    const { call } = await api({ parameters: [param('query', 'id')], requestBody });
    expect(await call('op', { id: 'a', body: value })).toMatchObject({ query: { id: 'a' }, text });
  });

  it("that is a form follows the document's encoding", async () => {
    const encoding = { meta: { style: 'deepObject', explode: true } };
    const requestBody = body(object({ meta: {}, tags: {}, more: {} }), 'application/x-www-form-urlencoded', {
      encoding,
    });
    const request = await (
      await api({ requestBody })
    ).call('op', { meta: { a: [1] }, tags: [1, 2], more: { b: 2 } });
    expect(decodeURIComponent(request.text)).toBe('meta[a][0]=1&tags=1&tags=2&more={"b":2}');
  });

  it("takes a discriminator's children, to any depth, and no unlisted name", async () => {
    const schemas = {
      Pet: object({ kind: TEXT, friend: ref('Pet') }, { discriminator: { propertyName: 'kind' } }),
      Cat: { allOf: [ref('Pet'), object({ lives: {} })] },
    };
    const { call } = await api({ requestBody: body(object({ pet: ref('Pet') })) }, { schemas });

    const pet = { kind: 'Cat', friend: { kind: 'Cat', lives: 9 } };
    expect((await call('op', { pet })).body).toEqual({ pet });
    expect(await call('op', { pet: { friend: { Lives: 1 } } })).toContain('Lives');
  });
});

describe('an operation that cannot be offered is named, and the rest load', () => {
  it.each([
    [{ requestBody: body({}, 'multipart/form-data') }, {}, 'its body is multipart/form-data'],
    [{ requestBody: body(ref('Gone')) }, {}, '"#/components/schemas/Gone" leads to nothing'],
    [{ requestBody: body(ref('A')) }, { schemas: { A: ref('B'), B: ref('A') } }, 'leads to nothing'],
    [{ requestBody: body({ $ref: './belay.yaml' }) }, {}, 'leads out of the document'],
    [{ requestBody: body(object({ a: { type: 'file' } })) }, {}, 'input schema is not usable'],
    [{ parameters: [param('path', 'id', TEXT, { style: 'matrix' })] }, { path: '/{id}' }, 'style matrix'],
    [{ parameters: [param('body', 'id')] }, {}, 'of id must be path, query'],
    [{}, { path: '/${SHOP_KEY}' }, 'no parameter fills {SHOP_KEY}'],
    [{}, { method: 'options' }, 'no OPTIONS'],
    [
      { servers: [{ url: 'http://127.0.0.1:1/${SHOP_KEY}' }] },
      { servers: [{ url: 'http://127.0.0.1:1' }], entry: { baseUrl: undefined } },
      'needs a baseUrl',
    ],
  ])('%j %j', async (operation, more, reason) => {
    const { problems, tools } = await api(operation, more);
    expect(problems).toEqual([expect.stringContaining('operation "op" is left out')]);
    expect(problems[0]).toContain(reason);
    expect(Object.keys(tools)).toEqual(['get_fine']);
  });

  it('and no reference is fetched', async () => {
    const other = await startToolServer(() => json(TEXT));
    const remote = { $ref: `${other.url}/a.json` };
    const { problems } = await api({ requestBody: body(ref('A')) }, { schemas: { A: remote } });
    await other.close();
    expect([problems.length, other.requests]).toEqual([1, []]);
  });
});

it("without a baseUrl, the document's first server is used with its defaults", async () => {
  const servers = [
    { url: 'http://127.0.0.1:{port}/v1', variables: { port: { default: 1 } } },
    { url: '/other' },
  ];
  const { tools } = await api({ operationId: 'things/make' }, { servers, entry: { baseUrl: undefined } });
  expect(tools.things_make.connection.url).toBe('http://127.0.0.1:1/v1');
});
