import { expect, test } from 'vitest';
import { Report } from '../report.ts';
import { bundleOf, problemsOf } from '../testing/temp-folder.ts';
import { parseData } from './parse-data.ts';

const ID = '1790000000000000123';
const read = (text, file = 'a.yaml') => parseData(file, text, new Report()).value;

test.each([ID, `-${ID}`, '01234', '-007', '01.10', '+4712345678', '+1.5', '0x1F', '0o17'])(
  '%s is kept as typed',
  (typed) => {
    expect(read(`args: { value: ${typed} }`)).toEqual({ args: { value: typed } });
  },
);

test('plain decimals are numbers', () => {
  expect(read('[0, -5, 0.5, .5, 1.10, 1e3, !!int 0x1F]')).toEqual([0, -5, 0.5, 0.5, 1.1, 1000, 31]);
});

test('a JSON file keeps a long integer too', () => {
  expect(read(`{"id": ${ID}}`, 'a.json')).toEqual({ id: ID });
});

const folder = (args, grant = 'find') => ({
  'tools/find.yaml': `
name: find
effect: read
http: { url: 'https://crm.test/find' }
input:
  type: object
  properties: { id: { type: integer, maximum: ${ID} }, zip: { type: string }, count: { type: integer } }
`,
  'agents/a.yaml': `name: a\ntools: [${grant}]\ncontext: [{ name: member, tool: find, args: ${args} }]\n`,
});

test('such values fit the input of a tool', async () => {
  const bundle = await bundleOf(folder(`{ id: ${ID}, zip: 01234 }`));
  expect(JSON.stringify(bundle)).toContain(`{"id":"${ID}","zip":"01234"}`);
});

test.each([
  ['{ id: 1790000000000000124 }', undefined, `must be <= ${ID}`],
  ['{ zip: 1.10 }', undefined, 'zip must be string'],
  ['{ count: 010 }', undefined, 'count must be integer'],
  ['{}', '{ name: find, bind: { zip: 01234 } }', "'01234'"],
])('%s %s is reported, not changed', async (args, grant, problem) => {
  expect((await problemsOf(folder(args, grant))).join()).toContain(problem);
});
