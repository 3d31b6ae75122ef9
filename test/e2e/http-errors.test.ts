import { connect } from 'node:net';
import { text } from 'node:stream/consumers';
import { afterAll, beforeAll, describe, expect, it } from 'vitest';
import { ADMIN_KEY, eventsOf } from '../support/belay.ts';
import { startShop, type Shop } from './http-fixture.ts';

let shop: Shop;
beforeAll(async () => void (shop = await startShop()));
afterAll(() => shop?.close());

const SUBMIT = 'POST /api/agent-runs';
const NO_RUN = '0'.repeat(24);
const intent = (fields) => JSON.stringify({ definition: 'shop', intent: 'hello', ...fields });
const withInput = (input) => `{"definition":"shop","intent":"hello","input":${input}}`;

function send(route, body?, headers = {}) {
  const [method, path] = route.split(' ');
  return fetch(shop.url + path, {
    method,
    headers: { authorization: `Bearer ${ADMIN_KEY}`, 'content-type': 'application/json', ...headers },
    ...(body !== undefined && { body }),
  });
}

/** Writes bytes that no HTTP client would, and reads until the server hangs up. */
function sendRaw(bytes) {
  const { hostname, port } = new URL(shop.url);
  const socket = connect(Number(port), hostname);
  socket.write(bytes);
  return text(socket);
}

describe('a problem document names the cause of', () => {
  it.each([
    ['an unknown route', 404, 'GET /api/nothing', 'GET /api/nothing'],
    ['an unknown route with a broken body', 404, 'POST /api/nothing', 'POST /api/nothing', '{'],
    ['a wrong method', 405, 'GET, HEAD, POST', 'PUT /api/agent-runs', '{}'],
    ['a malformed URL', 400, 'percent-encoding', 'GET /api/agent-runs/%zz'],
    ['an endless id', 414, 'longer', `GET /api/agent-runs/${'a'.repeat(1100)}`],
    ['broken JSON', 400, 'not valid JSON', SUBMIT, '{"definition":\n'],
    ['broken UTF-8', 400, 'utf-8', SUBMIT, Buffer.from([0x22, 0xff, 0x22])],
    ['an empty body', 400, 'empty', SUBMIT, ''],
    ['a body that is no object', 400, 'expected object', SUBMIT, '[]'],
    ['a wrong media type', 415, 'text/plain', SUBMIT, intent({}), { 'content-type': 'text/plain' }],
    ['a malformed media type', 415, 'application/json', SUBMIT, intent({}), { 'content-type': 'json' }],
    ['a compressed body', 415, 'gzip', SUBMIT, intent({}), { 'content-encoding': 'gzip' }],
    ['an oversize intent', 413, '1048576 bytes', SUBMIT, intent({ intent: 'x'.repeat(8_000_000) })],
    ['another oversize body', 413, '262144 bytes', 'POST /api/halts', `"${'x'.repeat(300_000)}"`],
    ['an unknown field', 400, 'colour', SUBMIT, intent({ colour: 'red' })],
    ['an unknown field named __proto__', 400, '__proto__', SUBMIT, withInput('{},"__proto__":{}')],
    ['a number beyond any double', 400, 'input: holds a number', SUBMIT, withInput('{"huge":[1e999]}')],
    ['a missing field', 400, 'intent:', SUBMIT, '{"definition":"shop"}'],
    [
      'deep nesting',
      400,
      '64 levels',
      SUBMIT,
      withInput(`{"a":${'['.repeat(200_000)}${']'.repeat(200_000)}}`),
    ],
    ['an unknown definition', 404, 'nobody', SUBMIT, intent({ definition: 'nobody' })],
    ['a bad wait', 400, 'wait: expected a duration', `${SUBMIT}?wait=soon`, intent({})],
    ['an unknown parameter', 400, 'colour', 'GET /api/agent-runs?colour=red'],
    ['a parameter where none is taken', 400, 'colour', 'GET /api/halts?colour=red'],
    ['a bad limit', 400, 'limit', 'GET /api/agent-runs?limit=0'],
    ['a bad cursor', 400, 'cursor', 'GET /api/agent-runs?cursor=nonsense'],
    ['an unknown run', 404, NO_RUN, `GET /api/agent-runs/${NO_RUN}?wait=50s`],
    ['an unknown run to follow', 404, NO_RUN, `GET /api/agent-runs/${NO_RUN}/events`],
    ['an id that no run can have', 404, 'no run', 'GET /api/agent-runs/*%20%3E/events'],
    [
      'a bad Last-Event-ID',
      400,
      'last-event-id',
      `GET /api/agent-runs/${NO_RUN}/events`,
      undefined,
      { 'last-event-id': 'x' },
    ],
    ['an unknown approval', 404, 'nope', 'POST /api/approvals/nope', '{"decision":"approve"}'],
    ['an unknown decision', 400, 'decision', 'POST /api/approvals/nope', '{"decision":"maybe"}'],
    ['an unknown key', 404, 'nope', 'DELETE /api/keys/nope'],
    ['an unknown halt', 404, 'nope', 'DELETE /api/halts/nope'],
    ['a halt without a body', 400, 'empty', 'POST /api/halts', ''],
    ['another scheme', 401, 'Bearer', 'GET /api/me', undefined, { authorization: `Basic ${ADMIN_KEY}` }],
  ])('%s', async (_what, status, cause, route, body?, headers?) => {
    const response = await send(route, body, headers);

    const problem = await response.json();
    expect(problem).toEqual({
      type: 'about:blank',
      title: expect.any(String),
      status,
      detail: expect.stringContaining(cause),
    });
    expect(problem.detail).toMatch(/^[^\n]+\.$/);
    expect([response.status, response.headers.get('content-type')]).toEqual([
      status,
      'application/problem+json',
    ]);
  });

  it('bytes that are not HTTP', async () => {
    const [head, body] = (await sendRaw('hello\r\n\r\n')).split('\r\n\r\n');

    expect(head).toContain('application/problem+json');
    expect(JSON.parse(body)).toMatchObject({ status: 400, detail: 'The request is not valid HTTP.' });
  });
});

it('refuses a missing key without waiting for the body', async () => {
  const head = [
    'POST /api/definitions HTTP/1.1',
    'host: belay',
    'connection: close',
    'content-type: application/json',
    'content-length: 9999999',
  ];

  expect(await sendRaw(`${head.join('\r\n')}\r\n\r\n{`)).toMatch(/^HTTP\/1.1 401 /);
});

it('takes prototype keys, NUL and lone surrogates in the input as data', async () => {
  const input = String.raw`{"__proto__":{"admin":true},"constructor":{"prototype":1},"nul":"a\u0000b","half":"\ud800"}`;

  const summary = await (await send(`${SUBMIT}?wait=50s`, withInput(input))).json();

  expect(summary.status).toBe('completed');
  const [stored] = eventsOf(await shop.trajectory(summary.runId), 'user_intent');
  expect(JSON.stringify(stored.input)).toBe(input.replace(String.raw`\ud800`, '\ufffd'));
});

it.each(['application/json', 'application/x-www-form-urlencoded'])(
  'cancels with an empty body of type %s',
  async (type) => {
    const { runId } = await shop.pendingRefund();

    const response = await send(`POST /api/agent-runs/${runId}/cancel`, '', { 'content-type': type });

    expect([response.status, (await response.json()).status]).toEqual([200, 'cancelled']);
  },
);
