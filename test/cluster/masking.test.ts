// A card number goes in at every door, and is then looked for wherever Belay writes.
import { Client, StreamableHTTPClientTransport } from '@modelcontextprotocol/client';
import { connect } from '@nats-io/transport-node';
import { afterAll, beforeAll, expect, test } from 'vitest';
import { eventsOf } from '../support/belay.ts';
import { startNats } from '../support/nats.ts';
import { agentWith, auto, createScripted } from '../support/scripted.ts';
import { storedText } from '../support/stored-text.ts';
import { json, startToolServer, text } from '../support/tool-server.ts';
import { runsOf, runsReaching } from '../support/triggered.ts';

const [TYPED, CARD] = ['4000 0566 5566 5556', '[card_number ending 5556]'];
const IN_ANY_FORM = /4000\D?0566|ada@example|bob@example/i;
const privacy = { mask: ['card_number', 'email'] };
const base64 = (content) => Buffer.from(content).toString('base64');
const LIST = { items: ['ada', 'bob'].map((name) => ({ email: `${name}@example.com`, card: TYPED })) };
const GREETER = agentWith('greeter', {
  triggers: [{ subject: 'shop.joined', id: 'input.email', intent: 'script-0' }],
});

let nats, client, traces, world, belay;

const filesFor = ({ tools }) => ({
  'tools/more.yaml': [
    { name: 'account', effect: 'read', http: { url: `${tools.url}/place-0` } },
    { name: 'issue', ref: 'result.to', http: { url: `${tools.url}/place-1` } },
    { name: 'parcel', wait: { event: 'arrived', key: 'args.key', timeout: '1h' } },
    { name: 'delegate', agent: 'plain' },
  ],
  'agents/agent.yaml': agentWith('agent', {
    privacy,
    context: [{ name: 'account', tool: 'account' }],
    tools: [
      { ...auto('read'), lookup: [{ name: 'it', tool: 'account' }] },
      { name: 'write', authority: 'review' },
      ...['issue', 'parcel', 'delegate'].map(auto),
    ],
  }),
  'agents/greeter.yaml': GREETER,
  'agents/plain.yaml': agentWith('plain'),
  'agents/keyed.yaml': agentWith('keyed', {
    privacy: { ...privacy, subject: 'input.who' },
    input: { type: 'object', properties: { who: { type: 'string', pattern: '^[^[]+$' } } },
    thread: { key: 'input.who' },
    memory: { key: 'input.who' },
  }),
  'agents/partner.yaml': { name: 'partner', driver: 'mcp_external', privacy, tools: ['read'] },
  'agents/lister.yaml': agentWith('lister', {
    privacy,
    triggers: [
      {
        subject: 'shop.listed',
        intent: 'script-0 {{ item.card }}',
        forEach: { tool: 'account', items: 'result.items', id: 'item.email' },
      },
    ],
  }),
});

beforeAll(async () => {
  [nats, traces] = await Promise.all([startNats(), startToolServer(() => json({}))]);
  world = await createScripted(filesFor, {
    BELAY_NATS_URL: nats.url,
    BELAY_LOG_LEVEL: 'debug',
    OTEL_EXPORTER_OTLP_ENDPOINT: traces.url,
    OTEL_EXPORTER_OTLP_PROTOCOL: 'http/json',
    OTEL_INSTRUMENTATION_GENAI_CAPTURE_MESSAGE_CONTENT: 'true',
  });
  world.script();
  world.endpoint(...Array.from({ length: 50 }, () => json(LIST)));
  world.endpoint(json({ to: 'ada@example.com' }));
  [belay, client] = await Promise.all([world.project.serve(), connect({ servers: nats.url })]);
});

afterAll(async () => {
  await client.close();
  await world.close();
  await Promise.all([nats.stop(), traces.close()]);
});

test('an intent, what tools say, a signal, a decision and an outcome are masked', async () => {
  const large = json({ filler: 'x '.repeat(200_000), [TYPED]: 4000056655665556 });
  const outside = world.endpoint(large, text(`No card ${TYPED}.`, 400));
  const steps = [outside.call('read'), outside.call('read', { n: 2 }), { name: 'issue', args: {} }];
  steps.push({ name: 'parcel', args: { key: 'p' } }, outside.call('write'));
  const { intent, tag } = world.script(steps.map((call) => ({ calls: [call] })));
  const attachments = [{ mediaType: 'text/plain', name: `${TYPED}.txt`, data: base64(`Filed: ${TYPED}`) }];
  const given = { card: TYPED };
  const sent = {
    ...intent,
    id: 'all',
    intent: `${tag} ${TYPED}`,
    input: given,
    metadata: given,
    attachments,
  };
  await belay.post('/api/signals', { id: 's', event: 'arrived', key: 'p', data: given });

  const { runId } = await belay.submit(sent);
  const waiting = await belay.reaching(runId, ({ waitingFor }) => waitingFor === 'approval');
  const [{ approvalId, args }] = eventsOf(waiting, 'approval_requested');
  const decision = { decision: 'approve', note: TYPED, args: { ...args, ...given } };
  await belay.post(`/api/approvals/${approvalId}`, decision);
  const run = await belay.ended(runId);
  const outcome = await belay.post('/api/business-outcomes', {
    id: 'o',
    name: 'used',
    ref: 'ada@example.com',
  });

  expect(run).toMatchObject({ status: 'completed', title: `${tag} ${CARD}`, metadata: { card: CARD } });
  expect(outcome.runId).toBe(runId);
  expect(outside.requests.at(-1).body).toEqual({ card: CARD });
  for (const words of [`Filed: ${CARD}`, `No card ${CARD}.`])
    expect(JSON.stringify(world.model.requests.at(-1))).toContain(words);

  // A resend is masked as its run was, whatever the latest version says.
  world.project.write({
    'agents/agent.yaml': {
      ...filesFor(world)['agents/agent.yaml'],
      privacy: { mask: ['iban', ...privacy.mask, { name: 'tag', pattern: 'card|Filed' }] },
    },
  });
  expect(await world.project.belay(['publish'])).toMatchObject({ code: 0 });
  expect(await belay.get('/api/definitions/agent')).toMatchObject({ version: 2 });
  expect(await belay.submit(sent)).toMatchObject({ runId });
});

