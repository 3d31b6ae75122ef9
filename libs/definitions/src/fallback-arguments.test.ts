import { expect, test } from 'vitest';
import { stringify } from 'yaml';
import { problemsOf } from './testing/temp-folder.ts';

const listing = (...names) => ({
  type: 'object',
  properties: Object.fromEntries(names.map((name) => [name, { type: 'string' }])),
});

function problemsWith(input, grant = {}) {
  const tool = (name, rest) => ({ name, description: name, http: { url: 'http://tools.test' }, ...rest });
  return problemsOf({
    'tools/all.yaml': stringify([
      tool('text', { input: listing('to', 'words'), fallback: 'mail' }),
      tool('mail', { input, effect: 'read' }),
    ]),
    'agents/a.yaml': stringify({ name: 'a', tools: [{ name: 'text', ...grant }] }),
  });
}

const BOUND = { bind: { to: 'input.to' } };

test('a fallback that would refuse an argument which it inherits is reported', async () => {
  const problem = [expect.stringMatching(/text falls back to mail, which does not take to\b/)];
  expect(await problemsWith(listing('words'))).toEqual(problem);
  expect(await problemsWith({ ...listing('words'), additionalProperties: false }, BOUND)).toEqual(problem);
});

test.each([
  ['lists it', listing('to', 'words', 'subject')],
  ['takes more', { ...listing('words'), additionalProperties: true }],
  ['lists nothing', listing()],
  ['gets it from a binding', listing('words'), BOUND],
])('one that %s is not', async (_, input, grant = {}) => {
  expect(await problemsWith(input, grant)).toEqual([]);
});
