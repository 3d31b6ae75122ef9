import { Anthropic } from '@anthropic-ai/sdk';
import { expect, it } from 'vitest';
import { describeWithSharedData, readJsonFiles } from '../../../../test/support/shared-data.ts';
import { bytes } from '../../../../test/support/tool-server.ts';
import { conversationAfter, serveRaw } from '../testing/endpoints.ts';
import { failureIn, replyIn } from '../testing/harness.ts';

const api = 'anthropic';
const KINDS = { 400: 'overflow', 401: 'permanent', 404: 'permanent', 429: 'transient' };
const replaying = ({ body, status, headers }) => serveRaw(() => bytes(body, status, headers));

describeWithSharedData('recorded Anthropic responses', 'anthropic-responses', (folder) => {
  const cases = readJsonFiles<any>(folder);

  it('has all of them', () => {
    expect(cases).toHaveLength(20);
  });

  it.each(cases)('reads $name', async ({ name, content }) => {
    const { ask } = await replaying(content);
    const expected = content.expect;
    let live = '';
    const answer = await ask(
      { api, stream: name.endsWith('stream') },
      {},
      { onText: (text) => (live += text) },
    );
    if (expected.error !== null) {
      expect(failureIn(answer)).toMatchObject({ kind: KINDS[content.status], status: content.status });
      expect(failureIn(answer).message).toContain(expected.error);
      expect(answer.charge).toBeUndefined();
      return;
    }
    const { text, calls, finish } = replyIn(answer);
    expect([text, live]).toEqual([expected.text, expected.text]);
    expect(calls.map(({ tool, args, invalid }) => ({ name: tool, args, invalid }))).toEqual(
      expected.toolCalls,
    );
    expect(finish).toBe(expected.finishReason === 'max_tokens' ? 'length' : 'complete');
    expect(answer.charge).toEqual({ usage: expect.objectContaining(expected.usage), usd: null });
  });

  it.each(cases.filter(({ name }) => name.includes('thinking')))(
    "sends $name back as Anthropic's own client assembles it",
    async ({ name, content }) => {
      const { ask, sent, server } = await replaying(content);
      const client = new Anthropic({ baseURL: server.url, apiKey: 'none' });
      const request = { model: 'test-model', max_tokens: 1, messages: [] };
      const original = await (name.endsWith('stream')
        ? client.messages.stream(request).finalMessage()
        : client.messages.create(request));

      await ask({ api }, { messages: conversationAfter(await ask({ api })) });
      expect(sent().messages[1].content).toEqual(original.content.map(({ caller: _, ...block }) => block));
    },
  );
});
