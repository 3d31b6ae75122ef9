import { brotliCompressSync, constants, gzipSync } from 'node:zlib';
import { afterAll, beforeAll, describe, expect, it, vi } from 'vitest';
import { LIMITS, modelApi } from '@belay/contracts';
import { startNetwork } from '../../../test/support/network.ts';
import { bytes, json } from '../../../test/support/tool-server.ts';
import { replyAt, serveRaw } from './testing/endpoints.ts';
import { chunk, events, failureIn, replyIn } from './testing/harness.ts';

const answering = ({ path }) => json(replyAt(path));
let network;

beforeAll(async () => void (network = await startNetwork()));
afterAll(() => network.close());

describe.each(modelApi.options)('the client for %s', (api) => {
  it.each([undefined, 'sk-configured'])('takes nothing from the environment (key: %s)', async (apiKey) => {
    const { ask, server } = await serveRaw(answering);
    for (const maker of ['OPENAI', 'ANTHROPIC']) {
      for (const name of ['API_KEY', 'ADMIN_KEY', 'AUTH_TOKEN', 'ORG_ID', 'PROJECT_ID', 'PROFILE'])
        vi.stubEnv(`${maker}_${name}`, 'ambient');
      vi.stubEnv(`${maker}_BASE_URL`, `${server.url}/ambient`);
      vi.stubEnv(`${maker}_CUSTOM_HEADERS`, 'x-extra: ambient');
    }
    replyIn(await ask({ api, apiKey }));
    expect(JSON.stringify(server.requests)).not.toContain('ambient');
    expect(server.requests[0].headers).toMatchObject({ 'x-stainless-lang': 'js' });
    expect(server.requests[0].headers.authorization).toBe(apiKey && `Bearer ${apiKey}`);
    expect(process.env.OPENAI_API_KEY).toBe('ambient');
  });

  it('makes one request, and passes on how long to wait', async () => {
    const { ask, server } = await serveRaw(() =>
      json({}, 429, { 'retry-after': '7', 'x-should-retry': 'true' }),
    );
    expect(failureIn(await ask({ api }))).toMatchObject({ kind: 'transient', retryAfterMs: 7000 });
    expect(server.requests).toHaveLength(1);
  });

  it('sends the headers and the query, and hides their secrets in an error', async () => {
    const { ask, server } = await serveRaw(
      ({ headers }) => json({ error: `No ${headers['api-key']}` }, 401),
      {
        KEY: 'azure-secret\n',
      },
    );
    const headers = { 'Api-Key': '${KEY}', 'User-Agent': 'mine' };
    const answer = await ask({ api, headers, baseUrl: '${MODEL_URL}/v1/?api-version=1' });
    expect(failureIn(answer).message).toMatch(/: No \[redacted]\.$/);
    expect(server.requests[0]).toMatchObject({
      path: { chat: '/v1/chat/completions', responses: '/v1/responses', anthropic: '/v1/messages' }[api],
      query: { 'api-version': '1' },
      headers: { 'api-key': 'azure-secret', 'user-agent': 'mine' },
    });
  });

  it('goes through the proxy, under a private authority', async () => {
    const environment = { HTTPS_PROXY: network.proxy, NODE_EXTRA_CA_CERTS: network.authority };
    const { ask, server } = await serveRaw(answering, environment);
    const baseUrl = network.hidden(await network.secured(server.url));
    replyIn(await ask({ api, baseUrl }));
    expect(network.seen.at(-1)).toBe(`CONNECT ${new URL(baseUrl).host}`);
  });

  it('pays nothing for a request that a bad certificate kept back', async () => {
    const { ask, server } = await serveRaw(answering, { HTTPS_PROXY: network.proxy });
    const answer = await ask({ api, baseUrl: network.hidden(await network.secured(server.url)) });
    expect(answer.charge).toBeUndefined();
    expect(failureIn(answer)).toMatchObject({
      unsent: true,
      message: expect.stringMatching(/through the proxy at 127.0.0.1:\d+: .*certificate/),
    });
  });
});

it.each([
  ['${UNSET}', 'takes its header x-team from the environment variable UNSET, which is not set'],
  ['${LINES}', 'has a header x-team with a character that an HTTP header cannot carry'],
])('a header of %s is named, and nothing is sent', async (value, words) => {
  const { ask, server } = await serveRaw(answering, { LINES: 'one\ntwo' });
  const failure = failureIn(await ask({ headers: { 'x-team': value } }));
  expect(failure).toMatchObject({ kind: 'setup', message: expect.stringContaining(words) });
  expect(server.requests).toEqual([]);
});

describe('a compressed reply', () => {
  const GZIP = { 'content-encoding': 'gzip' };
  const stream = events(chunk({ content: 'Hel' }), chunk({ content: 'lo' }, 'stop'), '[DONE]');
  const whole = JSON.stringify({ choices: [{ message: { content: 'Hello' } }] });
  const answerTo = async (reply) => (await serveRaw(() => reply)).ask();

  it.each([
    ['streamed', bytes(gzipSync(stream), 200, GZIP)],
    ['whole', bytes(gzipSync(whole), 200, GZIP)],
    ['as brotli', bytes(brotliCompressSync(whole), 200, { 'content-encoding': 'br' })],
  ])('is read %s', async (_title, reply) => {
    expect(replyIn(await answerTo(reply)).text).toBe('Hello');
  });

  it('is shown before it ends', async () => {
    const start = gzipSync(events(chunk({ content: 'Hel' })), { finishFlush: constants.Z_SYNC_FLUSH });
    let open;
    const { ask } = await serveRaw(() => (response) => (open = response.writeHead(200, GZIP)).write(start));
    const answer = await ask({}, {}, { onText: () => open.destroy() });
    expect(failureIn(answer).message).toContain('cut off');
  });

  it.each([
    ['an error', () => bytes(gzipSync('{"error":"No room"}'), 503, GZIP), 'answered 503: No room.'],
    ['a huge error', () => bytes(gzipSync('x'.repeat(2 ** 22)), 503, GZIP), 'answered 503: xxx'],
    ['damaged', () => bytes('not gzip', 200, GZIP), 'could not be inflated'],
    [
      'past the limit once inflated',
      () => bytes(gzipSync(`{${' '.repeat(LIMITS.modelReplyBytes)}}`), 200, GZIP),
      'larger than',
    ],
  ])('that is %s says so', async (_title, reply, words) => {
    expect(failureIn(await answerTo(reply())).message).toContain(words);
  });
});
