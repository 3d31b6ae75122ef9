import { describe, expect, it } from 'vitest';
import { startMcpServer } from '../../../../test/support/mcp-http-server.ts';
import { invocation, openTools, spec } from '../testing/fixtures.ts';

describe.each(['newest', 'older'])('on the %s revision', (revision) => {
  it.each([
    [
      { n: 1 },
      ['Only half, open-sesame.', '{ "n": 1 }'],
      { result: { n: 1 }, text: 'Only half, [redacted].' },
    ],
    [{ content: 'A file.' }, ['A file.'], { result: { content: 'A file.' } }],
    [{ result: [{ n: 1 }, 'b'] }, ['{"n":1}', 'b'], { result: { result: [{ n: 1 }, 'b'] } }],
    [null, ['Done.'], { result: 'Done.' }],
    [[1, 2], ['Two found.'], { result: [1, 2], text: 'Two found.' }],
  ])('structured content %j beside %j', async (structuredContent, texts, outcome) => {
    const mcp = await startMcpServer(revision);
    const tool = spec({ kind: 'mcp', server: { url: mcp.url, headers: {} }, tool: 'search' });
    const tools = openTools({ API_KEY: 'open-sesame' });
    await tools.perform(tool, invocation());
    // Written by hand, since the SDK's own server would mend or refuse some of these.
    mcp.overrides.push(async (response) => {
      const { id } = JSON.parse((await response.req.toArray()).join(''));
      const content = texts.map((text) => ({ type: 'text', text }));
      const result = { ...(revision === 'newest' && { resultType: 'complete' }), content, structuredContent };
      response.writeHead(200, { 'content-type': 'application/json' });
      response.end(JSON.stringify({ jsonrpc: '2.0', id, result }));
    });

    expect(await tools.perform(tool, invocation())).toEqual({ status: 'ok', ...outcome });
  });
});
