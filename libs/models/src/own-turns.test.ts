import { describe, expect, it } from 'vitest';
import { modelApi } from '@belay/contracts';
import { json } from '../../../test/support/tool-server.ts';
import { conversationAfter, replyAt, serveRaw } from './testing/endpoints.ts';
import { failureIn, replyIn } from './testing/harness.ts';

describe.each(modelApi.options)('the opaque fields of a turn in %s', (api) => {
  async function sentTo(next, edit = (message) => message) {
    const { ask, sent } = await serveRaw(({ path }) => json(replyAt(path)), { KEY: 'key-1', OTHER: 'key-2' });
    const first = { api, apiKey: '${KEY}' };
    const messages = conversationAfter(await ask(first)).map(edit);
    replyIn(await ask({ ...first, ...next }, { messages }));
    expect(JSON.stringify(sent())).toContain('"look"');
    return JSON.stringify(sent());
  }

  it('go back to the same endpoint, under any entry', async () => {
    expect(await sentTo({ name: 'warm', params: { temperature: 1 } })).toMatch(/opaque-(signature|content)/);
  });

  it('go back by the name of the model if the turn names no endpoint', async () => {
    expect(await sentTo({}, (turn) => ({ ...turn, endpoint: undefined }))).toMatch(
      /opaque-(signature|content)/,
    );
  });

  it.each([
    { baseUrl: '${MODEL_URL}/elsewhere' },
    { apiKey: '${OTHER}' },
    { headers: { 'api-key': '${OTHER}' } },
    { model: 'another' },
    ...modelApi.options.filter((other) => other !== api).map((other) => ({ api: other })),
  ])('do not go to %j', async (next) => {
    expect(await sentTo(next)).not.toContain('opaque');
  });
});

describe("another model's calls", () => {
  async function turnFor(model) {
    const { ask, sent } = await serveRaw(({ path }) => json(replyAt(path)));
    await ask({ model }, { messages: conversationAfter(await ask({ api: 'anthropic' })) });
    return sent().messages[1];
  }

  it.each([
    ['gemini-3-pro-preview', { google: { thought_signature: 'skip_thought_signature_validator' } }],
    ['gemini-2.5-pro', undefined],
    ['mistral-large', undefined],
  ])('reach %s with the signature %j', async (model, extra) => {
    expect((await turnFor(model)).tool_calls[0].extra_content).toEqual(extra);
  });

  it.each([
    ['deepseek-reasoner', ''],
    ['deepseek-r1-distill-llama-70b', undefined],
  ])('reach %s with the reasoning %j', async (model, reasoning) => {
    expect((await turnFor(model)).reasoning_content).toBe(reasoning);
  });
});

describe('an endpoint that refuses its own fields', () => {
  const refusal = (message) => json({ error: { type: 'invalid_request_error', message } }, 400);

  it.each([
    ['anthropic', 'messages.1.content.0: Invalid `signature` in `thinking` block'],
    ['responses', 'The encrypted content for item rs_1 could not be verified.'],
    ['chat', 'Corrupted thought signature.'],
  ])('is asked without them in %s', async (api, words) => {
    const { ask, server } = await serveRaw(({ path, body }) =>
      JSON.stringify(body).includes('opaque') ? refusal(words) : json(replyAt(path)),
    );
    replyIn(await ask({ api }, { messages: conversationAfter(await ask({ api })) }));
    expect(server.requests).toHaveLength(3);
  });

  it.each([
    ['Corrupted thought signature.', 3],
    ['Bad temperature.', 2],
  ])('and keeps answering "%s" gets %i requests in all', async (words, count) => {
    const { ask, server } = await serveRaw(({ path }) =>
      server.requests.length > 1 ? refusal(words) : json(replyAt(path)),
    );
    expect(failureIn(await ask({}, { messages: conversationAfter(await ask()) })).kind).toBe('permanent');
    expect(server.requests).toHaveLength(count);
  });
});
