import { text as readText } from 'node:stream/consumers';
import { describe, expect, it } from 'vitest';
import { z } from 'zod';
import { startMcpServer } from '../../../test/support/mcp-http-server.ts';
import { launchOf } from './command/launch.ts';
import { CODE_SPEC, codeTool, invocation, openTools, spec } from './testing/fixtures.ts';

const ID = '1790000000000000123';
const input = {
  type: 'object',
  properties: {
    id: { type: 'integer', maximum: '9223372036854775807', 'x-mcp-header': 'Id' },
    name: { type: 'string' },
    lines: { type: 'array', items: { $ref: '#/$defs/line' } },
  },
  $defs: { line: { properties: { sku: { anyOf: [{ type: 'number' }, { type: 'null' }] } } } },
};
const args = { id: ID, name: ID, lines: [{ sku: ID }] };
const ON_THE_WIRE = `{"id":${ID},"name":"${ID}","lines":[{"sku":${ID}}]}`;

const perform = (tools, connection, given = args) =>
  tools.perform({ ...spec(connection), input }, invocation(given));

/** Answers a call with a bare long integer, and with the text that it was sent. Runs in a program too. */
function answerTo(line) {
  const { id } = JSON.parse(line);
  const result = { resultType: 'complete', content: [], structuredContent: { id: 'long', sent: line } };
  return JSON.stringify({ jsonrpc: '2.0', id, result }).replace('"long"', '1790000000000000123');
}
const ANSWERED = { status: 'ok', result: { id: ID, sent: expect.stringContaining(ON_THE_WIRE) } };

it('an HTTP tool is sent a bare number where its schema wants one', async () => {
  const server = await startMcpServer();
  server.overrides.push(async (response) => response.end(await readText(response.req)));
  const outcome = await perform(openTools({}), {
    kind: 'http',
    method: 'POST',
    url: server.url,
    headers: {},
  });
  expect(outcome).toEqual({ status: 'ok', result: ON_THE_WIRE });
});

it('so is JSON in a query', async () => {
  const server = await startMcpServer();
  server.overrides.push(async (response) => response.end(decodeURIComponent(response.req.url)));
  const { result } = await perform(openTools({}), {
    kind: 'http',
    method: 'GET',
    url: server.url,
    headers: {},
  });
  expect(result.split('?')[1]).toBe(`id=${ID}&name=${ID}&lines={"sku":${ID}}`);
});

it("so is JSON in a command's templates, whose expressions see the plain value", () => {
  const filled = {
    '{{ args }}': ON_THE_WIRE,
    '--lines={{ args.lines }}': `--lines=[{"sku":${ID}}]`,
    '"{{ args.id }}"': `"${ID}"`,
    [`{{ [args.id == ${ID}] }}`]: '[true]',
    '{{ [args.id - args.id] }}': '[0]',
  };
  const connection = { argv: ['cat', ...Object.keys(filled)], stdin: '{{ args }}', env: {} };
  expect(launchOf(connection, invocation(args), {}, input)).toMatchObject({
    args: Object.values(filled),
    stdin: ON_THE_WIRE,
  });
});

describe('an MCP tool gets and gives every digit', () => {
  it.each([
    ['application/json', (answer) => answer],
    ['text/event-stream', (answer) => `id: ${ID}\r\nevent: message\r\ndata: ${answer}\r\n\r\n`],
  ])('over HTTP, in %s', async (type, frame) => {
    const [server, tools] = [await startMcpServer(), openTools({})];
    const connection = { kind: 'mcp', server: { url: server.url, headers: {} }, tool: 'search' };
    await perform(tools, connection, {});
    server.overrides.push(async (response) => {
      const body = frame(answerTo(await readText(response.req)));
      const cut = body.lastIndexOf(`:${ID},"sent"`) + 9;
      response
        .writeHead(200, { 'content-type': type })
        .write(body.slice(0, cut), () => response.end(body.slice(cut)));
    });
    expect(await perform(tools, connection)).toEqual(ANSWERED);
    expect(server.headers.at(-1)['mcp-param-id']).toBe(ID);
  });

  it('over stdio', async () => {
    const program = `
      require('readline').createInterface({ input: process.stdin }).on('line', (line) => {
        const { id, method, params } = JSON.parse(line);
        const say = (rest) => console.log(JSON.stringify({ jsonrpc: '2.0', id, ...rest }));
        const hello = { capabilities: { tools: {} }, serverInfo: { name: 'raw', version: '1' } };
        if (method === 'tools/call') console.log((${answerTo})(line));
        else if (method === 'initialize') say({ result: { ...hello, protocolVersion: params.protocolVersion } });
        else if (id !== undefined) say({ error: { code: -32601, message: 'No such method.' } });
      });`;
    const server = { command: process.execPath, args: ['-e', program], env: {} };
    expect(await perform(openTools({}), { kind: 'mcp', server, tool: 'search' })).toEqual(ANSWERED);
  });
});

describe('a code tool', () => {
  async function given(shape, values) {
    let got;
    const tool = codeTool((parsed) => void (got = parsed), z.object(shape));
    const outcome = await openTools({}, { tool }).perform(CODE_SPEC, invocation(values));
    return got ?? outcome;
  }

  it('gets a bigint where it asks for one', async () => {
    const shape = { id: z.bigint(), name: z.string(), more: z.array(z.int64().nullable()) };
    expect(await given(shape, { id: ID, name: ID, more: [7, null] })).toEqual({
      id: BigInt(ID),
      name: ID,
      more: [7n, null],
    });
  });

  it.each([
    ['z.number()', z.number()],
    ['a coercion', z.coerce.number()],
    ['a transform', z.string().transform((text) => [Number(text)])],
  ])('is not called with a number that %s would round', async (_, id) => {
    expect(await given({ id }, { id: ID })).toEqual({
      status: 'failed',
      transient: false,
      error: expect.stringMatching(/id has more digits.*z\.bigint\(\)/),
    });
  });
});
