import { describe, expect, it } from 'vitest';
import { chatRequest, estimateUpperUsd, priceIsKnown } from './index.ts';
import { chargeFor } from './price.ts';
import { chargeOf, chunk, configOf, events, LISTED, offers, promptOf, serve } from './testing/harness.ts';

describe('the charge', () => {
  const usage = {
    prompt_tokens: 3000,
    completion_tokens: 100,
    total_tokens: 3100,
    prompt_tokens_details: { cached_tokens: 1000 },
  };

  it.each([
    [{ price: { input: 2, output: 10, cachedInput: 0.5 } }, 0.0055],
    [{ price: { input: 2, output: 10 } }, 0.007],
    [LISTED, 0.00725],
    [{ ...LISTED, price: { input: 0, output: 0 } }, 0],
    [{}, null],
  ])('counts cached tokens reported twice once, with %j', async (config, usd) => {
    const body = events({ ...chunk({ content: 'Hi' }, 'stop'), usage }, { usage }, '[DONE]');
    expect(await chargeOf(body, config)).toEqual({
      usage: { inputTokens: 3000, outputTokens: 100, totalTokens: 3100, cachedTokens: 1000 },
      usd,
    });
  });

  it('bills tokens that are only in the total as output', async () => {
    const { ask } = await serve(() => ({
      usage: { prompt_tokens: 35, completion_tokens: 12, total_tokens: 109 },
    }));
    expect((await ask({ price: { input: 0, output: 1 } })).charge?.usd).toBe(0.000074);
  });

  it('bills tokens written to the cache at their own rate', async () => {
    const written = { prompt_tokens: 1000, prompt_tokens_details: { cache_write_tokens: 1000 } };
    const body = events({ ...chunk({}, 'stop'), usage: written });
    const config = { model: 'claude-sonnet-4-5', baseUrl: 'https://api.anthropic.com/v1' };
    expect((await chargeOf(body, config)).usd).toBe(0.00375);
  });

  it.each([null, { prompt_tokens: -1 }])('is estimated when the usage is %j', async (reported) => {
    const { ask } = await serve(() => ({ text: 'Hi', usage: reported }));
    expect(await ask({ price: { input: 1, output: 1 } })).toMatchObject({
      ok: true,
      charge: { estimated: true, usd: expect.any(Number) },
    });
  });
});

it.each([
  [LISTED, true],
  [{ model: 'gpt-4o', baseUrl: 'https://eu.api.openai.com/v1' }, true],
  [{ model: 'gpt-4o', baseUrl: 'https://mine.openai.azure.com/openai/v1' }, true],
  [{ model: 'gpt-4o', baseUrl: 'http://gateway.invalid/v1' }, false],
  [{ model: 'gpt-4o', baseUrl: '${UNSET}' }, false],
  [{ model: 'deepseek-r1', baseUrl: 'http://localhost:11434/v1' }, false],
  [{ model: 'openai/gpt-4o', baseUrl: 'https://openrouter.ai/api/v1' }, true],
  [{ price: { input: 1, output: 1 } }, true],
  [{ model: '${UNSET}', standIn: 'script.ts' }, true],
  [{ model: '${UNSET}' }, false],
  [{ model: 'deepseek-r1:8b' }, false],
  [{}, false],
])('with %j, that the price is known is %s', async (config, known) => {
  expect(await priceIsKnown(configOf(config), {})).toBe(known);
  expect((await estimateUpperUsd(configOf(config), promptOf(), {})) !== null).toBe(known);
});

describe('the upper estimate', () => {
  it.each([
    [{ max_completion_tokens: 100 }, 100],
    [{ max_completion_tokens: 100, max_tokens: 200, n: 2 }, 400],
    [{}, 8192],
  ])('with %j allows %i tokens of output', async (params, tokens) => {
    const config = configOf({ params, price: { input: 0, output: 1 } });
    expect(await estimateUpperUsd(config, promptOf(), {})).toBe(tokens / 1_000_000);
  });

  it.each([
    ['gpt-4o', LISTED.baseUrl],
    ['claude-sonnet-4-5', 'https://api.anthropic.com/v1'],
    ['gemini-2.5-pro', 'https://generativelanguage.googleapis.com/v1beta/openai'],
    ['deepseek-chat', 'https://api.deepseek.com'],
  ])('covers the dearest call that %s could make', async (model, baseUrl) => {
    const config = configOf({ model, baseUrl, params: { max_tokens: 500 } });
    const prompt = promptOf({ system: '語'.repeat(100_000), tools: offers('search') });
    const inputTokens = Buffer.byteLength(JSON.stringify(chatRequest(config, model, prompt)));
    const usage = { inputTokens, outputTokens: 500, totalTokens: 0, cacheWriteTokens: inputTokens };
    const { usd } = await chargeFor(usage, config, {});
    expect(usd).toBeGreaterThan(0);
    expect(await estimateUpperUsd(config, prompt, {})).toBeGreaterThanOrEqual(usd!);
  });

  it('is nothing for a stand-in, whatever the real model costs', async () => {
    const config = configOf({ model: '', standIn: 'script.ts', price: { input: 5, output: 5 } });
    expect(await estimateUpperUsd(config, promptOf(), {})).toBe(0);
  });
});
