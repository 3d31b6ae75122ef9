import { bundle as bundleSchema } from '@belay/contracts';
import { expect, it } from 'vitest';
import { bundleOf, problemsOf } from './testing/temp-folder.ts';

const TOOLS = `
- { name: look, description: Look., effect: read, http: { url: 'http://a.test' } }
- { name: belay_describe, description: Mine., http: { url: 'http://a.test' } }`;

const surface = (fields = '', tools = TOOLS) => ({
  'agents/a.yaml': `name: a\ndriver: mcp_external\n${fields}`,
  'tools/all.yaml': tools,
});

it('needs no model and no instructions', async () => {
  const { definitions } = await bundleOf({ ...surface('tools: [look]'), 'belay.yaml': '{}' });

  expect(definitions).toMatchObject([{ driver: 'mcp_external', instructions: '', models: [] }]);
});

it.each([
  ['model: default', 'Remove model.'],
  ['output: { type: object }', 'Remove output.'],
  ['memory: { shared: true }', 'Remove memory.'],
  ['loop: { timeout: 1m, maxSteps: 3 }', 'Remove maxSteps.'],
  ['context: [{ name: c, tool: look, refresh: step }]', 'Remove refresh.'],
  ['tools: [{ name: look, ends: handoff }]', 'Remove ends.'],
  ['tools: [belay_describe]', 'a tool of its own named belay_describe'],
])('refuses %s', async (fields, words) => {
  expect(await problemsOf(surface(fields))).toEqual([expect.stringContaining(words)]);
});

it('cannot be started by an agent tool', async () => {
  expect(await problemsOf(surface('', '{ name: ask, description: Ask., agent: a }'))).toEqual([
    expect.stringContaining('a has driver mcp_external, so it takes no intent'),
  ]);
});

it.each([
  [{ model: { use: 'default' } }, 'takes no model'],
  [{ thread: { key: 'input.id' } }, 'takes no thread'],
  [{ driver: 'loop' }, 'needs model.use'],
])('is refused in a bundle made by hand with %j', async (fields, words) => {
  const bundle = await bundleOf(surface());

  const parsed = bundleSchema.safeParse({
    ...bundle,
    definitions: [{ ...bundle.definitions[0], ...fields }],
  });

  expect(parsed.error?.message).toContain(words);
});
