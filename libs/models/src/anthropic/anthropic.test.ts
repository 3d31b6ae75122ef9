import { describe, expect, it } from 'vitest';
import { LIMITS } from '@belay/contracts';
import { json, text } from '../../../../test/support/tool-server.ts';
import { estimateUpperUsd, requestOf } from '../index.ts';
import { conversationAfter, REPLIES, serveRaw, SIGNED } from '../testing/endpoints.ts';
import { chargeOf, configOf, events, failureIn, offers, promptOf, replyIn } from '../testing/harness.ts';

const api = 'anthropic';
const CACHED = { cache_control: { type: 'ephemeral' } };
const bodyFor = (prompt, params = {}) => requestOf(configOf({ api, params }), 'claude', promptOf(prompt));
const answerTo = async (reply) => (await serveRaw(() => reply)).ask({ api });

describe('a request', () => {
  const calls = ['a', 'b'].map((callId) => ({ callId, tool: 'shop.look', args: { id: callId } }));
  const conversation = {
    system: 'Be brief.',
    tools: offers('pay', 'shop.look'),
    messages: [
      { role: 'user', text: 'Hi' },
      { role: 'assistant', model: 'other', text: '', calls: [] },
      { role: 'user', text: ' ' },
      { role: 'assistant', model: 'other', text: '\n', calls },
      { role: 'tool', callId: 'a', tool: 'shop.look', ok: true, text: 'Found' },
      { role: 'tool', callId: 'b', tool: 'shop.look', ok: false, text: 'Gone' },
      { role: 'user', text: 'Go on' },
    ],
  };

  it('alternates its turns, and caches the tools, the instructions and the conversation', () => {
    const body = bodyFor(conversation);
    const [{ name }, [a, b]] = [body.tools[1], body.messages[1].content.map(({ id }) => id)];
    expect([name, a, b].join('')).toMatch(/^[\w-]+$/);
    const tool = { description: 'A tool.', input_schema: expect.objectContaining({ type: 'object' }) };
    expect(body).toEqual({
      model: 'claude',
      max_tokens: 16_384,
      stream: true,
      tools: [
        { name: 'pay', ...tool },
        { name, ...tool, ...CACHED },
      ],
      system: [{ type: 'text', text: 'Be brief.', ...CACHED }],
      messages: [
        {
          role: 'user',
          content: [
            { type: 'text', text: 'Hi' },
            { type: 'text', text: '(empty)' },
          ],
        },
        {
          role: 'assistant',
          content: [
            { type: 'tool_use', id: a, name, input: { id: 'a' } },
            { type: 'tool_use', id: b, name, input: { id: 'b' } },
          ],
        },
        {
          role: 'user',
          content: [
            { type: 'tool_result', tool_use_id: a, content: 'Found' },
            { type: 'tool_result', tool_use_id: b, content: 'Gone', is_error: true },
            { type: 'text', text: 'Go on', ...CACHED },
          ],
        },
      ],
    });
  });

  it('caches as params say, and never a lone question', () => {
    const hourly = { cache_control: { type: 'ephemeral', ttl: '1h' } };
    expect(JSON.stringify(bodyFor(conversation, hourly)).match(/"1h"/g)).toHaveLength(3);
    expect(JSON.stringify(bodyFor(conversation, { cache_control: null }))).not.toContain('cache_control');
    expect(JSON.stringify(bodyFor({}))).not.toContain('cache_control');
  });

  it.each([
    [{ max_tokens: 100 }, 100],
    [{ thinking: { type: 'enabled', budget_tokens: 20_000 } }, 28_192],
  ])('with %j is bounded, and reserved for, at %i tokens', async (params, tokens) => {
    expect(bodyFor({}, params).max_tokens).toBe(tokens);
    const config = configOf({ api, params, price: { input: 0, output: 1 } });
    expect(await estimateUpperUsd(config, promptOf(), {})).toBe(tokens / 1e6);
  });

  it('holds signed thinking in its place among text and calls', async () => {
    const [, call] = REPLIES.anthropic.content;
    const hidden = { type: 'redacted_thinking', data: 'sealed' };
    const content = [SIGNED, { type: 'text', text: 'Looking.' }, call, hidden, { ...call, id: 'second' }];
    const { ask, sent } = await serveRaw(() => json({ content, stop_reason: 'tool_use' }));
    await ask({ api }, { messages: conversationAfter(await ask({ api })) });
    expect(sent().messages[1]).toEqual({ role: 'assistant', content });
  });
});

