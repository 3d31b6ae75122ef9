import { expect, it } from 'vitest';
import { replyLimitsOf } from './price.ts';
import { configOf } from './testing/harness.ts';

it.each([
  [{ model: 'gpt-4o', baseUrl: 'https://api.openai.com/v1' }, ['max_completion_tokens'], 8192],
  [{ model: 'my-deployment', baseUrl: 'https://a.openai.azure.com/v1' }, ['max_completion_tokens'], 8192],
  [{ model: 'gpt-5-mini', baseUrl: 'http://proxy.invalid' }, ['max_completion_tokens'], 16_384],
  [{ model: 'gpt-4-turbo', baseUrl: 'https://api.openai.com/v1' }, ['max_completion_tokens'], 4096],
  [{ model: 'mistral-large-latest', baseUrl: 'https://api.mistral.ai/v1' }, ['max_tokens'], 8192],
  [{ model: 'gpt-oss:20b', baseUrl: 'http://ollama.invalid/v1' }, ['max_tokens'], 8192],
  [{ model: 'o3', api: 'responses' as const }, ['max_output_tokens'], 16_384],
  [{ model: 'gpt-5', params: { max_tokens: 50_000 } }, ['max_tokens'], 50_000],
])('a reply of %j is capped by %j at %i', async (config, fields, tokens) => {
  expect(await replyLimitsOf(configOf(config), {})).toMatchObject({ fields, tokens });
});
