import { expect, test } from 'vitest';
import { formatProblem } from '../problem.ts';
import { Report } from '../report.ts';
import { tempFolder } from '../testing/temp-folder.ts';
import { readProjections } from './code-projections.ts';

async function problemsOf(files: Record<string, string>) {
  const report = new Report();
  await readProjections(tempFolder(files), Object.keys(files), report);
  return report.problems().map(formatProblem);
}

const GOOD = {
  name: `'a'`,
  version: '1',
  initial: '0',
  key: '(event) => event.runId',
  evolve: '(n) => n + 1',
};

/** Each field on a line of its own, from line 3 on. */
function source(changes = {}) {
  const fields = Object.entries({ ...GOOD, ...changes }).filter(([, value]) => value !== undefined);
  const lines = fields.map(([name, value]) => `  ${name}: ${value},\n`).join('');
  return `import { defineProjection } from 'belay-harness';\nexport default defineProjection({\n${lines}});\n`;
}

test.each([
  [{ name: `'runs'` }, /:3:3: error: name: Belay keeps this name/],
  [{ version: undefined }, /version: "version" is missing/],
  [{ initial: undefined }, /initial: "initial" is missing/],
  [{ initial: 'new Map()' }, /:5:3: error: initial: This Map is not JSON/],
  [{ key: `'runId'` }, /:6:3: error: key: This must be a function/],
  [{ evolve: 'async (n) => n' }, /:7:3: error: evolve: A fold cannot wait/],
  [{ evolve: undefined, evolv: '(n) => n' }, /Unknown field "evolv"\. Did you mean "evolve"\?/],
  [{ events: `['run_endd']` }, /events\[0\]: .* Did you mean "run_ended"\?/],
  [{ initial: 'missing()' }, /:5:1: error: The file cannot be imported: missing is not defined/],
])('%o is one mistake', async (changes, problem) => {
  expect(await problemsOf({ 'projections/a.ts': source(changes) })).toEqual([expect.stringMatching(problem)]);
});

test('two projections may not share a name, but an index file may export one again', async () => {
  const files = { 'projections/a.ts': source(), 'projections/index.ts': `export { default } from './a.ts';` };

  expect(await problemsOf(files)).toEqual([]);
  expect(await problemsOf({ ...files, 'projections/b.js': source() })).toEqual([
    'projections/b.js:3:3: error: name: A projection at projections/a.ts:2 has this name too.',
  ]);
});
