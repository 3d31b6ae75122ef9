// The agents in the README and in docs/concepts do what their pages say, on one runtime in this process.
import { readFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { afterAll, beforeAll, expect, test } from 'vitest';
import { BELAY, createProject, eventsOf, ROOT, typesOf } from '../support/belay.ts';
import { examplesIn } from '../support/doc-examples.ts';

const page = (name) => `docs/concepts/${name}.md`;
const PAGES = ['README.md', ...['definitions', 'judging', 'threads-and-memory'].map(page)];
const NOTE = 'Write by email.';
let project, belay;

/** The cells of the first table under a heading, row by row, without their backticks. */
function tableIn(path, heading) {
  const [, section] = readFileSync(join(ROOT, path), 'utf8').split(`# ${heading}\n`);
  const [, , ...rows] = /(^\|.*\n)+/m.exec(section)[0].replaceAll('`', '').trim().split('\n');
  return rows.map((row) => row.split(/ *\| */).slice(1, -1));
}

/** An intent such as `refund {"amount":20}` is the call to propose. */
function model({ messages }) {
  const { role, text } = messages.at(-1);
  if (role === 'tool') return 'Done.';
  if (text.includes('I prefer email.')) return { calls: [{ tool: 'remember', args: { note: NOTE } }] };
  const [, tool, args] = /^(\w+) (\{.*\})$/.exec(text) ?? [];
  return tool ? { calls: [{ tool, args: JSON.parse(args) }] } : 'Noted.';
}

const propose = (definition, tool, args) =>
  belay.run({ definition, intent: `${tool} ${JSON.stringify(args)}` });
const verdictOf = (run) => eventsOf(run, 'permission_check')[0].result;

beforeAll(async () => {
  const agents = PAGES.flatMap(examplesIn).filter(({ language }) => language === 'yaml');
  const names = ['refund', 'get_member', 'issue_coupon'];
  const properties = { amount: { type: 'number' }, value: { type: 'number' } };
  project = createProject({
    ...Object.fromEntries(agents.map(({ file, text }) => [file, text])),
    'belay.yaml': {
      models: { default: { model: 'scripted', price: { input: 0, output: 0 } } },
      budgets: { coupons: { limit: 100, per: 'total' } },
    },
    'tools/shop.yaml': names.map((name) => ({
      name,
      input: { type: 'object', properties },
      http: { url: '${SHOP_URL}/call' },
    })),
  });
  const { startTestRuntime } = await import(join(dirname(BELAY), 'testing.js'));
  const tools = Object.fromEntries(names.map((name) => [name, () => ({})]));
  belay = await startTestRuntime({ definitions: join(project.dir, 'definitions'), model, tools });
});

afterAll(async () => {
  await belay?.stop();
  await project?.close();
});

test("the README's agent pays a small coupon from the budget, and asks about a large one", async () => {
  const issue = (value) => propose('loyalty-manager', 'issue_coupon', { value });
  expect([verdictOf(await issue(20)), verdictOf(await issue(21))]).toEqual(['allowed', 'review']);
  expect(await belay.client.listBudgets()).toMatchObject([{ name: 'coupons', used: 20 }]);
});

test.each(tableIn(page('judging'), 'How a call is judged'))(
  'a refund of %s is %s',
  async (amount, verdict) => {
    const run = await propose('refunder', 'refund', { amount: Number(amount) });
    expect(verdictOf(run)).toBe(verdict);
    expect(typesOf(run).includes('tool_called')).toBe(verdict === 'allowed');
  },
);

test('a run with one call logs the events that the page on the log lists', async () => {
  const listed = tableIn(page('log'), 'Events and streams').flatMap(([types]) => types.split(', '));
  expect(typesOf(await propose('support', 'refund', { amount: 5 }))).toEqual(listed);
});

test('a thread carries messages, memory carries notes, and neither reaches another customer', async () => {
  const seen = [];
  for (const [intent, thread, customerId] of tableIn(page('threads-and-memory'), 'Threads and memory')) {
    const run = belay.run({ definition: 'concierge', intent, thread, input: { customerId } });
    const lastPrompt = () => JSON.stringify(belay.prompts.at(-1).messages);
    seen.push(await run.then(lastPrompt, ({ status }) => status));
  }
  const [, sameThread, newThread, otherCustomer, intruder] = seen;
  const knows = (prompt) => ({ message: prompt.includes('I prefer email.'), note: prompt.includes(NOTE) });
  expect([sameThread, newThread, otherCustomer].map(knows)).toEqual([
    { message: true, note: true },
    { message: false, note: true },
    { message: false, note: false },
  ]);
  expect(intruder).toBe(409);
});
