// Attachments between five processes, where every byte of them crosses NATS.
import { randomBytes } from 'node:crypto';
import { LIMITS } from '@belay/contracts';
import { BelayNats } from '../../libs/sdk/src/nats.ts';
import { Client, StreamableHTTPClientTransport } from '@modelcontextprotocol/client';
import { afterAll, beforeAll, expect, onTestFinished, test } from 'vitest';
import { createProject, settingsFor } from '../support/belay.ts';
import { stdioServer } from '../support/mcp-server.mjs';
import { startModelServer } from '../support/model-server.ts';
import { startNats } from '../support/nats.ts';

const attach = (size) => ({ mediaType: 'image/png', data: randomBytes(size).toString('base64') });
const intentWith = (size) => ({ definition: 'agent', intent: 'Look.', attachments: [attach(size)] });
const urlOf = ({ data }) => `data:image/png;base64,${data}`;
const imagesSent = () =>
  model.requests
    .at(-1)
    .messages.flatMap(({ content }) => content)
    .flatMap((part) => part?.image_url?.url ?? []);
const BLOCKS = [
  { type: 'image', mimeType: 'image/png', data: attach(3000).data },
  { type: 'resource', resource: { uri: 'file:///a.bin', blob: 'AAAA' } },
];
const args = { result: { content: BLOCKS } };

let model, nats, project, belay;

beforeAll(async () => {
  model = await startModelServer(({ messages, tools: [offered] }) =>
    messages.at(-1).content === 'Search.'
      ? { calls: [{ name: offered.function.name, args }] }
      : { text: 'Seen.' },
  );
  nats = await startNats();
  const tools = [{ name: 'wiki.search', authority: 'auto' }];
  project = createProject({
    'belay.yaml': settingsFor(model),
    'tools/wiki.yaml': { name: 'wiki', mcp: stdioServer() },
    'agents/agent.yaml': { name: 'agent', instructions: 'Help.', tools },
    'agents/partner.yaml': { name: 'partner', driver: 'mcp_external', tools },
  });
  belay = await project.cluster(nats.url);
});
afterAll(async () => {
  await project?.close();
  await Promise.all([model.close(), nats.stop()]);
});

test('an intent on NATS carries what fits a message, and one over HTTP the whole limit', async () => {
  const sdk = new BelayNats({ url: nats.url });
  onTestFinished(() => sdk.close());
  const small = intentWith(700_000);
  expect(await sdk.run(small)).toMatchObject({ status: 'completed' });
  expect(imagesSent()[0] === urlOf(small.attachments[0])).toBe(true);

  const large = intentWith(LIMITS.attachmentBytes);
  await expect(sdk.run(large)).rejects.toThrow('that NATS takes');
  expect(await belay.run(large)).toMatchObject({ status: 'completed' });
  expect(imagesSent()[0] === urlOf(large.attachments[0])).toBe(true);
});

test("an MCP server's image reaches a model as an image, and a client of Belay as it was", async () => {
  expect(await belay.run({ definition: 'agent', intent: 'Search.' })).toMatchObject({ status: 'completed' });
  expect(imagesSent()).toEqual([urlOf(BLOCKS[0])]);
  const answer = model.requests.at(-1).messages.find(({ role }) => role === 'tool');
  expect(answer.content.length).toBeLessThan(400);

  const { key } = await belay.post('/api/keys', {
    name: 'partner',
    definition: 'partner',
    scopes: ['tools:wiki.search'],
  });
  const client = new Client({ name: 'test', version: '1' });
  const requestInit = { headers: { authorization: `Bearer ${key}` } };
  await client.connect(new StreamableHTTPClientTransport(new URL(`${belay.url}/api/mcp`), { requestInit }));
  onTestFinished(() => client.close());
  const { content } = await client.callTool({ name: 'wiki.search', arguments: args });
  expect(content.slice(1)).toEqual(BLOCKS);
});
