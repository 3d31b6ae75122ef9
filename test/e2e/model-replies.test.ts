import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { eventsOf, settingsFor } from '../support/belay.ts';
import { errorReply } from '../support/model-server.ts';
import { agentWith, answersIn, auto, createScripted, endpointTool } from '../support/scripted.ts';

const LONG_NAME = 'x'.repeat(67);
const ODD_NAMES = [LONG_NAME, `${LONG_NAME}y`, 'crm.search', 'crm_search'];
let scripted, belay;

beforeAll(async () => {
  scripted = await createScripted(({ model, tools }) => {
    const price = { input: 10, output: 20, cachedInput: 1 };
    const main = settingsFor(model, { price, retry: { attempts: 3 } }).models.default;
    // oxlint-disable-next-line unicorn/no-thenable -- a rule's field, and never a function
    const rules = [{ when: 'true', then: 'forbidden', reason: 'no searching today' }];
    return {
      'belay.yaml': {
        models: { default: main, hasty: { ...main, timeout: '200ms', retry: { attempts: 2 } } },
      },
      'tools/more.yaml': [
        { name: 'ping', effect: 'read', http: { url: `${tools.url}/ping` } },
        ...ODD_NAMES.map((name) => endpointTool(tools.url, name, { description: name })),
      ],
      'agents/agent.yaml': agentWith('agent', { tools: ['ping', auto('write')] }),
      'agents/hasty.yaml': agentWith('hasty', { model: 'hasty' }),
      'agents/odd.yaml': agentWith('odd', {
        tools: ODD_NAMES.map((name) => ({ ...auto(name), ...(name === 'crm.search' && { rules }) })),
      }),
    };
  });
  belay = await scripted.project.serve();
});
afterAll(() => scripted?.close());

async function play(replies, fields?) {
  const { intent, requests } = scripted.script(replies, fields);
  return { run: await belay.run(intent), requests };
}

const raw = (type, body) => ({ status: 200, headers: { 'content-type': type }, body });
const whole = (value) => raw('application/json', JSON.stringify(value));
const stream = (...chunks) =>
  raw(
    'text/event-stream',
    chunks.map((chunk) => `data: ${chunk === '[DONE]' ? chunk : JSON.stringify(chunk)}\n\n`),
  );
const delta = (fields, finish_reason = null) => ({ choices: [{ index: 0, delta: fields, finish_reason }] });

describe.concurrent('a call', () => {
  test.each([
    ['broken JSON', { name: 'ping', rawArguments: '{"a":' }, 'not valid JSON'],
    ['null', { name: 'ping', rawArguments: 'null' }, 'not null'],
    ['an array', { name: 'ping', rawArguments: '[]' }, 'not an array'],
    ['an argument of the wrong type', { name: 'write', args: { place: 7 } }, 'place'],
    ['no arguments where one is required', { name: 'write', rawArguments: '' }, 'place'],
    ['an unknown tool', { name: 'no such.tool' }, 'There is no tool named "no such.tool"'],
  ])('with %s is not made: the model reads why, and goes on', async (_what, call, why) => {
    const { run, requests } = await play([{ calls: [call] }]);

    expect(run).toMatchObject({ status: 'completed', outcome: 'Done.' });
    expect(eventsOf(run, 'tool_result')).toMatchObject([{ ok: false, cause: 'invalid' }]);
    expect([...eventsOf(run, 'permission_check'), ...eventsOf(run, 'tool_called')]).toEqual([]);
    expect(answersIn(requests[1])).toEqual([expect.stringContaining(why)]);
  });

  test.each([
    ['empty', ''],
    ['absent', undefined],
  ])('with %s arguments is made with {}', async (_what, args) => {
    const tool_calls = [{ id: 'a', type: 'function', function: { name: 'ping', arguments: args } }];

    const { run } = await play([
      whole({ choices: [{ message: { tool_calls }, finish_reason: 'tool_calls' }] }),
    ]);

    expect(eventsOf(run, 'tool_called').map((event) => event.args)).toEqual([{}]);
    expect(eventsOf(run, 'tool_result')).toMatchObject([{ ok: true }]);
  });

  test.each([
    ['call_0 in two steps', [['call_0'], ['call_0']]],
    ['empty ids', [['', '']]],
    ['three identical calls in one step', [['same', 'same', 'same']]],
  ])('stays its own with %s', async (_what, steps) => {
    const endpoint = scripted.endpoint();
    const count = steps.flat().length;

    const { run, requests } = await play(
      steps.map((ids) => ({ calls: ids.map((id) => ({ ...endpoint.call('write'), id })) })),
    );

    expect(run.status).toBe('completed');
    expect(endpoint.requests).toHaveLength(count);
    expect(new Set(endpoint.requests.map(({ headers }) => headers['idempotency-key'])).size).toBe(count);
    const wireIds = requests.at(-1).messages.flatMap(({ tool_call_id: id }) => (id ? [id] : []));
    expect(new Set(wireIds).size).toBe(count);
  });

  test('of a long or dotted name goes by a stable alias, and policy sees the real name', async () => {
    const endpoint = scripted.endpoint();
    const callAll = ({ tools }) => ({ calls: tools.map((tool) => endpoint.call(tool.function.name)) });

    const { run, requests } = await play([callAll], { definition: 'odd' });

    // The model server refuses names that are illegal or not unique.
    expect(run.status).toBe('completed');
    expect(requests[1].tools).toEqual(requests[0].tools);
    expect(requests[1].messages[2].tool_calls.map((call) => call.function.name)).toEqual(
      requests[0].tools.map((tool) => tool.function.name),
    );
    expect(eventsOf(run, 'permission_check')).toMatchObject(
      ODD_NAMES.map((tool) => ({ tool, result: tool === 'crm.search' ? 'denied' : 'allowed' })),
    );
    expect(endpoint.requests).toHaveLength(3);
  });
});

