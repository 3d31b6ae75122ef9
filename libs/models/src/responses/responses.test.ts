import { describe, expect, it } from 'vitest';
import { LIMITS } from '@belay/contracts';
import { messageItem, namedEvents } from '../../../../test/support/responses-api.ts';
import { estimateUpperUsd } from '../index.ts';
import { configOf, failureIn, offers, ok, promptOf, replyIn, serve, turnOf } from '../testing/harness.ts';

const api = 'responses';
const hi = { role: 'user', text: 'Hi' };
const thought = (id, fields = {}) => ({
  type: 'reasoning',
  id,
  summary: [],
  encrypted_content: `${id}+/==`,
  ...fields,
});
const callItem = (id) => ({
  type: 'function_call',
  id: `fc_${id}`,
  call_id: id,
  name: 'pay',
  arguments: '{}',
});
const whole = (output, fields = {}) => ok(JSON.stringify({ status: 'completed', output, ...fields }));

/** The second request of a conversation whose first reply is `reply`. */
async function followUp(reply, next = {}) {
  const { server, ask } = await serve(() => (server.requests.length === 1 ? reply : { text: 'Done.' }));
  const tools = offers('pay');
  const turn = turnOf(replyIn(await ask({ api }, { tools })), 1);
  replyIn(await ask({ api, ...next }, { tools, messages: [hi, ...turn, hi] }));
  return server.requests[1];
}

describe.each([true, false])('with stream: %s', (stream) => {
  it('reads text, calls, reasoning and usage, and prices them', async () => {
    const { server, ask } = await serve(({ tools }) => ({
      reasoning: [thought('rs_1', { summary: [{ type: 'summary_text', text: 'Look first.' }] })],
      text: 'One moment.',
      calls: [
        { name: tools[0].function.name, args: { id: 7 }, id: 'call_a' },
        { name: tools[0].function.name, rawArguments: '{"id":' },
      ],
      usage: {
        input_tokens: 1000,
        input_tokens_details: { cached_tokens: 400 },
        output_tokens: 100,
        output_tokens_details: { reasoning_tokens: 60 },
        total_tokens: 1100,
      },
    }));
    const shown = [];
    const answer = await ask(
      {
        api,
        stream,
        price: { input: 2, cachedInput: 1, output: 10 },
        params: { reasoning: { effort: 'low' } },
      },
      { system: 'Be brief.', tools: offers('crm.get') },
      { onText: (text) => shown.push(text) },
    );

    expect(replyIn(answer)).toMatchObject({
      text: 'One moment.',
      thinking: 'Look first.',
      finish: 'complete',
      calls: [
        { tool: 'crm.get', args: { id: 7 }, providerId: 'call_a' },
        { tool: 'crm.get', invalid: expect.stringContaining('not valid JSON') },
      ],
    });
    expect(answer.charge).toEqual({
      usage: {
        inputTokens: 1000,
        outputTokens: 100,
        totalTokens: 1100,
        cachedTokens: 400,
        reasoningTokens: 60,
      },
      usd: 0.0026,
    });
    expect(shown).toEqual(stream ? ['One', ' moment.'] : ['One moment.']);
    expect(server.requests[0].responses).toEqual({
      model: 'test-model',
      instructions: 'Be brief.',
      input: [{ type: 'message', role: 'user', content: 'Hi' }],
      tools: [
        {
          type: 'function',
          name: expect.stringMatching(/^crm_get_/),
          description: 'A tool.',
          parameters: { type: 'object', properties: {} },
          strict: false,
        },
      ],
      reasoning: { effort: 'low' },
      include: ['reasoning.encrypted_content'],
      store: false,
      stream,
    });
  });

  it.each([
    [{ text: 'Hal', finishReason: 'max_output_tokens' }, 'Hal', 'length'],
    [{ finishReason: 'content_filter' }, '', 'filtered'],
    [{ text: '', extra: { content: [{ type: 'refusal', refusal: 'I cannot.' }] } }, 'I cannot.', 'filtered'],
  ])('reads %j', async (reply, text, finish) => {
    const { ask } = await serve(() => reply);
    expect(replyIn(await ask({ api, stream }))).toEqual({ text, finish, calls: [] });
  });

  it('takes a cut connection for a transient failure', async () => {
    const { ask } = await serve(() => ({ text: 'One two three', cut: 'midway' }));
    expect(failureIn(await ask({ api, stream })).kind).toBe('transient');
  });
});

