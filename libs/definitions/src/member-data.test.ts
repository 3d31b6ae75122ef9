import { named } from '@belay/contracts';
import { describe, expect, it } from 'vitest';
import { bundleOf, problemsOf } from './testing/temp-folder.ts';

describe('memory', () => {
  const agent = (lines) => ({ 'agents/a.yaml': `name: a\n${lines}` });
  const authorities = async (lines) =>
    named((await bundleOf(agent(lines))).definitions, 'a').grants.map(
      (grant) => `${grant.name} ${grant.authority}`,
    );

  it.each(['{}', '{ shared: false }', '{ key: input.id, shared: true }'])('refuses %s', async (memory) => {
    expect(await problemsOf(agent(`memory: ${memory}`))).toEqual([
      expect.stringMatching(/key.*shared: true/s),
    ]);
  });

  it.each([
    ['memory: { key: input.id }', ['remember auto', 'forget auto']],
    ['memory: { shared: true }', ['remember review', 'forget review']],
    ['memory: { shared: true }\ntools: [remember]', ['remember review', 'forget review']],
    [
      'memory: { shared: true }\ntools: [{ name: forget, authority: auto }]',
      ['forget auto', 'remember review'],
    ],
  ])('%s gives %j', async (lines, expected) => {
    expect(await authorities(lines)).toEqual(expected);
  });
});

describe("a child's input", () => {
  const problems = (child, grant) =>
    problemsOf({
      'tools/all.yaml': `- { name: ask, agent: b }
- { name: get, effect: read, http: { url: "http://a.test" }, input: { type: object, properties: { id: {} } } }`,
      'agents/a.yaml': `name: a\ntools: [${grant}]`,
      'agents/b.yaml': `name: b\n${child}`,
    });

  it.each([
    'memory: { key: input.id }',
    'tools: [{ name: get, bind: { id: input.id } }]',
    'context: [{ name: m, tool: get, args: { id: "{{ input.id }}" } }]\ntools: [{ name: get, bind: { id: context.m.id } }]',
  ])('is not left to the model by accident where the child has %s', async (child) => {
    expect(await problems(child, 'ask')).toEqual([expect.stringContaining('bind: { input: input }')]);
    for (const choice of ['bind: { input: input }', 'modelChoosesInput: true', 'authority: forbidden'])
      expect(await problems(child, `{ name: ask, ${choice} }`)).toEqual([]);
  });

  it.each(['tools: [get]', 'memory: { key: run.requester }'])('is free where it has %s', async (child) => {
    expect(await problems(child, 'ask')).toEqual([]);
  });
});