describe.concurrent('a failed attempt', () => {
  const half = delta({ content: 'Half an' });
  const error = { error: { message: 'The upstream fell over.' } };
  const ping = { index: 0, id: 'a', type: 'function', function: { name: 'ping', arguments: '{}' } };

  test.each([
    ['a connection lost before the reply', { cut: 'before' }],
    ['a connection lost midway', { text: 'Half an answer', cut: 'midway' }],
    ['a stream that ends before its finish', stream(half)],
    ['a stream that ends after a whole call', stream(delta({ tool_calls: [ping] }))],
    ['an error inside a 200 stream', stream(half, error, '[DONE]')],
    ['an error as the body of a 200', whole(error)],
    ['a 503', errorReply(503, 'Overloaded.')],
  ])('is recorded and tried again after %s', async (_what, reply) => {
    const { run, requests } = await play([reply]);

    expect(eventsOf(run, 'model_failed')).toMatchObject([{ step: 1, attempt: 1, kind: 'transient' }]);
    expect(eventsOf(run, 'reasoning')).toMatchObject([{ text: 'Done.', calls: [] }]);
    expect(run).toMatchObject({ status: 'completed', outcome: 'Done.' });
    expect(requests).toEqual([requests[0], requests[0]]);
  });

  test('is not tried again before Retry-After', async () => {
    const limited = errorReply(429, 'Slow down.');
    let askedAgainAt;
    const again = () => ((askedAgainAt = Date.now()), { text: 'Done.' });

    const { run } = await play([{ ...limited, headers: { ...limited.headers, 'retry-after': '2' } }, again]);

    const [{ at, retryAt }] = eventsOf(run, 'model_failed');
    expect(Date.parse(retryAt) - Date.parse(at)).toBeGreaterThanOrEqual(2000);
    expect(askedAgainAt).toBeGreaterThanOrEqual(Date.parse(retryAt));
    expect(run.status).toBe('completed');
  });

  test.each([
    ['at once if it is permanent', 401, 1],
    ['when the attempts run out', 500, 3],
  ])('ends the run %s', async (_when, status, attempts) => {
    const { run, requests } = await play(Array(4).fill(errorReply(status, 'Not today.')));

    expect(run).toMatchObject({
      status: 'failed',
      fault: 'model',
      outcome: expect.stringContaining('Not today.'),
    });
    expect(eventsOf(run, 'model_failed')).toHaveLength(attempts);
    expect(requests).toHaveLength(attempts);
  });

  test('is what a silent model comes to', async () => {
    const silence = () => new Promise(() => {});

    const { run } = await play([silence, silence], { definition: 'hasty' });

    expect(run).toMatchObject({
      status: 'failed',
      fault: 'model',
      outcome: expect.stringContaining('200ms'),
    });
    expect(eventsOf(run, 'model_failed')).toHaveLength(2);
  });
});

describe.concurrent('a reply cut off by length', () => {
  test('never passes as complete', async () => {
    const { run } = await play([{ text: 'The first half', finishReason: 'length' }]);

    expect(run).toMatchObject({ status: 'stopped', fault: 'model', unmet: ['a complete answer'] });
    expect(eventsOf(run, 'reasoning')).toMatchObject([{ text: 'The first half', finish: 'length' }]);
  });

  test('makes none of its calls, even one that looks whole', async () => {
    const endpoint = scripted.endpoint();

    const { requests } = await play([{ calls: [endpoint.call('write')], finishReason: 'length' }]);

    expect(endpoint.requests).toEqual([]);
    expect(answersIn(requests[1])).toEqual([expect.stringContaining('length limit')]);
  });
});

test('cached tokens reported in two chunks count once, at the cache rate', async () => {
  const usage = {
    prompt_tokens: 1200,
    completion_tokens: 50,
    total_tokens: 1250,
    prompt_tokens_details: { cached_tokens: 1000 },
  };

  const { run } = await play([
    stream({ ...delta({ content: 'Hi.' }, 'stop'), usage }, { choices: [], usage }, '[DONE]'),
  ]);

  expect(eventsOf(run, 'reasoning')[0].usage).toMatchObject({ inputTokens: 1200, cachedTokens: 1000 });
  expect(run).toMatchObject({ tokens: 1250, usd: (200 * 10 + 1000 * 1 + 50 * 20) / 1e6 });
});
