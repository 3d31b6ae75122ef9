import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { eventsOf, keySentFor, until } from '../support/belay.ts';
import { agentWith, answersIn, auto, createScripted, endpointTool, gate } from '../support/scripted.ts';
import { storedText } from '../support/stored-text.ts';
import { drop, hang, json, text } from '../support/tool-server.ts';

/** The part of the token that no escaping changes. */
const TOKEN_CORE = 'Qm4f9aZe1c7Kd2b8';
const TOKEN = `tok/${TOKEN_CORE}+"x`;
const VAULT = 'vault-73c1e0a95d';

const TYPESCRIPT_TOOLS = `
import { defineTool, z } from 'belay-harness';
const input = z.object({ a: z.number(), b: z.number() });
export const add = defineTool({
  name: 'add', description: 'Adds.', effect: 'read', input,
  execute: ({ a, b }, { callId }): { sum: number; callId: string } => ({ sum: a + b, callId }),
});
export const blurt = defineTool({
  name: 'blurt', description: 'Throws a secret.', effect: 'read', retry: { attempts: 1 }, input: z.object({}),
  execute(_args, { secret }) { throw new Error('blurted ' + secret('VAULT')); },
});`;

const JAVASCRIPT_TOOLS = `
import { defineTool, ToolError, z } from 'belay-harness';
export default defineTool({
  name: 'ship', description: 'Ships.', input: z.object({ item: z.string() }),
  async execute({ item }) {
    if (item === 'unicorn') throw new ToolError('It is out of stock.');
    if (item === 'vase') throw new Error('The van crashed.');
    return 'shipped ' + item;
  },
});`;

let scripted, belay;

beforeAll(async () => {
  const files = ({ tools: { url } }) => ({
    'tools/more.yaml': [
      endpointTool(url, 'hasty_read', { effect: 'read', timeout: '200ms', retry: { attempts: 2 } }),
      endpointTool(url, 'hasty_write', { timeout: '2s', settlesWithin: '1s' }),
      endpointTool(url, 'signed', {
        http: { url: `${url}/{place}`, headers: { authorization: 'Bearer ${CRM}' } },
      }),
      endpointTool(url, 'note', {
        effect: 'read',
        http: { method: 'GET', url: `${url}/members/{place}/notes` },
      }),
    ],
    'tools/typed.ts': TYPESCRIPT_TOOLS,
    'tools/plain.js': JAVASCRIPT_TOOLS,
    'agents/more.yaml': agentWith('more', {
      tools: ['hasty_read', 'hasty_write', 'signed', 'note', 'add', 'blurt', 'ship'].map(auto),
    }),
    'agents/careful.yaml': agentWith('careful', {
      tools: ['read', 'idempotent', { name: 'write', authority: 'forbidden' }],
    }),
  });
  scripted = await createScripted(files, { CRM: TOKEN, VAULT });
  belay = await scripted.project.serve();
});
afterAll(() => scripted?.close());

/** A run whose model makes these calls in one step. `answers` is what the model then read, if it was asked. */
async function call(calls, definition = 'agent') {
  const { intent, requests } = scripted.script([{ calls }], { definition });
  const run = await belay.run(intent);
  return { run, requests, answers: requests[1] && answersIn(requests[1]) };
}

const keysOf = ({ requests }) => [...new Set(requests.map(({ headers }) => headers['idempotency-key']))];

test('the calls of one step run side by side, and are answered in their own order', async () => {
  const gates = [gate(), gate(), gate()];
  const endpoints = gates.map(({ opened }) => scripted.endpoint(opened));
  const script = scripted.script([{ calls: endpoints.map((endpoint) => endpoint.call('write')) }]);
  const { runId } = await belay.submit(script.intent);

  await Promise.all(endpoints.map((endpoint) => endpoint.asked()));
  for (const [done, index] of [2, 1, 0].entries()) {
    gates[index].open(text(`answer ${index}`));
    await belay.reaching(runId, (run) => eventsOf(run, 'tool_result').length > done);
  }

  expect(answersIn(await script.asked(2))).toEqual(['answer 0', 'answer 1', 'answer 2']);
});

