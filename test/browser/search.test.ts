// A support lead looks for one member's runs, and a manager checks the overview against the list.
import { execFile } from 'node:child_process';
import { writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { promisify } from 'node:util';
import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { expectAccessible } from '../support/accessibility.ts';
import { ADMIN_KEY, BELAY, createProject, settingsFor } from '../support/belay.ts';
import { expectToFit, launchBrowser, noBrowser } from '../support/browser.ts';
import { examplesIn } from '../support/doc-examples.ts';
import { startModelServer } from '../support/model-server.ts';
import { json, startToolServer } from '../support/tool-server.ts';

const PATIENTLY = { timeout: 50_000 };
const REASON = 'a coupon may be worth at most 20';
/** Each model call costs ten cents. */
const USAGE = { prompt_tokens: 98_000, completion_tokens: 1000, total_tokens: 99_000 };
const CALLS = {
  coupon: (memberId, amount) => ({ name: 'send_coupon', args: { memberId, amount: Number(amount) } }),
  research: (memberId) => ({ name: 'research', args: { intent: `Look up ${memberId}` } }),
};

let model, tools, project, belay, refused;

/** The member is only in the input, which the model reads after the intent. */
function answer({ messages }) {
  const { role, content } = messages.at(-1);
  const [kind, amount] = content.split(/\s/);
  const call = role === 'user' && CALLS[kind]?.(/M-\d+/.exec(content)[0], amount);
  return { ...(call ? { calls: [call] } : { text: 'Done.' }), usage: USAGE };
}

beforeAll(async () => {
  [model, tools] = await Promise.all([startModelServer(answer), startToolServer(() => json({ sent: true }))]);
  // oxlint-disable-next-line unicorn/no-thenable -- the name of a rule's field
  const rules = [{ when: 'args.amount > 20', then: 'forbidden', reason: REASON }];
  const input = { type: 'object', properties: { memberId: { type: 'string' }, amount: { type: 'number' } } };
  project = createProject({
    'belay.yaml': settingsFor(model),
    'tools/tools.yaml': [
      { name: 'send_coupon', description: 'Sends a coupon.', input, http: { url: tools.url } },
      { name: 'research', description: 'Looks a member up.', agent: 'researcher' },
    ],
    'agents/researcher.yaml': { name: 'researcher' },
    'agents/shop.yaml': {
      name: 'shop',
      tools: [
        { name: 'send_coupon', authority: 'auto', rules },
        { name: 'research', authority: 'auto' },
      ],
    },
  });
  belay = await project.serve();
  const run = (intent, memberId) => belay.run({ definition: 'shop', intent, input: { memberId } });
  const [first, second, third] = await Promise.all([
    run('coupon 10', 'M-1003'),
    run('coupon 50', 'M-1003'),
    run('coupon 15', 'M-10030'),
    run('coupon 60', 'M-10030'),
    run('research', 'M-7'),
  ]);
  refused = second;
  const outcomes = [
    { id: 'a', runId: first.runId, name: 'redeemed', value: 80 },
    { id: 'b', runId: third.runId, name: 'redeemed', value: 40 },
    { id: 'c', runId: first.runId, name: 'rated', value: 5 },
  ];
  for (const outcome of outcomes) await belay.post('/api/business-outcomes', outcome);
});

afterAll(async () => {
  await project.close();
  await Promise.all([model.close(), tools.close()]);
});

test('the examples of the guide find what it says, and a confined API key finds less', async () => {
  const [commands, curl, program] = examplesIn('docs/guides/search.md');
  const wordsOf = (line) => [...line.matchAll(/"(.*?)"|\S+/g)].map(([word, quoted]) => quoted ?? word);
  const lines = commands.text.trim().split('\n');
  const script = join(project.dir, program.file.replace('.ts', '.mjs'));
  writeFileSync(script, program.text.replace('belay-harness', join(dirname(BELAY), 'index.js')));
  const path = /7400(\S+)'/.exec(curl.text)[1];

  const [printed, all, denied] = await Promise.all([
    promisify(execFile)(process.execPath, [script], { env: { BELAY_URL: belay.url, BELAY_KEY: ADMIN_KEY } }),
    ...lines.map((line) => project.belay(wordsOf(line).slice(1))),
  ]);

  expect(all.stdout.match(/coupon \d+/g).toSorted()).toEqual(['coupon 10', 'coupon 50']);
  expect(denied.stdout.match(/^[0-9a-f]{24}/gm)).toEqual([refused.runId]);
  expect(printed.stdout).toBe(`1 ${refused.runId}\n`);
  expect(await belay.get(path)).toMatchObject({ total: 1, runs: [{ runId: refused.runId }] });
  const { key } = await belay.post('/api/keys', {
    name: 'r',
    scopes: ['runs:read'],
    definition: 'researcher',
  });
  const ask = (query) => belay.request('GET', `/api/agent-runs?${query}`, undefined, key);
  expect((await ask('q=%22M-7%00')).body).toMatchObject({ total: 1, runs: [{ definition: 'researcher' }] });
  expect((await ask('q=M-1003')).body).toMatchObject({ total: 0 });
  for (const query of [
    'denied=perhaps',
    'version=0',
    'until=soon',
    `q=${'x'.repeat(257)}`,
    'counted=outcomes',
  ])
    expect(await ask(query), query).toMatchObject({ status: 400 });
});

describe.skipIf(noBrowser)('the console', () => {
  let browser, page;
  const rows = () => page.locator('tbody tr');
  const column = (number) => page.locator(`tbody td:nth-child(${number})`).allTextContents();
  const lists = (runs) => page.getByRole('status').getByText(runs, { exact: true }).waitFor();
  const chart = (name) => page.getByRole('region', { name, exact: true });

  beforeAll(async () => {
    browser = await launchBrowser();
    page = await (await browser.newContext({ reducedMotion: 'reduce' })).newPage();
    await page.addInitScript((key) => localStorage.setItem('belay.key', key), ADMIN_KEY);
  });
  afterAll(() => browser.close());

  test("finds one member's runs, and why a coupon was refused", async () => {
    await page.goto(`${belay.url}/runs`);
    await lists('6 runs');
    const search = page.getByRole('searchbox', { name: 'Search runs' });

    await search.fill('M-1003');
    await search.press('Enter');

    await lists('2 runs');
    expect((await rows().getByRole('link').allTextContents()).toSorted()).toEqual(['coupon 10', 'coupon 50']);
    await page.getByText('More filters').click();
    await page.getByLabel('Tool').fill('research');
    await page.getByRole('button', { name: 'Apply' }).click();
    await page.getByText('No run matches').waitFor();
    await page.goBack();
    await lists('2 runs');
    await expect.poll(() => page.getByLabel('Tool').inputValue(), PATIENTLY).toBe('');
    await expectAccessible(page);
    await expectToFit(page, 'search');

    await page.getByLabel('Denials').selectOption('Had a denial');
    await lists('1 run');
    await page.setViewportSize({ width: 390, height: 800 });
    expect(await rows().innerText()).toContain('shop v1');
    expect(await rows().locator('time:visible').getAttribute('datetime')).toBe(refused.startedAt);
    await page.setViewportSize({ width: 1200, height: 800 });
    await rows().getByRole('link').click();
    await page.getByText(REASON).first().waitFor();
    await expectAccessible(page);
  });

  test('the overview agrees with the lists that its numbers open', async () => {
    await page.goto(belay.url);
    const cost = chart('Model cost').getByRole('link', { name: '$1.10' }).first();
    await cost.waitFor();
    await expectAccessible(page);
    await expectToFit(page, 'overview');

    await cost.click();

    await lists('6 runs');
    expect(await page.getByRole('status').filter({ hasText: 'Cost' }).textContent()).toBe(
      '6 runs. Cost: $1.10',
    );
    expect((await column(8)).toSorted()).toEqual(['$0.10', ...Array(5).fill('$0.20')]);
    expect(await rows().filter({ hasText: 'Child' }).getByRole('link').allTextContents()).toEqual([
      'Look up M-7',
    ]);
    await expectAccessible(page);
    await expectToFit(page, 'cost');

    const version = (name) => page.getByRole('row').filter({ hasText: name });
    const links = [
      [chart('Runs').getByRole('link', { name: 'Completed 6' }), '6 runs', []],
      [chart('Calls denied').getByRole('link', { name: '2', exact: true }).first(), '2 runs', ['1', '1']],
      [
        chart('Outcome: redeemed').getByRole('link', { name: 'Worth 120 in all' }),
        '2 runs',
        ['1, worth 40', '1, worth 80'],
      ],
      [chart('Outcome: rated').getByRole('link', { name: /rated: 1/ }), '1 run', ['1, worth 5']],
      [version('researcher v1').getByRole('link', { name: '$0.10' }), '1 run', []],
    ];
    for (const [link, runs, adds] of links) {
      await page.goBack();
      await link.click();
      await lists(runs);
      expect((await column(9)).toSorted()).toEqual(adds);
    }

    await page.getByRole('link', { name: 'Clear' }).click();
    await lists('6 runs');
    expect(await page.getByRole('status').filter({ hasText: 'Cost' }).textContent()).toBe(
      '6 runs. Cost: $1.10',
    );
    await page.goto(`${belay.url}/?by=version`);
    await chart('Model cost').getByRole('link', { name: '$1.00', exact: true }).waitFor();
    await expectAccessible(page);
    await expectToFit(page, 'overview-by-version');
  });
});
