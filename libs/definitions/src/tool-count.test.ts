import { expect, test } from 'vitest';
import { stringify } from 'yaml';
import { problemsOf } from './testing/temp-folder.ts';

const names = Array.from({ length: 140 }, (_, index) => `t${index}`);
const tools = names.map((name, index) => ({
  name,
  effect: index < 100 ? 'read' : 'write',
  http: { url: 'http://tools.test' },
}));
const forbidden = (name) => ({ name, authority: 'forbidden' });

async function warningsOf(agent) {
  const files = {
    'tools/all.json': JSON.stringify(tools),
    'agents/a.yaml': stringify({ name: 'a', ...agent }),
  };
  return (await problemsOf(files)).filter((problem) => problem.includes('128'));
}

test.each([
  ['140 tools', { tools: names }, 'warning: tools: The model is offered 140 tools'],
  ['128 and memory', { tools: names.slice(12), memory: { key: 'input.id' } }, 'offered 130 tools'],
  ['a stage with all', { tools: names, workflow: [{ tools: ['t1'] }, { name: 'all' }] }, 'offered 140 tools'],
])('an agent with %s is warned of the limit', async (_what, agent, words) => {
  expect(await warningsOf(agent)).toEqual([expect.stringContaining(words)]);
});

test.each([
  ['128 tools', { tools: names.slice(12) }],
  ['12 of them forbidden', { tools: [...names.slice(12), ...names.slice(0, 12).map(forbidden)] }],
  ['only its reads on offer', { tools: names, autonomy: 'observe' }],
  [
    'a part for each stage',
    { tools: names, workflow: [{ tools: names.slice(70) }, { tools: names.slice(0, 70) }] },
  ],
])('an agent with %s is not', async (_what, agent) => {
  expect(await warningsOf(agent)).toEqual([]);
});
