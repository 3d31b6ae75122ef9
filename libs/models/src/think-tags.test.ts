import { expect, test } from 'vitest';
import { json } from '../../../test/support/tool-server.ts';
import { createModels } from './index.ts';
import { serveRaw } from './testing/endpoints.ts';
import { chunk, configOf, events, ok, promptOf, replyIn, serve } from './testing/harness.ts';

const streamOf = (pieces) => ok(events(...pieces.map((content) => chunk({ content })), chunk({}, 'stop')));

async function heard(pieces, config = {}) {
  const { ask } = await serve(() => streamOf(pieces));
  const shown = [];
  const { text, thinking } = replyIn(await ask(config, {}, { onText: (piece) => shown.push(piece) }));
  return { text, thinking, shown };
}

test.each([
  ['<think>Hm.</think>Yes, it is.', 'Hm.', 'Yes, it is.'],
  ['\n<think>\nHm.\n</think>\n\nWrite </think> last.', 'Hm.', 'Write </think> last.'],
  ['<think>\n\n</think>\n\nYes.', undefined, 'Yes.'],
  ['<think>Hm, and', 'Hm, and', ''],
  ['<thing>', undefined, '<thing>'],
  ['<thi', undefined, '<thi'],
])('%j is the same whole and letter by letter', async (written, thinking, text) => {
  for (const pieces of [[written], written.split('')]) {
    const { shown, ...reply } = await heard(pieces);
    expect({ ...reply, shown: shown.join('') }).toEqual({ thinking, text, shown: text });
  }
});

test('the answer still arrives in pieces', async () => {
  expect((await heard(['<think>Hm.</th', 'ink>\n', 'Yes, ', 'it is.'])).shown).toEqual(['Yes, ', 'it is.']);
});

test.each(['Hm.\n</think>\n\nYes.', 'Hm.</think>Yes.', 'Hm. </think> Yes.'])(
  '%j ends reasoning',
  async (written) => {
    expect(await heard([written])).toEqual({ thinking: 'Hm.', text: 'Yes.', shown: ['Yes.'] });
  },
);

test.each([
  'Close it with `</think>`.',
  'The tag </think> ends it.',
  'It is "</think>" here.',
  'So:\n```\n</think>\n```',
  'Models write <think>this</think>, then answer.',
  '{"tag":"a</think>b"}',
])('%j only speaks of the tag', async (text) => {
  expect(await heard([text])).toEqual({ text, thinking: undefined, shown: [text] });
});

test('reasoning that starts without a tag is held back for a model that is known for it', async () => {
  expect((await heard(['Hm', '.</think>', 'Yes.'], { model: 'deepseek-r1' })).shown).toEqual(['Yes.']);
});

test('or whose last reply did so', async () => {
  const replies = [
    ['A', '</think>', 'B'],
    ['C', '</think>', 'D'],
    ['E', 'F'],
    ['G', 'H'],
  ];
  const { server } = await serve(() => streamOf(replies.shift()));
  const models = createModels({ environment: { MODEL_URL: server.url }, importModule: async () => ({}) });
  const [config, shown] = [configOf(), []];
  const options = { signal: new AbortController().signal, onText: (piece) => shown.push(piece) };

  expect(replyIn(await models.complete(config, promptOf(), options)).text).toBe('B');
  shown.length = 0;
  while (replies.length > 0) await models.complete(config, promptOf(), options);
  await models.close();

  expect(shown).toEqual(['D', 'EF', 'G', 'H']);
});

const WRITTEN = '<think>Hm.</think>Yes.';

test.each([
  ['anthropic', { content: [{ type: 'text', text: WRITTEN }], stop_reason: 'end_turn' }],
  [
    'responses',
    {
      status: 'completed',
      output: [{ type: 'message', role: 'assistant', content: [{ type: 'output_text', text: WRITTEN }] }],
    },
  ],
])('the API %s is read in the same way', async (api, body) => {
  const { ask } = await serveRaw(() => json(body));
  expect(replyIn(await ask({ api, stream: false }))).toMatchObject({ thinking: 'Hm.', text: 'Yes.' });
});
