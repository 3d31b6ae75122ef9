import { createHmac } from 'node:crypto';
import { afterAll, beforeAll, expect, test } from 'vitest';
import { ADMIN_KEY, createProject, settingsFor, until } from '../support/belay.ts';
import { errorReply, startModelServer } from '../support/model-server.ts';
import { drop, hang, json, startToolServer } from '../support/tool-server.ts';

const SECRET = 'a-signing-secret';
const ALL = [
  'run_failed',
  'run_stopped',
  'tool_failed',
  'tool_uncertain',
  'approval_requested',
  'budget_exhausted',
];

let model, tools, receiver, project, belay;
let flakyIsUp = false;

const received = (path, runId) =>
  receiver.requests.filter((request) => request.path === path && request.body.runId === runId);
const settings = (more = []) =>
  settingsFor(
    model,
    {},
    {
      budgets: { nothing: { limit: 0, per: 'total' } },
      alerts: [
        { on: ALL, webhook: { url: '${ALERT_URL}/dead' } },
        { on: ALL, webhook: { url: '${ALERT_URL}/all', secret: '${ALERT_SECRET}' } },
        { on: ['run_failed'], webhook: { url: '${ALERT_URL}/flaky' } },
        ...more,
      ],
    },
  );

beforeAll(async () => {
  // The intent names the tool to call.
  model = await startModelServer(({ messages }) => {
    const { role, content } = messages.at(-1);
    if (content === 'refuse') return errorReply(401, 'Bad key.');
    if (content === 'ramble') return { text: 'And then', finishReason: 'length' };
    return role === 'user' ? { calls: [{ name: content, args: {} }] } : { text: 'Done.' };
  });
  tools = await startToolServer(({ path }) => (path === '/lost' ? drop() : json({ error: 'no' }, 404)));
  receiver = await startToolServer(({ path }) => {
    if (path === '/dead') return hang();
    return json({}, path === '/flaky' && !flakyIsUp ? 503 : 200);
  });
  const names = ['broken', 'lost', 'risky', 'dear'];
  project = createProject(
    {
      'belay.yaml': settings(),
      'tools/all.yaml': names.map((name) => ({ name, http: { url: `${tools.url}/${name}` } })),
      'agents/agent.yaml': {
        name: 'agent',
        tools: [
          { name: 'broken', authority: 'auto' },
          { name: 'lost', authority: 'auto' },
          { name: 'risky', authority: 'review' },
          { name: 'dear', authority: 'auto', spend: [{ budget: 'nothing', amount: 1 }] },
        ],
      },
    },
    { ALERT_URL: receiver.url, ALERT_SECRET: SECRET },
  );
  belay = await project.serve();
});

afterAll(async () => {
  await project.close();
  await Promise.all([model.close(), tools.close(), receiver.close()]);
});

test.each([
  ['refuse', ['run_failed']],
  ['ramble', ['run_stopped']],
  ['broken', ['tool_failed']],
  ['lost', ['approval_requested', 'tool_uncertain']],
  ['risky', ['approval_requested']],
  ['dear', ['budget_exhausted']],
])('%s raises %j, signed, although another receiver hangs', async (intent, types) => {
  const run = await belay.run({ definition: 'agent', intent });
  await until(() => received('/all', run.runId).length >= types.length);

  const alerts = received('/all', run.runId);
  expect(alerts.map(({ body }) => body.type).toSorted()).toEqual(types);
  for (const { headers, body } of alerts) {
    const signed = `${headers['webhook-id']}.${headers['webhook-timestamp']}.${JSON.stringify(body)}`;
    expect(headers['webhook-signature']).toBe(
      `v1,${createHmac('sha256', SECRET).update(signed).digest('base64')}`,
    );
    expect(body).toMatchObject({
      id: headers['webhook-id'],
      definition: 'agent',
      event: run.events[body.event.seq],
    });
  }
});

test('metrics show the alerts that a receiver has not taken', async () => {
  await belay.run({ definition: 'agent', intent: 'refuse' });
  const scrape = async () =>
    (await fetch(`${belay.url}/metrics`, { headers: { authorization: `Bearer ${ADMIN_KEY}` } })).text();
  const stuck = /^belay_outbox_stuck\{channel="alerts-\w+",receiver="\$\{ALERT_URL\}"\} [1-9]/gm;
  await until(async () => (await scrape()).match(stuck)?.length === 2);
  expect(await scrape()).toMatch(/^belay_outbox_dropped_total\{.*\} 0$/m);
});

test('an alert that could not be delivered survives kill -9, under the same id', async () => {
  const { runId } = await belay.run({ definition: 'agent', intent: 'refuse' });
  const [{ body: sent }] = await until(() => received('/all', runId).length > 0 && received('/all', runId));
  await until(() => receiver.requests.some(({ path }) => path === '/flaky'));
  await belay.kill();
  const refusedTries = received('/flaky', runId).length;
  flakyIsUp = true;
  belay = await project.serve();

  const retried = await until(() => received('/flaky', runId)[refusedTries]);
  expect(retried.body).toEqual(sent);
});

test('a webhook that is added later gets nothing from before', async () => {
  project.write({
    'belay.yaml': settings([{ on: ['run_failed'], webhook: { url: '${ALERT_URL}/new' } }]),
    'agents/marker.yaml': { name: 'marker' },
  });
  await until(async () => (await belay.request('GET', '/api/definitions/marker')).status === 200);
  const { runId } = await belay.run({ definition: 'agent', intent: 'refuse' });

  await until(() => received('/new', runId).length > 0);
  expect(receiver.requests.filter(({ path }) => path === '/new')).toHaveLength(1);
});
