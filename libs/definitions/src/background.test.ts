import { expect, test } from 'vitest';
import { bundleOf, problemsOf } from './testing/temp-folder.ts';

const agent = (fields) => ({ 'agents/a.yaml': `name: a\n${fields}` });
const pinned = async (fields) => (await bundleOf(agent(fields))).definitions[0];
const BACKGROUND = 'thread: { background: true }';

test('thread.background needs no key, and gives every stage the tool withdraw', async () => {
  expect(await pinned(`${BACKGROUND}\nworkflow: [{ name: one, tools: [] }]`)).toMatchObject({
    background: true,
    grants: [{ name: 'withdraw', authority: 'auto' }],
    workflow: [{ tools: ['withdraw'] }],
  });
});

test('background: false pins what its absence does', async () => {
  expect(await pinned('thread: { key: input.id, background: false }')).toEqual(
    await pinned('thread: { key: input.id }'),
  );
});

test.each([
  [
    { ...agent(BACKGROUND), 'tools/t.yaml': 'name: withdraw\nhttp: { url: "http://tools.test" }' },
    'adds a tool named "withdraw"',
  ],
  [agent(`${BACKGROUND}\ndriver: one_shot`), 'none can be pending'],
])('refuses a background that cannot work (%#)', async (files, words) => {
  expect(await problemsOf(files)).toContainEqual(expect.stringContaining(words));
});