describe('the next request', () => {
  const output = [
    thought('rs_1', { novel: { field: 1 } }),
    callItem('a'),
    thought('rs_2'),
    messageItem('And another.', { phase: 'commentary' }),
    callItem('b'),
  ];

  it('holds the items unchanged and in order, then an output for each call', async () => {
    expect((await followUp(whole(output))).responses.input.slice(1, -2)).toEqual([
      ...output,
      { type: 'function_call_output', call_id: 'a', output: 'ok' },
      { type: 'function_call_output', call_id: 'b', output: 'ok' },
    ]);
  });

  it.each([{ model: 'another' }, { api: 'chat' }])('holds no reasoning or item id for %j', async (next) => {
    const request = await followUp(whole(output), next);
    expect(JSON.stringify(request)).not.toMatch(/rs_\d|fc_|msg_/);
    expect(request.messages[1]).toMatchObject({ content: 'And another.', tool_calls: [{}, {}] });
  });

  it('leaves out reasoning that was not encrypted, and the ids that depend on it', async () => {
    const { responses } = await followUp(
      whole([thought('rs_1', { encrypted_content: null }), callItem('a')]),
    );
    expect(responses.input[1]).toEqual({ type: 'function_call', call_id: 'a', name: 'pay', arguments: '{}' });
  });

  it('leaves out reasoning that led to nothing', async () => {
    const { responses } = await followUp(whole([thought('rs_1')], { status: 'incomplete' }));
    expect(responses.input).toMatchObject([{ role: 'user' }]);
  });

  it('pairs calls that came with the same id', async () => {
    const { input } = (await followUp(whole([callItem('a'), callItem('a')]))).responses;
    const [first, second, ...answered] = input.flatMap((item) => item.call_id ?? []);
    expect(first).not.toBe(second);
    expect(answered).toEqual([first, second]);
  });
});

it.each([
  [{ include: null }, undefined],
  [
    { include: ['message.output_text.logprobs'] },
    ['reasoning.encrypted_content', 'message.output_text.logprobs'],
  ],
])('stays stateless with the params %j', async (params, include) => {
  const { server, ask } = await serve(() => ({ text: 'Hello' }));
  await ask({ api, params: { ...params, store: true, previous_response_id: 'resp_0', tool_choice: 'auto' } });
  const { model: _model, input: _input, ...rest } = server.requests[0].responses;
  expect(rest).toEqual({ include, store: false, stream: true });
});

it('takes the final answer for the text, without the commentary', async () => {
  const said = [
    messageItem('Let me see.', { phase: 'commentary' }),
    messageItem('{}', { phase: 'final_answer' }),
  ];
  const { ask } = await serve(() => whole(said));
  expect(replyIn(await ask({ api })).text).toBe('{}');
});

it('uses the streamed items where the last event does not repeat them', async () => {
  const done = { type: 'response.output_item.done', output_index: 0, item: messageItem('Hello') };
  const { ask } = await serve(() =>
    ok(namedEvents(done, { type: 'response.completed', response: { output: [] } })),
  );
  expect(replyIn(await ask({ api })).text).toBe('Hello');
});

describe('a failure', () => {
  const failed = (code, usage = null) =>
    ok(
      namedEvents({
        type: 'response.failed',
        response: { status: 'failed', error: { code, message: 'No.' }, usage },
      }),
    );

  it.each([
    ['a server error', failed('server_error'), 'transient', 'No.'],
    ['a refused prompt', failed('invalid_prompt'), 'permanent', 'No.'],
    ['a long prompt', failed('context_length_exceeded'), 'overflow', 'No.'],
    [
      'an error event',
      ok(namedEvents({ type: 'error', code: 'rate_limit_exceeded', message: 'Wait.' })),
      'transient',
      'Wait.',
    ],
    [
      'a nested error',
      ok(namedEvents({ type: 'error', error: { type: 'insufficient_quota', message: 'Pay.' } })),
      'permanent',
      'Pay.',
    ],
    [
      'an unstreamed error',
      whole([], { status: 'failed', error: { code: 'server_error', message: 'No.' } }),
      'transient',
      'No.',
    ],
    ['a cancelled response', whole([], { status: 'cancelled' }), 'transient', 'gave up'],
    [
      'a stream with no last event',
      ok(namedEvents({ type: 'response.output_item.done', item: callItem('a') })),
      'transient',
      'before it was finished',
    ],
    ['a chat completion', ok('{"choices":[]}'), 'transient', 'not a response'],
    ['a web page', ok('<html></html>'), 'transient', 'not a response'],
    ['too many calls', whole(Array(LIMITS.callsPerStep + 1).fill(callItem('a'))), 'permanent', 'tool calls'],
  ])('is classified: %s', async (_name, reply, kind, words) => {
    const { ask } = await serve(() => reply);
    expect(failureIn(await ask({ api }))).toMatchObject({ kind, message: expect.stringContaining(words) });
  });

  it('is charged for', async () => {
    const { ask } = await serve(() => failed('server_error', { input_tokens: 7, output_tokens: 2 }));
    expect(await ask({ api })).toMatchObject({ ok: false, charge: { usage: { totalTokens: 9 } } });
  });
});

it('bounds the estimate by max_output_tokens, which Chat Completions does not heed', async () => {
  const config = { price: { input: 0, output: 10 }, params: { max_output_tokens: 100, max_tokens: 500 } };
  expect(await estimateUpperUsd(configOf({ ...config, api }), promptOf(), {})).toBe(0.001);
  expect(await estimateUpperUsd(configOf(config), promptOf(), {})).toBe(0.005);
});