describe.concurrent('after a failure', () => {
  const down = text('down', 503);
  const ok = '{"ok":true}';

  test.each([
    ['read', 'a 503', [down], 2, ok],
    ['read', 'only 503s', [down, down, down], 3, 'Error: HTTP 503: down'],
    ['idempotent', 'a lost connection and a 503', [drop(), down], 3, ok],
    ['write', 'a 429, which had no effect', [text('later', 429)], 2, ok],
    ['write', 'a 422', [text('no such member', 422)], 1, 'Error: HTTP 422: no such member'],
  ])('a call that is %s and meets %s is answered', async (effect, _what, replies, sent, answer) => {
    const endpoint = scripted.endpoint(...replies);

    const { run, answers } = await call([endpoint.call(effect)]);

    expect(run.status).toBe('completed');
    expect(answers).toEqual([answer]);
    expect(endpoint.requests).toHaveLength(sent);
    expect(eventsOf(run, 'tool_called')).toHaveLength(sent);
    expect(keysOf(endpoint)).toEqual([keySentFor(run, eventsOf(run, 'tool_called')[0].callId)]);
  });

  test.each([
    ['write', 'a 503', [down], 1],
    ['write', 'a lost connection', [drop()], 1],
    ['idempotent', 'only 503s', [down, down, down], 3],
    ['idempotent', 'a 503 and then a 422', [down, text('no', 422)], 2],
  ])('a call that is %s and meets %s waits for a person', async (effect, _what, replies, sent) => {
    const endpoint = scripted.endpoint(...replies);

    const { run, answers } = await call([endpoint.call(effect)]);

    expect(run.status).toBe('waiting');
    expect(eventsOf(run, 'tool_uncertain')).toHaveLength(1);
    expect(answers).toBeUndefined();
    expect(endpoint.requests).toHaveLength(sent);
  });

  test('a tool is not called again before its Retry-After', async () => {
    const endpoint = scripted.endpoint(text('later', 429, { 'retry-after': '2' }));

    const { run } = await call([endpoint.call('write')]);

    const [failedAt, againAt] = [
      eventsOf(run, 'tool_attempt_failed')[0],
      eventsOf(run, 'tool_called')[1],
    ].map(({ at }) => Date.parse(at));
    expect(againAt - failedAt).toBeGreaterThanOrEqual(2000);
  });

  test('a read that times out is tried again, and then fails', async () => {
    const { run, answers } = await call([scripted.endpoint(hang(), hang()).call('hasty_read')], 'more');

    expect(eventsOf(run, 'tool_called')).toHaveLength(2);
    expect(answers).toEqual([expect.stringContaining('timed out after 200ms')]);
  });

  test('a write that times out is hung up on after settlesWithin, and never repeated', async () => {
    const endpoint = scripted.endpoint(hang());

    const { run } = await call([endpoint.call('hasty_write')], 'more');

    expect(eventsOf(run, 'tool_uncertain')).toMatchObject([{ reason: expect.stringContaining('timed out') }]);
    expect(endpoint.requests).toHaveLength(1);
    await until(() => endpoint.requests[0].signal.aborted);
  });
});

describe.concurrent('authority', () => {
  test('a forbidden tool is not offered, and is denied if the model calls it anyway', async () => {
    const endpoint = scripted.endpoint();

    const { run, requests, answers } = await call([endpoint.call('write')], 'careful');

    expect(requests[0].tools.map((tool) => tool.function.name)).toEqual(['read', 'idempotent']);
    expect(eventsOf(run, 'permission_check')).toMatchObject([{ tool: 'write', result: 'denied' }]);
    expect(answers).toEqual([expect.stringContaining('denied')]);
    expect(endpoint.requests).toEqual([]);
  });

  test('by default a read goes ahead, and anything else parks the run for review', async () => {
    const [reviewed, read] = [scripted.endpoint(), scripted.endpoint()];

    const { run } = await call([reviewed.call('idempotent'), read.call('read')], 'careful');

    expect(run).toMatchObject({ status: 'waiting', waitingFor: 'approval' });
    expect(eventsOf(run, 'permission_check')).toMatchObject([{ result: 'review' }, { result: 'allowed' }]);
    expect([reviewed.requests.length, read.requests.length]).toEqual([0, 1]);
  });
});

describe.concurrent('a code tool', () => {
  test('runs from TypeScript and from JavaScript, with its input checked', async () => {
    const { run, answers } = await call(
      [
        { name: 'add', args: { a: 2, b: 3 } },
        { name: 'add', args: { a: 2, b: 'three' } },
        { name: 'ship', args: { item: 'book' } },
        { name: 'ship', args: { item: 'unicorn' } },
      ],
      'more',
    );

    expect(answers).toEqual([
      JSON.stringify({ sum: 5, callId: eventsOf(run, 'reasoning')[0].calls[0].callId }),
      expect.stringContaining('not valid'),
      'shipped book',
      expect.stringContaining('It is out of stock.'),
    ]);
  });

  test('that writes and then throws may have acted', async () => {
    const { run } = await call([{ name: 'ship', args: { item: 'vase' } }], 'more');

    expect(eventsOf(run, 'tool_called')).toHaveLength(1);
    expect(eventsOf(run, 'tool_uncertain')).toMatchObject([
      { reason: expect.stringContaining('van crashed') },
    ]);
  });
});

test('a secret that a tool echoes reaches neither the files, nor the model, nor the output', async () => {
  const echoes = [
    json({ echoed: `Bearer ${TOKEN}` }),
    text(`bad token ${encodeURIComponent(TOKEN)}`, 401),
    text(`${'x'.repeat(200_000)} buried ${TOKEN} ${'x'.repeat(200_000)}`),
  ].map((reply) => scripted.endpoint(reply));

  const { requests, answers } = await call(
    [...echoes.map((it) => it.call('signed')), { name: 'blurt' }],
    'more',
  );

  expect(echoes[0].requests[0].headers.authorization).toBe(`Bearer ${TOKEN}`);
  expect(answers).toMatchObject(
    [/echoed.*redacted/, /bad token/, /Excerpt/, /blurted/].map((it) => expect.stringMatching(it)),
  );
  const stored = storedText(scripted.project.dataDir);
  expect(stored.includes('buried [redacted]')).toBe(true);
  const places = { stored, model: JSON.stringify(requests), ...belay.output };
  const leaks = Object.keys(places).filter((name) =>
    [TOKEN_CORE, VAULT].some((it) => places[name].includes(it)),
  );
  expect(leaks).toEqual([]);
});

test('an argument cannot leave its place in a URL', async () => {
  const ids = ['..', '../admin', '%2e%2e', 'a/b?c=d#e'];

  const { answers } = await call(
    ids.map((id) => ({ name: 'note', args: { place: id } })),
    'more',
  );

  const refused = expect.stringContaining('must not put "." or ".." in the URL path');
  expect(answers).toEqual([refused, refused, refused, '{"ok":true}']);
  expect(scripted.tools.requests.filter(({ method }) => method === 'GET')).toMatchObject([
    { path: '/members/a%2Fb%3Fc%3Dd%23e/notes' },
  ]);
});
