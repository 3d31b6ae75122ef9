import { symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { isRecompiled } from '@belay/core';
import { expect, test } from 'vitest';
import { loadFolder } from './index.ts';
import { bundleOf, load, MINIMAL, problemsOf, tempFolder } from './testing/temp-folder.ts';

const skill = (name, length) => ({
  [`skills/${name}/SKILL.md`]: `---\nname: ${name}\ndescription: d\n---\n${'x'.repeat(length)}`,
});
const agent = (lines) => ({ 'agents/a.yaml': `name: a\n${lines}` });
const pinned = async (files) => (await bundleOf(files)).definitions[0];
const onDemandIn = ({ skills }) => skills.filter(({ onDemand }) => onDemand).map(({ name }) => name);
const THREE = { ...skill('long', 7000), ...skill('short', 1000), ...skill('tiny', 1) };

test('skills that are small in all are inlined, and add no tool', async () => {
  const definition = await pinned({ ...THREE, ...agent('skills: [long, short]') });
  expect([onDemandIn(definition), definition.tools]).toEqual([[], []]);
});

test('past the limit the longest are opened on demand, by a read that every stage has', async () => {
  const lines = 'skills: [long, short, tiny]\nworkflow: [{ skill: long, tools: [] }]';
  const definition = await pinned({ ...THREE, ...agent(lines) });
  expect(onDemandIn(definition)).toEqual(['long']);
  expect(definition.grants).toMatchObject([{ name: 'read_skill', authority: 'auto' }]);
  expect(definition.workflow[0].tools).toEqual(['read_skill']);
  expect(definition.workflow[0].skill.onDemand).toBeUndefined();
});

test('an agent that calls no tools has every skill inlined', async () => {
  const files = {
    ...THREE,
    'skills/long/a.md': 'A',
    ...agent('driver: one_shot\nskills: [long, short, tiny]'),
  };
  const definition = await pinned(files);
  expect([onDemandIn(definition), definition.tools, definition.skills[0].files]).toEqual([[], [], []]);
});

test('text files are pinned, and nothing that is hidden, binary or outside the skill', async () => {
  const dir = tempFolder({
    ...MINIMAL,
    ...skill('s', 1),
    ...agent('skills: [s]'),
    '.env': 'KEY=secret',
    'skills/s/.env': 'KEY=secret',
    'skills/s/logo.png': Uint8Array.of(0x89, 0x50, 0, 0),
    'skills/s/references/returns.md': '\uFEFF30\r\ndays',
    'skills/s/saved-in-1252.md': Uint8Array.of(0x35, 0x80),
  });
  symlinkSync('../../.env', join(dir, 'skills/s/outside.md'));
  symlinkSync('../..', join(dir, 'skills/s/parent'));
  symlinkSync('references/returns.md', join(dir, 'skills/s/inside.md'));

  const { bundle, problems } = await loadFolder(dir, { environment: {} });
  expect(bundle.definitions[0].skills[0].files).toEqual([
    { path: 'inside.md', text: '30\ndays' },
    { path: 'references/returns.md', text: '30\ndays' },
  ]);
  expect(problems).toMatchObject([{ severity: 'warning', file: 'skills/s/saved-in-1252.md' }]);
});

test.each([
  ['1000 files', Array.from({ length: 1001 }, (_, index) => [`skills/s/${index}.md`, ''])],
  ['8 MiB', Array.from({ length: 5 }, (_, index) => [`skills/s/${index}.md`, 'x'.repeat(2_000_000)])],
])('a skill past the limit of %s is refused', async (limit, files) => {
  const problems = await problemsOf({
    ...skill('s', 1),
    ...agent('skills: [s]'),
    ...Object.fromEntries(files),
  });
  expect(problems).toEqual([expect.stringMatching(`error: .*the limit of ${limit}`)]);
});

test('a faulty skill is a warning until an agent uses it', async () => {
  const faulty = { 'skills/s/SKILL.md': 'No front matter.' };
  expect(await load(faulty)).toMatchObject({
    bundle: { budgets: [{}] },
    problems: [{ severity: 'warning' }],
  });
  expect(await load({ ...faulty, ...agent('workflow: [{ skill: s }]') })).toMatchObject({
    bundle: undefined,
    problems: [{ severity: 'error' }],
  });
});

test("a folder's own tool named read_skill clashes only with an agent that needs the built-in one", async () => {
  const own = { ...THREE, 'tools/t.yaml': 'name: read_skill\nhttp: { url: "http://a.test" }' };
  expect(await problemsOf({ ...own, ...agent('skills: [tiny]') })).toEqual([]);
  expect(await problemsOf({ ...own, ...agent('skills: [long, short, tiny]') })).toEqual([
    expect.stringMatching(/error: .*"read_skill", and so does tools\/t.yaml/),
  ]);
});

test("a skill's first file is an edit, unless the stored version is from before files were pinned", async () => {
  const files = { ...skill('s', 1), ...agent('skills: [s]') };
  const [bare, bundling] = await Promise.all([pinned(files), pinned({ ...files, 'skills/s/a.md': 'A' })]);
  const { files: _none, ...old } = bare.skills[0];
  expect([isRecompiled(bare, bundling), isRecompiled({ ...bare, skills: [old] }, bundling)]).toEqual([
    false,
    true,
  ]);
});
