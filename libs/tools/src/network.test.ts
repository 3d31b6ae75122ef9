import { gzipSync } from 'node:zlib';
import { afterAll, beforeAll, describe, expect, it } from 'vitest';
import { LIMITS } from '@belay/contracts';
import { startMcpServer } from '../../../test/support/mcp-http-server.ts';
import { HOST, startNetwork } from '../../../test/support/network.ts';
import { json } from '../../../test/support/tool-server.ts';
import { listTools } from './mcp/catalogue.ts';
import { invocation, openTools, serve, spec } from './testing/fixtures.ts';

let network, environment;

beforeAll(async () => {
  network = await startNetwork('ann:p@ssword');
  const proxy = network.proxy.replace('//', '//ann:p%40ssword@');
  environment = { HTTP_PROXY: proxy, https_proxy: proxy, NODE_EXTRA_CA_CERTS: network.authority };
});
afterAll(() => network.close());

const paid = () => json({ paid: true });
const PAID = { status: 'ok', result: { paid: true } };

describe('an HTTP tool', () => {
  it('hands plain HTTP to the proxy', async () => {
    const { call, server } = await serve(paid, environment);
    const url = network.hidden(`${server.url}/pay?x=1`);
    expect(await call({ url })).toEqual(PAID);
    expect(network.seen.at(-1)).toBe(`POST ${url}`);
    expect(server.requests[0].headers.host).toBe(new URL(url).host);
  });

  it.each([false, true])(
    'tunnels TLS, and keeps the login from the server (proxy on TLS: %s)',
    async (tls) => {
      const proxy = tls ? await network.secured(network.proxy) : network.proxy;
      const https_proxy = proxy.replace('//', '//ann:p%40ssword@');
      const { call, server } = await serve(paid, { ...environment, https_proxy });
      const url = network.hidden(await network.secured(server.url));
      expect(await call({ url })).toEqual(PAID);
      expect(network.seen.at(-1)).toBe(`CONNECT ${new URL(url).host}`);
      expect(server.requests[0].headers).not.toHaveProperty('proxy-authorization');
    },
  );

  it('fetches its OAuth token the same way', async () => {
    const token = { access_token: 'issued-token', token_type: 'Bearer' };
    const { call, server } = await serve(
      ({ path }) => (path === '/token' ? json(token) : paid()),
      environment,
    );
    const tokenUrl = network.hidden(await network.secured(`${server.url}/token`));
    expect(await call({ auth: { oauth2: { tokenUrl, clientId: 'id', clientSecret: 'secret' } } })).toEqual(
      PAID,
    );
    expect(network.seen.at(-1)).toBe(`CONNECT ${new URL(tokenUrl).host}`);
    expect(server.requests[1].headers.authorization).toBe('Bearer issued-token');
  });

  it('reaches loopback directly, under the private authority', async () => {
    const { call, server } = await serve(paid, environment);
    expect(await call()).toEqual(PAID);
    expect(await call({ url: await network.secured(server.url) })).toEqual(PAID);
  });

  it.each([
    ['an unknown authority', true, () => ({ NODE_EXTRA_CA_CERTS: undefined }), 'certificate'],
    ['a refused tunnel', true, () => ({ https_proxy: network.proxy }), '407'],
    ['a refused request', false, () => ({ HTTP_PROXY: network.proxy }), '407'],
    ['a proxy that is no address', false, () => ({ HTTP_PROXY: 'ftp://x' }), 'HTTP_PROXY is not'],
  ])('surely fails on %s', async (_title, secure, change, words) => {
    const { call, server } = await serve(paid, { ...environment, ...change() });
    const url = network.hidden(secure ? await network.secured(server.url) : server.url);
    expect(await call({ url })).toMatchObject({ status: 'failed', error: expect.stringContaining(words) });
    expect(server.requests).toEqual([]);
  });
});

describe('an MCP server', () => {
  it.each([false, true])('is listed and called through the proxy (TLS: %s)', async (secure) => {
    const mcp = await startMcpServer();
    const server = { url: network.hidden(secure ? await network.secured(mcp.url) : mcp.url), headers: {} };
    expect(await listTools(server, { environment, definitionsDir: '.' }, 30_000)).toMatchObject([
      { name: 'search' },
    ]);
    const tool = spec({ kind: 'mcp', server, tool: 'search' });
    expect(await openTools(environment).perform(tool, invocation())).toMatchObject({ status: 'ok' });
    expect(mcp.headers[0].host).toContain(HOST);
  });

  it.each([
    [10, { status: 'ok', result: 'zipped' }],
    [LIMITS.messageBytes, { status: 'unknown', error: expect.stringContaining('too large') }],
  ])('may gzip a reply, which is bounded once inflated (%i bytes more)', async (padding, outcome) => {
    const mcp = await startMcpServer();
    const tool = spec({ kind: 'mcp', server: { url: mcp.url, headers: {} }, tool: 'search' });
    const tools = openTools({});
    await tools.perform(tool, invocation());
    mcp.overrides.push(async (response) => {
      const { id } = JSON.parse((await response.req.toArray()).join(''));
      const result = { resultType: 'complete', content: [{ type: 'text', text: 'zipped' }] };
      response.writeHead(200, { 'content-type': 'application/json', 'content-encoding': 'gzip' });
      response.end(gzipSync(JSON.stringify({ jsonrpc: '2.0', id, result }) + ' '.repeat(padding)));
    });
    expect(await tools.perform(tool, invocation())).toMatchObject(outcome);
  });
});
