import { LIMITS, type Message } from '@belay/contracts';
import { expect, test } from 'vitest';
import { errorReply } from '../../../test/support/model-server.ts';
import { estimateUpperUsd, portable, requestOf, withAttachments } from './index.ts';
import { configOf, failureIn, promptOf, serve } from './testing/harness.ts';

const image = { mediaType: 'image/png', hash: 'image', bytes: 3, tokens: 1600, data: 'AAAA' };
const pdf = { ...image, mediaType: 'application/pdf', hash: 'pdf', name: 'a.pdf', data: 'BBBB' };
const later = { ...image, hash: 'later', data: 'CCCC' };
const call = (callId) => ({ callId, tool: 'snap', args: {} });
const result = (callId) => ({ role: 'tool', callId, tool: 'snap', ok: true, text: 'ok' }) as const;
const messages: Message[] = [
  { role: 'user', text: 'Context.' },
  { role: 'user', text: 'Look.', attachments: [image, pdf] },
  { role: 'assistant', model: 'm', text: '', calls: [call('a'), call('b')] },
  { ...result('a'), attachments: [later] },
  result('b'),
];
const text = 'Context.\n\nLook.';
const sent = (api, more: Message[] = []) =>
  requestOf(configOf({ api }), 'm', portable(promptOf({ messages: [...messages, ...more] })));

test("on Chat Completions a tool's image comes after all the results, and roles alternate", () => {
  expect(sent('chat', [{ role: 'user', text: 'Go on.' }]).messages).toMatchObject([
    {
      content: [
        { type: 'text', text },
        { type: 'image_url', image_url: { url: 'data:image/png;base64,AAAA' } },
        { type: 'file', file: { filename: 'a.pdf', file_data: 'data:application/pdf;base64,BBBB' } },
      ],
    },
    { role: 'assistant' },
    { role: 'tool', content: 'ok' },
    { role: 'tool', content: 'ok' },
    { role: 'assistant' },
    { role: 'user', content: [{ type: 'text' }, { image_url: { url: 'data:image/png;base64,CCCC' } }] },
    { role: 'assistant' },
    { role: 'user', content: 'Go on.' },
  ]);
});

test('on Responses they are parts of the message and of the output', () => {
  const { input } = sent('responses');
  expect(input[0].content).toEqual([
    { type: 'input_text', text },
    { type: 'input_image', image_url: 'data:image/png;base64,AAAA', detail: 'auto' },
    { type: 'input_file', filename: 'a.pdf', file_data: 'data:application/pdf;base64,BBBB' },
  ]);
  expect(input[3].output).toMatchObject([{ text: 'ok' }, { image_url: 'data:image/png;base64,CCCC' }]);
});

test("on Anthropic's API they are blocks of the turn and of the result", () => {
  const [question, , answers] = sent('anthropic').messages;
  expect(question.content).toEqual([
    { type: 'image', source: { type: 'base64', media_type: 'image/png', data: 'AAAA' } },
    { type: 'document', source: { type: 'base64', media_type: 'application/pdf', data: 'BBBB' } },
    { type: 'text', text },
  ]);
  expect(answers.content[0].content).toMatchObject([{ text: 'ok' }, { source: { data: 'CCCC' } }]);
});

test.each([
  ['files', /BBBB/, errorReply(400, 'invalid message format'), ['pdf']],
  ['an early image', /AAAA/, errorReply(400, 'Could not process image'), ['pdf', 'image']],
  ['every part', /base64/, errorReply(404, 'No endpoints support image input'), ['pdf', 'image', 'later']],
  ['the size', /base64/, errorReply(413, 'Too large'), ['pdf', 'image', 'later']],
])('a server that refuses %s is asked again with notes', async (_, refused, refusal, withheld) => {
  const { ask, server } = await serve((request) =>
    refused.test(JSON.stringify(request)) ? refusal : { text: 'Yes.' },
  );
  expect(await ask({}, { messages })).toMatchObject({ ok: true, withheld });
  expect(JSON.stringify(server.requests.at(-1)).match(/is not shown/g)).toHaveLength(withheld.length);
});

test.each([500, 429, 401])('a %i that has another cause withholds nothing', async (status) => {
  const { ask, server } = await serve(() => errorReply(status, 'Not now.'));
  expect(failureIn(await ask({}, { messages })).status).toBe(status);
  expect(server.requests).toHaveLength(1);
});

test('an image is reserved and estimated by its tokens, not by its base64', async () => {
  const large = [{ role: 'user', text: 'Look.', attachments: [{ ...image, data: 'A'.repeat(1e6) }] }];
  const price = { input: 1e6, output: 0 };
  const reserved = await estimateUpperUsd(configOf({ price }), promptOf({ messages: large }), {});
  expect(Math.floor(reserved / 1000)).toBe(6);
  const { ask } = await serve(() => ({ text: 'Yes.', usage: null }));
  const { charge } = await ask({ price }, { messages: large });
  expect(Math.floor(charge.usage.inputTokens / 100)).toBe(16);
});

test('only the latest attachments that fit one request are read, and never a text that a tool gave', async () => {
  const bytes = LIMITS.attachmentBytes;
  const read: string[] = [];
  const heavy: Message[] = [
    { role: 'user', text: 'One.', attachments: [{ ...image, bytes }] },
    { role: 'user', text: 'Two.', attachments: [{ ...later, bytes }] },
    { ...result('a'), attachments: [{ ...pdf, mediaType: 'text/plain' }] },
  ];
  const filled = await withAttachments(
    promptOf({ messages: heavy }),
    async (hash) => (read.push(hash), '"/9j/"'),
  );
  expect(read).toEqual(['later']);
  expect(filled.messages).toMatchObject([
    { text: expect.stringContaining('no room') },
    { attachments: [{ mediaType: 'image/jpeg', data: '/9j/' }] },
    { text: expect.stringContaining('cannot take it') },
  ]);
});
