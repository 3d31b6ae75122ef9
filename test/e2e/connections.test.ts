import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { afterAll, beforeAll, expect, onTestFinished, test } from 'vitest';
import { replyAt } from '../../libs/models/src/testing/endpoints.ts';
import { api, createProject, eventsOf, until } from '../support/belay.ts';
import { startNetwork } from '../support/network.ts';
import { json, startToolServer } from '../support/tool-server.ts';

const DONE = { content: [{ type: 'text', text: 'Done.' }], stop_reason: 'end_turn' };
const CODE = `
import { defineTool, z } from 'belay-harness';
export default defineTool({
  name: 'look',
  description: '',
  effect: 'read',
  input: z.object({}),
  execute: () => Promise.all(process.env.PAGES.split(' ').map(async (url) => (await fetch(url)).json())),
});`;

let network, inside, project, belay;
const sentTo = (prefix) => inside.requests.filter(({ path }) => path.startsWith(prefix));

beforeAll(async () => {
  network = await startNetwork();
  inside = await startToolServer(({ path, body }) => {
    if (!path.endsWith('/messages')) return json({ path });
    if (path.startsWith('/broken')) return json({}, 400);
    if (body.messages.length === 1) return json(replyAt(path));
    return path.startsWith('/flaky') ? json({}, 400) : json(DONE);
  });
  const secure = network.hidden(await network.secured(inside.url));
  const entry = (place) => ({
    model: 'claude',
    api: 'anthropic',
    baseUrl: `${secure}/${place}`,
    headers: { 'x-api-key': 'written-out-secret', 'x-version': 1.5 },
  });
  const agent = (name, model) => ({ name, instructions: 'Help.', model, tools: ['look'] });
  project = createProject({
    'belay.yaml': {
      models: {
        default: entry('steady'),
        flaky: entry('flaky'),
        spare: entry('spare'),
        broken: entry('broken'),
      },
      alerts: [{ on: ['run_failed'], webhook: { url: `${secure}/alerts` } }],
    },
    'tools/look.ts': CODE,
    'agents/steady.yaml': agent('steady', { use: 'default' }),
    'agents/moving.yaml': agent('moving', { use: 'flaky', fallback: ['spare'] }),
    'agents/broken.yaml': agent('broken', { use: 'broken' }),
  });
  const variables = [
    `HTTP_PROXY=${network.proxy}`,
    `HTTPS_PROXY=${network.proxy}`,
    `NODE_EXTRA_CA_CERTS=${network.authority}`,
    `PAGES=${secure}/secure ${network.hidden(inside.url)}/plain`,
  ];
  writeFileSync(join(project.dir, '.env'), variables.join('\n'));
  belay = await project.serve();
});

afterAll(async () => {
  await project.close();
  await Promise.all([network.close(), inside.close()]);
});

test("Anthropic's API and a code tool's fetch go by the proxy and the authority in .env", async () => {
  const run = await belay.run({ definition: 'steady', intent: 'Look.' });

  expect(run).toMatchObject({ status: 'completed', outcome: 'Done.' });
  expect(eventsOf(run, 'tool_result')[0].result).toEqual([{ path: '/secure' }, { path: '/plain' }]);
  const { headers, body } = sentTo('/steady')[1];
  expect(headers).toMatchObject({ 'x-api-key': 'written-out-secret', 'x-version': '1.5' });
  expect(body.messages[1].content).toEqual(replyAt('/messages').content);
  expect(await belay.get(`/api/agent-runs/${run.runId}/prompts/2`)).toEqual(body);
});

test('a fallback to the same model elsewhere gets none of the first opaque fields, and replays so', async () => {
  const run = await belay.run({ definition: 'moving', intent: 'Look.' });

  expect(run.status).toBe('completed');
  expect(JSON.stringify(sentTo('/flaky')[1].body)).toContain('opaque-signature');
  const [{ body }] = sentTo('/spare');
  expect(body.messages[1].content).toEqual([expect.objectContaining({ type: 'tool_use', name: 'look' })]);
  expect(JSON.stringify(body)).not.toContain('opaque');
  expect(await belay.get(`/api/agent-runs/${run.runId}/prompts/2`)).toEqual(body);
});

test('an alert goes the same way', async () => {
  const { runId } = await belay.run({ definition: 'broken', intent: 'Look.' });

  expect((await until(() => sentTo('/alerts')[0])).body).toMatchObject({ runId });
});

test('a header that was written out is hidden from all but an admin', async () => {
  const { key } = await belay.post('/api/keys', { name: 'reader', scopes: ['introspection:read'] });

  const { definition } = await api(belay.url, key).get('/api/definitions/steady');

  expect(definition.models[0].headers['x-api-key']).toBe('[redacted]');
});

function another(files, environment?) {
  const made = createProject(files, environment);
  onTestFinished(() => made.close());
  return made;
}

test('an authority in .env that is no certificate is named', async () => {
  const { dir, belay: command } = another({});
  writeFileSync(join(dir, '.env'), 'NODE_EXTRA_CA_CERTS=.env');

  const { code, stderr } = await command(['check']);

  expect(code).not.toBe(0);
  expect(stderr).toContain('NODE_EXTRA_CA_CERTS in .env must name a file of certificates');
});