test('intents by NATS, chat and MCP, and a trigger with its list, are masked', async () => {
  const words = `script-0 ${TYPED}`;
  client.publish('belay.intents.lister', JSON.stringify({ intent: words }));
  client.publish('shop.listed', JSON.stringify({ card: TYPED }));
  const { token } = await belay.post('/api/sessions', { definition: 'lister', input: { card: TYPED } });
  const chat = await fetch(`${belay.url}/api/chat`, {
    method: 'POST',
    headers: { authorization: `Bearer ${token}`, 'content-type': 'application/json' },
    body: JSON.stringify({ messages: [{ id: 'm', role: 'user', parts: [{ type: 'text', text: words }] }] }),
  });
  await chat.text();
  const { key } = await belay.post('/api/keys', { name: 'p', scopes: ['tools:read'], definition: 'partner' });
  const mcp = new Client({ name: 'partner', version: '1' });
  const requestInit = { headers: { authorization: `Bearer ${key}` } };
  await mcp.connect(new StreamableHTTPClientTransport(new URL(`${belay.url}/api/mcp`), { requestInit }));
  const outside = world.endpoint();
  await mcp.callTool({ name: 'read', arguments: outside.call('read', { card: TYPED }).args });
  await mcp.close();

  expect((await outside.asked()).body).toEqual({ card: CARD });
  const titles = (await runsReaching(belay, 'lister', 4)).map(({ title }) => title);
  expect(titles).toEqual(Array(4).fill(`script-0 ${CARD}`));
});

test('two addresses stay two people, and a card number is no key', async () => {
  const as = (who, thread, replies = []) =>
    world.script(replies, { definition: 'keyed', input: { who }, thread });
  const refusal = async (...how) =>
    (await belay.request('POST', '/api/agent-runs', as(...how).intent)).status;
  const note = { calls: [{ name: 'remember', args: { note: 'likes tea' } }] };
  const [again, bob] = [as('ada@example.com', 'two'), as('bob@example.com', 'three')];

  const first = await belay.run(as('ada@example.com', 'one', [note]).intent);
  await Promise.all([belay.run(again.intent), belay.run(bob.intent)]);
  // Its input is now a placeholder, which the schema's pattern does not allow.
  const fork = await belay.post(`/api/agent-runs/${first.runId}/fork`, { at: first.events.at(-1).seq });
  await belay.ended(fork.runId);

  expect([again, bob].map(({ requests }) => JSON.stringify(requests).includes('likes tea'))).toEqual([
    true,
    false,
  ]);
  expect([await refusal('bob@example.com', 'one'), await refusal(TYPED, 'four')]).toEqual([409, 400]);
  const { runs } = await belay.post('/api/erasures', { subject: 'ada@example.com', dryRun: true });
  expect([runs.length, (await runsOf(belay, 'keyed')).length]).toEqual([3, 4]);
});

test('none of it is in the store, in what the model was sent, in the log or in a trace', async () => {
  await belay.stop();
  const places = {
    store: storedText(world.project.dataDir),
    model: JSON.stringify(world.model.requests),
    traces: JSON.stringify(traces.requests.map(({ body }) => body)),
  };

  for (const [place, held] of Object.entries(places))
    expect([held.includes(CARD), IN_ANY_FORM.exec(held)?.[0]], place).toEqual([true, undefined]);
  expect(places.store.includes(base64(`Filed: ${TYPED}`))).toBe(false);
  expect(belay.output.stderr).toContain('A trigger fired.');
  expect(belay.output.stderr).not.toMatch(IN_ANY_FORM);
});

test('a parent masks what a child without its mask hands back', async () => {
  belay = await world.project.serve();
  const child = world.script([{ text: `It is ${TYPED}.` }]);
  const parent = world.script([{ calls: [{ name: 'delegate', args: { intent: child.tag } }] }]);

  const run = await belay.run(parent.intent);

  expect(JSON.stringify(eventsOf(run, 'tool_result'))).toContain(`It is ${CARD}.`);
  expect(JSON.stringify(run)).not.toMatch(IN_ANY_FORM);
});

test("a trigger's message is not run again when its id comes to be masked", async () => {
  const send = (email) => client.publish('shop.joined', JSON.stringify({ email }));
  send('cy@example.com');
  await runsReaching(belay, 'greeter', 1);
  world.project.write({ 'agents/greeter.yaml': { ...GREETER, privacy } });
  expect(await world.project.belay(['publish'])).toMatchObject({ code: 0 });

  send('cy@example.com');
  send('di@example.com');

  await runsReaching(belay, 'greeter', 2);
  await belay.stop();
  const maskedIds = storedText(world.project.dataDir).match(/shop\.joined:\[email #\w{16}/g);
  expect(new Set(maskedIds).size).toBe(1);
});
