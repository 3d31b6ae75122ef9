import fc from 'fast-check';
import { expect, test } from 'vitest';
import { stringify } from 'yaml';
import { bundleOf, load } from './testing/temp-folder.ts';

const words = fc.string({
  unit: fc.constantFrom('a', 'é', '🧗', ' ', '\n', ': ', '#', '"', "'", '- ', '*', 'null'),
});
const utf16 = (text) => Buffer.from(`\uFEFF${text}`, 'utf16le');
const savings = fc.record({
  lineEnd: fc.constantFrom('\n', '\r\n'),
  blankLines: fc.nat(3),
  encode: fc.constantFrom(
    (text) => text,
    (text) => `\uFEFF${text}`,
    utf16,
    (text) => utf16(text).swap16(),
  ),
});

function folderOf(text) {
  const description = `<${text}>`;
  return {
    'belay.yaml': stringify({ models: { default: { model: 'gpt-4o' } } }),
    'agents/a.yaml': stringify({
      name: 'a',
      instructions: description,
      tools: ['t'],
      skills: ['s'],
      loop: { maxSteps: 3 },
    }),
    'tools/t.json': JSON.stringify({ name: 't', description, http: { url: 'http://127.0.0.1/t' } }, null, 2),
    'skills/s/SKILL.md': `---\n${stringify({ name: 's', description })}---\n${description}\n`,
  };
}

test('a folder loads the same however an editor saved it', async () => {
  const property = fc.asyncProperty(words, savings, async (text, { lineEnd, blankLines, encode }) => {
    const clean = folderOf(text);
    const saved = Object.entries(clean).map(([file, content]) => [
      file,
      encode((content + '\n'.repeat(blankLines)).replaceAll('\n', lineEnd)),
    ]);
    expect(await bundleOf(Object.fromEntries(saved))).toEqual(await bundleOf(clean));
  });
  await fc.assert(property, { seed: 1, numRuns: 20 });
});

test('any slip of the hand gives a bundle or an error, and never a crash', async () => {
  const clean = folderOf('Help.');
  const slips = fc.constantFrom(
    '',
    '\t',
    '\0',
    ':',
    '[',
    '{{',
    '*x',
    '&x ',
    '!!set ',
    '\n',
    '\n---\n',
    '"',
    '1e999',
    '${',
    '<<: ',
  );
  const edits = fc.tuple(fc.constantFrom(...Object.keys(clean)), fc.nat(), fc.nat(12), slips);
  const property = fc.asyncProperty(edits, async ([file, place, removed, added]) => {
    const at = place % clean[file].length;
    const edited = clean[file].slice(0, at) + added + clean[file].slice(at + removed);
    const { bundle, problems } = await load({ ...clean, [file]: edited });
    expect(problems.some(({ severity }) => severity === 'error')).toBe(bundle === undefined);
  });
  await fc.assert(property, { seed: 1, numRuns: 60 });
});