describe('a reply', () => {
  const begun = { type: 'message_start', message: { usage: { input_tokens: 50, output_tokens: 1 } } };
  const call = { type: 'content_block_start', index: 0, content_block: REPLIES.anthropic.content[1] };
  const piece = (partial_json) => ({ type: 'content_block_delta', index: 0, delta: { partial_json } });
  const stop = (stop_reason) => ({
    type: 'message_delta',
    delta: { stop_reason },
    usage: { input_tokens: null, output_tokens: 9 },
  });

  it('keeps long integers, and the counts that its last event leaves out', async () => {
    const body = events(
      begun,
      call,
      piece('{"id":17900000'),
      { type: 'novel' },
      piece('00000000123}'),
      stop('tool_use'),
    );
    expect(await answerTo(text(body))).toMatchObject({
      reply: { calls: [{ tool: 'look', args: { id: '1790000000000000123' } }], finish: 'complete' },
      charge: { usage: { inputTokens: 50, outputTokens: 9 } },
    });
  });

  it.each([
    ['max_tokens', 'length'],
    ['model_context_window_exceeded', 'length'],
    ['refusal', 'filtered'],
  ])('that %s stops inside a call is %s', async (reason, finish) => {
    const reply = replyIn(await answerTo(text(events(begun, call, piece('{"id":'), stop(reason)))));
    expect(reply).toMatchObject({ finish, calls: [{ invalid: expect.any(String) }] });
  });

  it.each([
    ['ends early', events(begun, call), 'transient', 'before it was finished'],
    [
      'is overloaded',
      events(begun, { type: 'error', error: { type: 'overloaded_error', message: 'Busy' } }),
      'transient',
      'Busy',
    ],
    ['misses its schema', events(begun, call, stop('schema_enforcement_failed')), 'transient', 'gave up'],
    [
      'has too many calls',
      events(begun, ...Array.from({ length: LIMITS.callsPerStep + 1 }, () => call)),
      'permanent',
      'tool calls',
    ],
  ])('that %s fails, and is paid for', async (_title, body, kind, words) => {
    const answer = await answerTo(text(body));
    expect(failureIn(answer)).toMatchObject({ kind, message: expect.stringContaining(words) });
    expect(answer.charge?.usage?.inputTokens).toBe(50);
  });

  it.each(['<html>Sign in</html>', '{"choices":[]}'])('of %s is no message', async (body) => {
    expect(failureIn(await answerTo(text(body))).message).toContain('not a message');
  });

  it('that a spending limit was reached is permanent', async () => {
    const error = { type: 'rate_limit_error', details: { error_code: 'enforced_spend_limit_reached' } };
    expect(failureIn(await answerTo(json({ type: 'error', error }, 429))).kind).toBe('permanent');
  });
});

describe('the cache', () => {
  const usage = {
    input_tokens: 1000,
    cache_creation_input_tokens: 2000,
    cache_read_input_tokens: 10_000,
    output_tokens: 100,
  };
  const listed = { model: 'claude-sonnet-4-5', baseUrl: 'https://api.anthropic.com' };
  const price = { input: 3, output: 15, cachedInput: 0.3 };
  const params = { cache_control: { type: 'ephemeral', ttl: '1h' } };

  it.each([
    [listed, 0.015],
    [{ ...listed, params }, 0.0195],
    [{ price }, 0.015],
    [{ price, params }, 0.0195],
    [{ price: { ...price, cacheWrite: 1 } }, 0.0095],
  ])('under %j is read and written for %d', async (config, usd) => {
    const body = JSON.stringify({ content: [], stop_reason: 'end_turn', usage });
    expect(await chargeOf(body, { api, ...config })).toEqual({
      usage: { inputTokens: 13_000, cachedTokens: 10_000, outputTokens: 100, totalTokens: 13_100 },
      usd,
    });
  });
});
