import { expect, test } from 'vitest';
import { bundleOf, problemsOf } from './testing/temp-folder.ts';

const input = { type: 'object', required: ['id'], properties: { id: { type: 'string' } } };
const http = { url: 'https://shop.example/pay' };
const UNDO = { tool: 'void', args: { id: '{{ result.id }}' } };

function folder({ pay = {}, agent = {}, files = {} }) {
  return {
    'tools/t.yaml': JSON.stringify([
      { name: 'pay', description: 'Pays.', input, http, undo: UNDO, ...pay },
      { name: 'void', description: 'Voids.', input, http },
      { name: 'look', description: 'Looks.', input, http, effect: 'read' },
      { name: 'help', description: 'Helps.', agent: 'b' },
    ]),
    'agents/a.yaml': JSON.stringify({ name: 'a', tools: ['pay'], ...agent }),
    'agents/b.yaml': JSON.stringify({ name: 'b' }),
    ...files,
  };
}

test('an undoing tool is pinned with the agent, and is not among its grants', async () => {
  const [a, b] = (await bundleOf(folder({ agent: { undoOn: ['failed'] } }))).definitions;

  expect(a.tools.map(({ name, undo }) => [name, undo])).toEqual([
    ['pay', UNDO],
    ['void', undefined],
  ]);
  expect(a.grants.map(({ name }) => name)).toEqual(['pay']);
  expect([a.undoOn, b.undoOn]).toEqual([['failed'], undefined]);
});

test('an argument that an agent binds need not be given', async () => {
  const agent = { tools: ['pay', { name: 'void', bind: { id: 'input.id' } }] };
  expect(await problemsOf(folder({ pay: { undo: { tool: 'void' } }, agent }))).toEqual([]);
});

const policy = {
  'policies/p.yaml': JSON.stringify({ name: 'p', tools: [{ name: 'pay' }, { name: 'void' }] }),
};

test.for([
  [{ pay: { undo: { tool: 'viod' } } }, 'viod'],
  [{ pay: { undo: { tool: 'void' } } }, 'The tool void requires id'],
  [{ pay: { undo: { ...UNDO, args: { id: '{{ input.id }}' } } } }, 'input'],
  [{ pay: { undo: { ...UNDO, tool: 'look' } } }, 'changes nothing'],
  [{ pay: { undo: { ...UNDO, tool: 'help' } } }, 'an undo calls no model'],
  [{ pay: { effect: 'read' } }, 'nothing to undo'],
  [{ pay: { http: undefined, input: undefined, agent: 'b' } }, 'undone by their own tools'],
  [{ pay: { undo: undefined }, agent: { undoOn: ['failed'] } }, 'has an undo'],
  [{ agent: { undoOn: ['completed'] } }, 'failed'],
  [{ agent: { policies: ['p'] }, files: policy }, 'guards only where it is listed'],
])('the check reports %j', async ([sketch, words]) => {
  expect(JSON.stringify(await problemsOf(folder(sketch)))).toContain(words);
});
