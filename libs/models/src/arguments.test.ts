import { describe, expect, it } from 'vitest';
import { LIMITS } from '@belay/contracts';
import { ok, replyIn, serve } from './testing/harness.ts';

const nested = (levels: number) => `${'{"a":'.repeat(levels)}1${'}'.repeat(levels)}`;

describe.each([true, false])('arguments as text (stream: %s)', (stream) => {
  async function callWith(rawArguments: string) {
    const { ask } = await serve(() => ({ calls: [{ name: 'search', rawArguments }] }));
    return replyIn(await ask({ stream })).calls[0];
  }

  it.each([
    ['{"a":', /not valid JSON/],
    ['null', /not null/],
    ['[]', /not an array/],
    ['"text"', /not a string/],
    ['{"n":1e999}', /too large/],
  ])('refuses %s', async (rawArguments, reason) => {
    expect(await callWith(rawArguments)).toEqual({
      tool: 'search',
      args: {},
      invalid: expect.stringMatching(reason),
      rawArgs: rawArguments,
      providerId: 'call_0',
    });
  });

  it.each([
    '{"id":"9007199254740993","quoted":"\\"9007199254740993"}',
    '{"third":0.33333333333333333333,"mole":6.022e23}',
    '{"__proto__":{"admin":true}}',
    '{"text":"a\\u0000b 🧗"}',
  ])('keeps %s', async (rawArguments) => {
    const call = await callWith(rawArguments);
    expect(call.invalid).toBeUndefined();
    expect(JSON.stringify(call.args)).toBe(JSON.stringify(JSON.parse(rawArguments)));
  });

  it('keeps every digit of a long integer', async () => {
    const { args } = await callWith('{"id":9007199254740993,"ids":[1,-12345678901234567890]}');
    expect(args).toEqual({ id: '9007199254740993', ids: [1, '-12345678901234567890'] });
  });

  it('reads none as an empty object', async () => {
    expect(await callWith('')).toEqual({ tool: 'search', args: {}, providerId: 'call_0' });
  });

  it('refuses nesting past the limit, and keeps only the start of it', async () => {
    expect((await callWith(nested(LIMITS.nesting))).invalid).toBeUndefined();
    expect((await callWith(nested(LIMITS.nesting + 1))).invalid).toMatch(/64 levels/);
    expect((await callWith(nested(100_000))).rawArgs).toHaveLength(2000);
  });
});

describe('arguments as a value', () => {
  it.each([
    ['an object', '{"city":"Oslo"}', { city: 'Oslo' }, undefined],
    ['null', 'null', {}, expect.stringMatching(/not null/)],
    ['an array', '[]', {}, expect.stringMatching(/not an array/)],
    ['a long integer', '{"id":9007199254740993}', { id: '9007199254740993' }, undefined],
    ['deep nesting', nested(100_000), {}, expect.stringMatching(/64 levels/)],
  ])('reads %s', async (_title, value, args, invalid) => {
    const call = `{"id":"a","function":{"name":"search","arguments":${value}}}`;
    const { ask } = await serve(() => ok(`{"choices":[{"message":{"tool_calls":[${call}]}}]}`));
    const [read] = replyIn(await ask()).calls;
    expect([read.args, read.invalid]).toEqual([args, invalid]);
  });

  it('reads a long integer from the Responses API', async () => {
    const call = '{"type":"function_call","call_id":"a","name":"search","arguments":{"id":9007199254740993}}';
    const { ask } = await serve(() => ok(`{"status":"completed","output":[${call}]}`));
    expect(replyIn(await ask({ api: 'responses' })).calls[0].args).toEqual({ id: '9007199254740993' });
  });
});
