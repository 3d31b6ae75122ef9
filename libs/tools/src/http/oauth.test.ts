import { describe, expect, it, onTestFinished, vi } from 'vitest';
import { startMcpServer } from '../../../../test/support/mcp-http-server.ts';
import { CLIENT_SECRET, startOAuthServer } from '../../../../test/support/oauth-server.ts';
import { drop, hang, json } from '../../../../test/support/tool-server.ts';
import { listTools } from '../mcp/catalogue.ts';
import { invocation, openTools, serve, spec } from '../testing/fixtures.ts';

const oauth2 = { tokenUrl: '${LOGIN}', clientId: 'belay', clientSecret: '${WORD}', scope: 'orders' };
const auth = { oauth2 };
const PAID = { status: 'ok', result: 'paid' };

async function issuer() {
  const provider = await startOAuthServer();
  onTestFinished(() => provider.close());
  return { provider, environment: { LOGIN: provider.tokenUrl, WORD: CLIENT_SECRET } };
}

/** An API that asks the provider about each request's token. */
async function shop(reply = (_request) => json('paid')) {
  const { provider, environment } = await issuer();
  const effects = [];
  const fixture = await serve(async (request) => {
    if (!(await provider.admits(request.headers))) return json('who?', 401);
    effects.push(request);
    return reply(request);
  }, environment);
  return { ...fixture, provider, effects };
}

describe('with oidc-provider', () => {
  it.each(['header', 'body'])('calls share one token, asked for in the %s', async (clientAuth) => {
    const { call, provider } = await shop();
    const pay = (url) => call({ url, auth: { oauth2: { ...oauth2, clientAuth } } });
    expect(await Promise.all([pay('${BASE}/a'), pay('${BASE}/b')])).toEqual([PAID, PAID]);
    expect(await pay('${BASE}/c')).toEqual(PAID);
    expect(provider.issued).toHaveLength(1);
  });

  it('a token is renewed before it expires', async () => {
    const { call, provider, server } = await shop();
    vi.useFakeTimers({ toFake: ['Date'] });
    onTestFinished(() => void vi.useRealTimers());
    const issuedAfter = async (seconds) => {
      vi.setSystemTime(Date.now() + seconds * 1000);
      await call({ auth });
      return provider.issued.length;
    };
    expect([await issuedAfter(0), await issuedAfter(500), await issuedAfter(60)]).toEqual([1, 1, 2]);
    expect(server.requests).toHaveLength(3);
  });

  it('writes that get a 401 go again with one new token, and each acts once', async () => {
    const { call, provider, effects } = await shop();
    await call({ auth }, { n: 0 });
    await provider.revokeAll();
    expect(await Promise.all([1, 2].map((n) => call({ auth }, { n })))).toEqual([PAID, PAID]);
    expect(effects.map(({ body }) => body.n).toSorted((a, b) => a - b)).toEqual([0, 1, 2]);
    expect(effects.at(-1).headers['idempotency-key']).toBe('key-1');
    expect(provider.issued).toHaveLength(2);
  });

  it.each([
    [json('no', 401), 2, 'failed'],
    [json('no', 403), 1, 'failed'],
    [json('oops', 500), 1, 'unknown'],
    [drop(), 1, 'unknown'],
  ])('only a first 401 repeats a write (%#)', async (reply, requests, status) => {
    const { call, server } = await shop(() => reply);
    expect(await call({ auth })).toMatchObject({ status });
    expect(server.requests).toHaveLength(requests);
  });

  it('a wrong secret is a sure failure that names the cause', async () => {
    const { call, server } = await shop();
    expect(await call({ auth: { oauth2: { ...oauth2, clientSecret: 'wrong' } } })).toEqual({
      status: 'failed',
      transient: false,
      error: expect.stringMatching(/gave no OAuth token: HTTP 401.*invalid_client/),
    });
    expect(server.requests).toEqual([]);
  });

  it('neither the token nor the secret is echoed, even by another tool', async () => {
    const { call, provider } = await shop(({ headers }) => json([headers.authorization, CLIENT_SECRET]));
    expect((await call({ auth })).result).toEqual(['Bearer [redacted]', '[redacted]']);
    const other = await serve(() => json(provider.issued[0]));
    expect((await call({ url: other.server.url })).result).toBe('[redacted]');
  });

  it.each(['newest', 'older'])('an MCP server on the %s revision gets it too', async (revision) => {
    const { provider, environment } = await issuer();
    const mcp = await startMcpServer(revision);
    const server = { url: mcp.url, headers: {}, auth };
    expect(await listTools(server, { environment, definitionsDir: '.' }, 30_000)).toHaveLength(1);
    const tools = openTools(environment);
    const search = () => tools.perform(spec({ kind: 'mcp', server, tool: 'search' }), invocation());
    await search();
    mcp.overrides.push((response) => response.writeHead(401).end());

    expect(await search()).toMatchObject({ status: 'ok' });
    expect(provider.issued).toHaveLength(3);
    expect(mcp.headers.at(-1).authorization).toBe(`Bearer ${provider.issued[2]}`);
    expect(await Promise.all(mcp.headers.map(provider.admits))).not.toContain(false);

    mcp.overrides.push(...Array(2).fill((response) => response.writeHead(401).end()));
    expect(await search()).toMatchObject({ status: 'failed', transient: false });
  });
});

describe('with a scripted token endpoint', () => {
  const scripted = { oauth2: { ...oauth2, tokenUrl: '${BASE}/token', clientSecret: 'plain-words' } };

  it.each([
    [json('busy', 503, { 'retry-after': '7' }), { transient: true, retryAfterMs: 7000 }],
    [drop(), { transient: true }],
    [json({ token: 'misnamed-token' }), { transient: false }],
    [json({ access_token: 'two\r\nlines' }), { transient: false }],
    [json('plain-words is wrong', 400), { transient: false }],
  ])('no token is a sure failure, which quotes no credential (%#)', async (reply, retry) => {
    const { call, server } = await serve(() => reply);
    const outcome = await call({ auth: scripted });
    expect(outcome).toEqual({ status: 'failed', error: expect.stringContaining('no OAuth token'), ...retry });
    expect(outcome.error).not.toMatch(/misnamed|lines|plain-words/);
    expect(server.requests).toHaveLength(1);
  });

  it('a time-out while a refused token is renewed is sure', async () => {
    const timeOut = new AbortController();
    const replies = [json({ access_token: 'first-token' }), json('no', 401)];
    const { call, server } = await serve(() => replies.shift() ?? (timeOut.abort(new Error('late')), hang()));
    const params = { audience: 'https://shop' };
    const outcome = await call({ auth: { oauth2: { ...scripted.oauth2, params } } }, {}, timeOut.signal);
    expect(outcome).toMatchObject({ status: 'failed', transient: true });
    expect(new URLSearchParams(server.requests[0].body).get('audience')).toBe('https://shop');
  });
});
