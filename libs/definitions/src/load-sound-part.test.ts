import { expect, test } from 'vitest';
import { loadSoundPart } from './index.ts';
import { bundleOf, MINIMAL, tempFolder } from './testing/temp-folder.ts';

const FOLDER = {
  ...MINIMAL,
  'agents/coder.yaml': 'name: coder\ntools: [add]\n',
  'agents/guarded.yaml': 'name: guarded\ntools: [pay]\npolicies: [limits]\n',
  'agents/parent.yaml': 'name: parent\ntools: [ask]\n',
  'agents/payer.yaml': 'name: payer\ntools: [pay]\n',
  'agents/reader.yaml':
    'name: reader\nskills: [tone]\ncontext: [{ name: voice, file: voice.md, optional: true }]\n',
  'agents/shopper.yaml': 'name: shopper\ntools: [shop.*]\n',
  'policies/limits.yaml':
    'name: limits\ntools: [{ name: pay, rules: [{ when: "true", then: forbidden }] }]\n',
  'skills/tone/SKILL.md': '---\nname: tone\ndescription: Tone.\n---\nBe kind.\n',
  'tools/add.js': `import { defineTool, z } from 'belay-harness';
    import { execute } from '../helper.js';
    export default defineTool({ name: 'add', description: 'Adds.', input: z.object({}), execute });`,
  'tools/ask.yaml': 'name: ask\nagent: payer\n',
  'tools/pay.yaml': 'name: pay\nhttp: { url: "http://127.0.0.1/pay" }\n',
  'tools/shop.yaml': 'name: shop\nopenapi: { file: shop.json, baseUrl: "http://127.0.0.1" }\n',
  'helper.js': 'export const execute = () => 1;',
  'shop.json': JSON.stringify({
    openapi: '3.1.0',
    info: {},
    paths: { '/items': { get: { operationId: 'list' } } },
  }),
  'voice.md': 'Warm.',
};
let whole;
const load = (files) => loadSoundPart(tempFolder({ ...FOLDER, ...files }), { environment: {} });

test.each([
  ['an agent', { 'agents/coder.yaml': 'name: coder\nlop: 1\n' }, ['coder']],
  ['a child', { 'agents/payer.yaml': 'name: [payer' }, ['parent', 'payer']],
  ['a tool', { 'tools/pay.yaml': 'name: pay\nhttp: {' }, ['guarded', 'parent', 'payer']],
  ['a policy', { 'policies/limits.yaml': 'name: limits\ntools: [' }, ['guarded']],
  ['a skill', { 'skills/tone/SKILL.md': 'Be kind.' }, ['reader']],
  ['a context file', { 'voice.md': Uint8Array.of(0xff, 0xc0, 0x80) }, ['reader']],
  ["a tool's helper", { 'helper.js': 'export const = ;' }, ['coder', 'shopper']],
  ['an OpenAPI document', { 'shop.json': '{' }, ['shopper']],
  ['a file that nothing uses', { 'tools/new.yaml': 'name: new\nhttp: {' }, []],
  ['a copied agent', { 'agents/a-copy.yaml': 'name: coder\n' }, ['coder']],
  [
    'an agent that has a copy',
    { 'agents/a-copy.yaml': 'name: coder\n', 'agents/coder.yaml': 'name: coder\ntools: [' },
    ['coder'],
  ],
  [
    'a copied policy',
    { 'policies/a-copy.yaml': 'name: limits\ntools: [{ name: pay, bind: {} }]\n' },
    ['guarded'],
  ],
])('an error in %s leaves out only what it touches, and changes nothing else', async (_what, files, lost) => {
  const { definitions } = (whole ??= await bundleOf(FOLDER));
  const { errors, sound } = await load(files);
  expect(errors).not.toEqual([]);
  expect(sound.bundle.definitions).toEqual(definitions.filter(({ name }) => !lost.includes(name)));
});

test.each([
  ['list.yaml', 'name: shop.list\nhttp: {'],
  ['list.yaml', 'name: shop.list\nlop: 1'],
  ['list.js', "export default defineTool({ name: ['shop', 'list'].join('.'), "],
])('an operation does not take the place of a broken tool that has its name (%s: %j)', async (file, text) => {
  const { sound } = await load({
    'agents/lister.yaml': 'name: lister\ntools: [shop.list]\n',
    [`tools/${file}`]: text,
  });
  expect(sound.bundle.definitions.map(({ name }) => name)).toEqual([
    'a',
    'coder',
    'guarded',
    'parent',
    'payer',
    'reader',
  ]);
});

test("the errors are the folder's own, not those that leaving files out would cause", async () => {
  const { errors } = await load({ 'tools/pay.yaml': 'name: pay\nhttp: {' });
  expect([...new Set(errors.map(({ file }) => file))]).toEqual(['tools/pay.yaml']);
});

test('an error in belay.yaml leaves nothing, and is listed before its echoes', async () => {
  const { errors, sound } = await load({ 'belay.yaml': 'models: {' });
  expect([errors[0].file, sound]).toEqual(['belay.yaml', undefined]);
});
