// Every fenced example in the manual is run by a test, or is listed here with the reason why not. The counts prove
// nothing by themselves: they make whoever adds an example say which test runs it.
import { readdirSync, readFileSync } from 'node:fs';
import { basename, join } from 'node:path';
import { expect, test } from 'vitest';
import { ROOT } from '../test/support/belay.ts';
import { examplesIn } from '../test/support/doc-examples.ts';

/** For each file of tests, how many examples it runs from each page, written `page count`. A page is in docs/guides unless it says otherwise. */
const RUN_BY = {
  'apps/cli/src/guides/changing.test.ts': 'evals 4, replay 4, rollouts 3',
  'apps/cli/src/guides/deciding.test.ts': `alerts 2, approvals 4, approvers 4, background 1, chat 3, grounding 3,
    sign-in 3, unknown-effects 1`,
  'apps/cli/src/guides/models.test.ts': 'models 1, reference/definitions 7',
  'apps/cli/src/guides/operating.test.ts': 'api-keys 3, budgets 1, halts 1, long-work 3, retry 1, undo 3',
  'apps/cli/src/guides/stores.test.ts': 'deploying 1, kurrentdb 2, postgres 2, stores 1',
  'apps/cli/src/reference/variables.test.ts': 'reference/variables 1',
  'libs/tools/src/nats/nats-tools.test.ts': 'apis 1',
  'test/browser/first-chat.test.ts': 'tutorial/first-chat 9',
  'test/browser/search.test.ts': 'search 3',
  'test/cluster/permissions.test.ts': 'securing-nats 2',
  'test/cluster/scaling-guide.test.ts': 'rebuilding-projections 1, scaling-workers 3',
  'test/cluster/sdk.test.ts': 'consuming-outcomes 3, publishing-intents 6, testing 3',
  'test/cluster/telemetry.test.ts': 'reference/http 1, telemetry 2',
  'test/e2e/agent-guides-fixture.ts': `agents 6, attachments 2, business-outcomes 4, checks 3, child-runs 2, context 1,
    mcp 5, mcp-tools 3, memory 3, models 1, outages 2, sandbox 4, threads 2, triggers 2, workflows 1`,
  'test/e2e/api-tools.test.ts': 'apis 6',
  'test/e2e/concepts.test.ts':
    '/README 1, concepts/definitions 1, concepts/judging 1, concepts/threads-and-memory 1',
  'test/e2e/demo.test.ts': '/README 1',
  'test/e2e/deploying.test.ts': 'deploying 1, mcp-tools 2',
  'test/e2e/first-agent.test.ts': 'tutorial/first-agent 6',
  'test/e2e/governance-recipes.test.ts': 'budgets 6, conversations 1, rules 4, unknown-effects 1',
  'test/e2e/install.test.ts': '/README 1',
  'test/e2e/operating-guides.test.ts': `audit 4, backups 3, deploying 1, doctor 2, operating 2, privacy 5,
    reference/cli 2, reference/http 2, reference/sdk 1, telemetry 1`,
  'test/e2e/policies.test.ts': 'policies 2',
  'test/e2e/postgres.test.ts': 'deploying 1, postgres 4, stores 2',
  'test/e2e/projections.test.ts': 'custom-projections 1',
};

/** Each is one example: its page, how it begins, and why no test runs it as it is written. */
const NOT_RUN = [
  [
    '/README',
    'npm run demo',
    'It is the tests themselves, and a set-up that downloads. A test runs the demo.',
  ],
  ['/README', 'npm start', 'Both take fixed ports. Tests run the programs behind them on others.'],
  ['deploying', 'docker compose up', 'Its first line needs Docker. A test runs the other two without it.'],
  ['deploying', 'docker compose --profile', 'It needs Docker.'],
  ['deploying', 'docker build', 'It needs Docker.'],
  ['concepts/guarantees', 'npm run simulate', 'It takes minutes. A test runs fewer seeds, and --planted.'],
  ['concepts/guarantees', 'npm run chaos', 'It takes minutes.'],
  ['reference/performance', 'npm run bench', 'It takes minutes, and needs an idle machine.'],
  ['/docs/architecture', '┌', 'It is a diagram.'],
  ['/docs/architecture', 'sequenceDiagram', 'It is a diagram.'],
  ['/docs/architecture', 'evolve(', "It outlines Belay's own source."],
  ['/docs/architecture', 'const budgets', "It outlines Belay's own source."],
];

const read = (path) => readFileSync(join(ROOT, path), 'utf8');

function pathOf(page) {
  if (page.startsWith('/')) return `${page.slice(1)}.md`;
  return page.includes('/') ? `docs/${page}.md` : `docs/guides/${page}.md`;
}

const PAGES = ['README.md', 'CHANGELOG.md'].concat(
  readdirSync(join(ROOT, 'docs'), { recursive: true, encoding: 'utf8' })
    .filter((path) => path.endsWith('.md'))
    .map((path) => `docs/${path}`),
);

const claims = Object.entries(RUN_BY).flatMap(([file, list]) =>
  [...list.matchAll(/(\S+) (\d+)/g)].map(([, page, count]) => ({ file, page, count: Number(count) })),
);

test('each example is counted as run by a test, or has a reason why not', () => {
  const counted = Object.fromEntries(PAGES.map((path) => [path, 0]));
  for (const { page, count } of claims) counted[pathOf(page)] += count;
  for (const [page] of NOT_RUN) counted[pathOf(page)] += 1;

  // Indented fences count too, although `examplesIn` cannot read them.
  const fencesIn = (path) => read(path).match(/^[ >]*(```|~~~)/gm) ?? [];
  expect(counted).toEqual(Object.fromEntries(PAGES.map((path) => [path, fencesIn(path).length / 2])));
});

test('each test names the pages that it is said to run, and each exception is on its page', () => {
  expect(claims.filter(({ file, page }) => !read(file).includes(basename(page)))).toEqual([]);
  const isThere = ([page, start]) =>
    examplesIn(pathOf(page)).some(({ text }) => text.trim().startsWith(start));
  expect(NOT_RUN.filter((it) => !isThere(it))).toEqual([]);
});

test("each `npm run` names one of the package's scripts", () => {
  const { scripts } = JSON.parse(read('package.json'));
  const named = [...PAGES, 'CONTRIBUTING.md'].flatMap(
    (path) => read(path).match(/(?<=npm run )[\w:]*\w/g) ?? [],
  );
  expect(named.filter((name) => !(name in scripts))).toEqual([]);
});
