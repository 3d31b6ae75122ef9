import { once } from 'node:events';
import { brotliCompressSync, gzipSync } from 'node:zlib';
import { LIMITS } from '@belay/contracts';
import { describe, expect, it, vi } from 'vitest';
import { bytes, drop, hang, json, text } from '../../../../test/support/tool-server.ts';
import { serve } from '../testing/fixtures.ts';

const JSON_TYPE = { 'content-type': 'application/json' };
const GZIP = { ...JSON_TYPE, 'content-encoding': 'gzip' };
const TOO_LARGE = expect.stringContaining('limit of 16 MiB');
const nested = (levels) => '['.repeat(levels) + ']'.repeat(levels);
const cutOff = (status) => (response) => {
  response.writeHead(status, { 'content-length': '100' }).write('half', () => response.destroy());
};

describe('the result of an HTTP tool', () => {
  it.each([
    ['JSON', json({ a: [1] }, 201), { a: [1] }],
    [
      'a JSON subtype with a BOM',
      bytes('\ufeff[1]', 200, { 'content-type': 'Application/HAL+JSON; a=b' }),
      [1],
    ],
    ['broken JSON', bytes('{"a":', 200, JSON_TYPE), '{"a":'],
    ['JSON sent as text', text('{"a":1}'), '{"a":1}'],
    ['no content type', bytes('héllo'), 'héllo'],
    ['an empty body', bytes('', 204, GZIP), ''],
    [
      'a charset',
      bytes(Buffer.from('é', 'latin1'), 200, { 'content-type': 'text/csv; charset="ISO-8859-1"' }),
      'é',
    ],
    ['an unknown charset', text('é', 200, { 'content-type': 'text/plain; charset=none' }), 'é'],
    [
      'binary data',
      bytes(Buffer.from([137, 0]), 200, { 'content-type': 'image/png' }),
      '[2 bytes of binary data (image/png), not shown]',
    ],
    ['half an emoji', bytes('{"\\ud83d":"\\u0000\\ud83d"}', 200, JSON_TYPE), { '\ufffd': '\0\ufffd' }],
    [
      'large integers',
      bytes(
        '[9007199254740993, -12345678901234567890,9007199254740991,0.12345678901234567,1e999,"\\" 9007199254740993"]',
        200,
        JSON_TYPE,
      ),
      [
        '9007199254740993',
        '-12345678901234567890',
        9007199254740991,
        0.12345678901234566,
        '1e999',
        '" 9007199254740993',
      ],
    ],
    ['the deepest JSON', bytes(nested(64), 200, JSON_TYPE), JSON.parse(nested(64))],
    ['deeper JSON', bytes(nested(65), 200, JSON_TYPE), nested(65)],
    ['gzip', bytes(gzipSync('[1]'), 200, GZIP), [1]],
    ['brotli', bytes(brotliCompressSync('[1]'), 200, { ...JSON_TYPE, 'content-encoding': 'br' }), [1]],
    ['broken gzip', bytes('[1]', 200, GZIP), expect.stringContaining('could not be decoded')],
    ['a body past the limit', bytes(Buffer.alloc(LIMITS.toolResultBytes + 1, 'a')), TOO_LARGE],
    [
      'gzip that unpacks past the limit',
      bytes(gzipSync(Buffer.alloc(LIMITS.toolResultBytes + 1)), 200, GZIP),
      TOO_LARGE,
    ],
    ['text that escapes to far past the limit', text('\0'.repeat(LIMITS.toolResultBytes / 2)), TOO_LARGE],
  ])('reads %s', async (_title, reply, result) => {
    const { call } = await serve(() => reply);
    expect(await call()).toEqual({ status: 'ok', result });
  });

  it('keeps a 5 MB result whole', async () => {
    const value = { text: '1234567890123456 "'.repeat(300_000) };
    const { call } = await serve(() => json(value));
    expect(await call()).toEqual({ status: 'ok', result: value });
  });
});

