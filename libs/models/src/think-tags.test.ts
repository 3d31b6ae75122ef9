import { expect, test } from 'vitest';
import { json } from '../../../test/support/tool-server.ts';
import { createModels } from './index.ts';
import { serveRaw } from './testing/endpoints.ts';
import { chunk, configOf, events, ok, promptOf, replyIn, serve } from './testing/harness.ts';
import { habitOf, ThinkFilter } from './think-tags.ts';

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
  ['<think>Is "</think>" a tag? Yes.</think>It is.', 'Is "</think>" a tag? Yes.', 'It is.'],
  ['<think>Say "hi"</think>"hi"', 'Say "hi"', '"hi"'],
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
  'The closing tag is </think>',
  'Remove the stray tag (</think>) first.',
  'It ends with **</think>** there.',
  'Did you mean </think>?',
  '结束标签是</think>。',
  'So:\n```\n</think>\n```',
  'Models write <think>this</think>, then answer.',
  '{"tag":"a</think>b"}',
])('%j only speaks of the tag', async (text) => {
  expect(await heard([text])).toEqual({ text, thinking: undefined, shown: [text] });
});

test('reasoning that starts without a tag is held back for a model that is known for it', async () => {
  expect((await heard(['Hm', '.</think>', 'Yes.'], { model: 'deepseek-r1' })).shown).toEqual(['Yes.']);
});

test.each([
  ['Is `</think>` a tag?</think>It is.', 'It is.'],
  ['The tag </think> ends it.', 'The tag </think> ends it.'],
])('such a model may speak of the tag too, as in %j', async (written, text) => {
  const reply = await heard(written.split(''), { model: 'deepseek-r1' });
  expect([reply.text, reply.shown.join('')]).toEqual([text, text]);
});

test('its reasoning is no answer even if it is cut off before the tag', async () => {
  const { ask } = await serve(() => ok(events(chunk({ content: 'Hm, and' }, 'length'))));
  const shown = [];
  const reply = replyIn(await ask({ model: 'deepseek-r1' }, {}, { onText: (piece) => shown.push(piece) }));
  expect([reply.thinking, reply.text, shown]).toEqual(['Hm, and', '', []]);
});

const QUOTING = 'The log ends so.\n</think>\nThat is the bug.';

test.each(['stop', 'length'])(
  'a server that gives the reasoning apart keeps its text, at a %s',
  async (why) => {
    const { ask } = await serve(() => ok(events(chunk({ reasoning: 'Hm.', content: QUOTING }, why))));
    expect(replyIn(await ask({ model: 'deepseek-r1' }))).toMatchObject({ thinking: 'Hm.', text: QUOTING });
  },
);

test.each(['api.openai.com', 'api.anthropic.com', 'generativelanguage.googleapis.com'])(
  'a lone tag from %s is part of the answer',
  (host) => {
    const shown = [];
    const filter = new ThinkFilter(habitOf('some-thinking-model', host), (piece) => shown.push(piece));
    filter.push(QUOTING);
    expect(shown).toEqual([QUOTING]);
    expect(filter.end({ text: QUOTING, calls: [], finish: 'complete' }).text).toBe(QUOTING);
  },
);

test('reasoning is held back too for a model whose last reply started without a tag', async () => {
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
