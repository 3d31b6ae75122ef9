import { describe, expect, it } from 'vitest';
import { LIMITS } from '@belay/contracts';
import { errorReply } from '../../../test/support/model-server.ts';
import { classifyResponse } from './classify.ts';
import { chunk, events, failureIn, never, ok, serve } from './testing/harness.ts';

describe('an error status', () => {
  it.each([
    [400, 'Bad parameter', {}, 'permanent'],
    [402, 'No credit', {}, 'permanent'],
    [408, 'Too slow', {}, 'transient'],
    [409, 'Locked', {}, 'transient'],
    [429, 'Quota', { type: 'insufficient_quota', code: 'credit_balance_exhausted' }, 'permanent'],
    [429, 'Please reduce the length of the messages', { code: 'rate_limit_exceeded' }, 'transient'],
    [400, 'Too much', { code: 'context_length_exceeded' }, 'overflow'],
    [400, 'prompt is too long: 213462 tokens > 200000 maximum', {}, 'overflow'],
    [413, 'Request too large', {}, 'overflow'],
    [500, 'Oops', {}, 'transient'],
    [529, 'Overloaded', {}, 'transient'],
  ])('%i "%s" %j is %s, after one request', async (status, words, fields, kind) => {
    const { ask, server } = await serve(() => errorReply(status, words, fields));
    const message = `The model test-model at ${new URL(server.url).host} answered ${status}: ${words}.`;
    expect(failureIn(await ask())).toEqual({ kind, status, message });
    expect(server.requests).toHaveLength(1);
  });

  it.each([
    ['<html>\n  <b>Bad gateway</b>\n</html>', ': <html> <b>Bad gateway</b> </html>.'],
    ['[{"error":{"code":502,"message":"In an array"}}]', ': In an array.'],
    ['{"error":"Only text"}', ': Only text.'],
    ['{"detail":[{"msg":"Extra input"}]}', ': {"detail":[{"msg":"Extra input"}]}.'],
    ['', '.'],
  ])('quotes the body %j', async (body, ending) => {
    const { ask } = await serve(() => ({ status: 502, body }));
    expect(failureIn(await ask()).message.split('answered 502')[1]).toBe(ending);
  });

  it('reads only the start of an endless body', async () => {
    const endless = { [Symbol.iterator]: () => ({ next: () => ({ value: 'x'.repeat(65_536) }) }) };
    const { ask } = await serve(() => ({ status: 500, body: endless }));
    expect(failureIn(await ask()).message).toHaveLength(LIMITS.errorLength);
  });

  it('does not follow a redirect', async () => {
    const { ask, server } = await serve(() => ({
      status: 307,
      headers: { location: '/v1/chat/completions' },
      body: '',
    }));
    expect(failureIn(await ask())).toMatchObject({
      kind: 'permanent',
      message: expect.stringContaining('redirect'),
    });
    expect(server.requests).toHaveLength(1);
  });

  it('passes on how long to wait', async () => {
    const { ask } = await serve(() => ({ status: 429, headers: { 'retry-after': '120' }, body: '' }));
    expect(failureIn(await ask()).retryAfterMs).toBe(120_000);
  });

  it.each([
    [{ 'retry-after-ms': '250.5', 'retry-after': '9' }, 251],
    [{ 'retry-after': '1.5' }, 1500],
    [{ 'retry-after': 'Thu, 01 Jan 2026 00:00:30 GMT' }, 30_000],
    [{ 'retry-after': 'Wed, 31 Dec 2025 00:00:00 GMT' }, 0],
    [{ 'retry-after': '9'.repeat(30) }, 86_400_000],
    [{ 'retry-after': '-5' }, undefined],
    [{ 'retry-after': 'soon' }, undefined],
  ])('reads %j as %s ms', (headers, ms) => {
    const response = { status: 503, header: (name) => headers[name] ?? '', body: '' };
    expect(classifyResponse(response, Date.UTC(2026, 0, 1)).retryAfterMs).toBe(ms);
  });
});

describe('a 200 that is no reply', () => {
  const half = chunk({ content: 'Half' });

  it.each([
    ['{"error":{"code":402,"message":"No credit"}}', 'permanent', 'No credit'],
    [
      '{"choices":[{"message":{"content":"Half"},"error":{"code":502,"message":"Gone"}}]}',
      'transient',
      'Gone',
    ],
    [events(half, { error: { message: 'Overloaded' } }, '[DONE]'), 'transient', 'Overloaded'],
    [`${events(half)}event: error\ndata: Out of memory\n\n`, 'transient', 'Out of memory'],
    [events(half), 'transient', 'before it was finished'],
    [events(half, '{"choi', half, '[DONE]'), 'transient', 'not JSON'],
    [events('[DONE]'), 'transient', 'not a chat completion'],
    ['{"choices":[]}', 'transient', 'not a chat completion'],
    ['{"choices":[{"message":{"content":7}}]}', 'transient', 'choices[0].message.content'],
    ['<html>Sign in</html>', 'transient', 'Sign in'],
    ['', 'transient', 'not a chat completion'],
  ])('%j is %s', async (body, kind, words) => {
    const { ask } = await serve(() => ok(body));
    expect(failureIn(await ask())).toMatchObject({ kind, message: expect.stringContaining(words) });
  });
});

describe('the connection', () => {
  it('is refused', async () => {
    const { ask, server } = await serve(() => ({}));
    await server.close();
    expect(failureIn(await ask())).toEqual({
      kind: 'transient',
      unsent: true,
      message: `The model test-model at ${new URL(server.url).host} could not be reached: the connection was refused.`,
    });
  });

  it.each([
    ['before', true],
    ['midway', true],
    ['midway', false],
  ] as const)('is cut %s (stream: %s)', async (cut, stream) => {
    const { ask } = await serve(() => ({ text: 'A long answer. '.repeat(100), cut }));
    expect(failureIn(await ask({ stream }))).toEqual({
      kind: 'transient',
      message: expect.stringContaining('closed the connection'),
      ...(cut === 'before' && { dropped: true }),
    });
  });

  it('is cut after the finish reason, which loses only the usage', async () => {
    function* thenCut() {
      yield events(chunk({ content: 'Whole' }, 'stop'));
      throw new Error('cut');
    }
    const { ask } = await serve(() => ok(thenCut()));
    expect(await ask()).toMatchObject({ reply: { text: 'Whole' }, charge: { estimated: true, usd: null } });
  });

  async function* stalling() {
    yield events(chunk({ content: 'Half' }));
    await never();
  }

  it.each([
    ['before the headers', never],
    ['in the body', () => ok(stalling())],
  ])('stalls %s', async (_title, handler) => {
    const { ask } = await serve(handler);
    expect(failureIn(await ask({ timeoutMs: 200 }))).toMatchObject({
      kind: 'transient',
      message: expect.stringContaining('timed out after 200ms'),
    });
  });

  it('is given up on cancellation, and never opened after it', async () => {
    const { ask, server } = await serve(() => ok(stalling()));
    const controller = new AbortController();
    const options = { signal: controller.signal, onText: () => controller.abort() };
    expect(failureIn(await ask({}, {}, options)).message).toContain('cancelled');
    expect(failureIn(await ask({}, {}, options)).message).toContain('cancelled');
    expect(server.requests).toHaveLength(1);
  });

  it('outlives a watcher that throws, under a time-out longer than any timer', async () => {
    const { ask } = await serve(() => ({ text: 'Hi' }));
    const onText = () => {
      throw new Error('gone');
    };
    expect(await ask({ timeoutMs: 2 ** 32 }, {}, { onText })).toMatchObject({ reply: { text: 'Hi' } });
  });
});