describe('the failure of an HTTP tool', () => {
  it.each([
    ...[400, 401, 404, 422, 301, 307, 308].map((status) => [
      'POST',
      status,
      { status: 'failed', transient: false },
    ]),
    ...[408, 409, 500, 503, 302, 303].map((status) => ['POST', status, { status: 'unknown' }]),
    ['POST', 429, { status: 'failed', transient: true }],
    ['GET', 302, { status: 'failed', transient: false }],
    ['GET', 500, { status: 'unknown' }],
  ])('%s answered by %i gives %j after one request', async (method, status, expected) => {
    const { call, server } = await serve(() => json({ why: 'no' }, status, { location: '/next?sig=abc' }));
    const redirect = status < 400 ? ', a redirect to /next that was not followed' : '';
    expect(await call({ method })).toEqual({ ...expected, error: `HTTP ${status}${redirect}: {"why":"no"}` });
    expect(server.requests).toHaveLength(1);
  });

  it.each([
    [429, '2', 2000],
    [503, '0.5', 500],
    [429, 'Sun, 06 Nov 1994 08:49:37 GMT', 0],
    [429, 'Fri, 31 Dec 2999 00:00:00 GMT', 86_400_000],
    [429, '-1', undefined],
    [429, 'Soon', undefined],
  ])('reads a %i with Retry-After: %s', async (status, header, retryAfterMs) => {
    const { call } = await serve(() => text('', status, { 'retry-after': header }));
    expect((await call()).retryAfterMs).toBe(retryAfterMs);
  });

  it('bounds the error', async () => {
    const { call } = await serve(() => text('😀'.repeat(LIMITS.errorLength), 400));
    const { error } = await call();
    expect(error.length).toBeLessThanOrEqual(LIMITS.errorLength);
    expect(error).toMatch(/^HTTP 400: 😀+…$/u);
  });

  it('is sure and transient when the connection is refused', async () => {
    const { call, server } = await serve(hang);
    await server.close();
    expect(await call()).toEqual({
      status: 'failed',
      transient: true,
      error: expect.stringContaining('ECONNREFUSED'),
    });
  });

  it('is sure when the TLS handshake fails', async () => {
    const { call } = await serve(hang);
    expect(await call({ url: 'https://${HOST}/pay' })).toMatchObject({ status: 'failed', transient: true });
  });

  it.each([
    ['before the answer', drop(), 'unknown'],
    ['inside a success', cutOff(200), 'unknown'],
    ['inside a refusal', cutOff(400), 'failed'],
  ])('sends once when the connection is lost %s', async (_title, reply, status) => {
    const { call, server } = await serve(() => reply);
    expect(await call({ method: 'GET' })).toMatchObject({ status });
    expect(server.requests).toHaveLength(1);
  });

  it('is unknown when aborted after sending, and hangs up', async () => {
    const controller = new AbortController();
    const { call, server } = await serve(() => {
      controller.abort(new Error('timed out'));
      return hang();
    });
    expect(await call({}, {}, controller.signal)).toEqual({
      status: 'unknown',
      error: 'pay was interrupted: timed out',
    });
    await vi.waitFor(() => expect(server.requests[0].signal.aborted).toBe(true), 20_000);
  });

  it.each(['new', 'reused'])(
    'is sure when aborted before writing to a %s socket, and never sends',
    async (kind) => {
      const { call, server } = await serve(() => json(1));
      if (kind === 'reused') await call();
      const controller = new AbortController();
      const pending = call({ url: '${BASE}/aborted' }, {}, controller.signal);
      controller.abort(new Error('cancelled'));
      expect(await pending).toEqual({
        status: 'failed',
        transient: true,
        error: 'pay was not started: cancelled',
      });
      await call();
      await call();
      expect(server.requests.map(({ path }) => path)).not.toContain('/aborted');
    },
  );

  it('is unknown for a call in flight when the tools close, and sure after that', async () => {
    const { call, tools } = await serve(async () => {
      await tools.close();
      return hang();
    });
    expect(await call()).toMatchObject({ status: 'unknown' });
    expect(await call()).toMatchObject({ status: 'failed', transient: true });
  });
});

describe('connections', () => {
  const recording = (onSocket) => () => (response) => {
    onSocket(response.socket);
    json(1, 200, { 'keep-alive': 'timeout=600' })(response);
  };

  it('are reused, and closed by the caller when idle', async () => {
    // `end` comes only if the other side closes first.
    const ends = new Map();
    const { call } = await serve(
      recording((socket) => ends.set(socket, ends.get(socket) ?? once(socket, 'end'))),
    );
    for (let count = 0; count < 10; count++) await call();
    expect(ends.size).toBeLessThan(10);
    await Promise.all(ends.values());
    expect(await call()).toEqual({ status: 'ok', result: 1 });
  });

  it('that the server has closed make no write unknown', async () => {
    const sockets = new Set();
    const { call, server } = await serve(recording((socket) => sockets.add(socket)));
    for (let count = 0; count < 20; count++) {
      expect(await call()).toEqual({ status: 'ok', result: 1 });
      await new Promise(setImmediate);
      for (const socket of sockets) socket.destroy();
    }
    expect(server.requests).toHaveLength(20);
  });
});
