// The console on the example definitions, as a developer and a manager use it. The tests share one server, in order.
import { cpSync, readFileSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { BelayClient } from '@belay/sdk';
import { afterAll, afterEach, beforeAll, describe, expect, it } from 'vitest';
import { parse } from 'yaml';
import { zoneAt } from '../e2e/governance-fixture.ts';
import { expectAccessible } from '../support/accessibility.ts';
import { ADMIN_KEY, createProject, ROOT } from '../support/belay.ts';
import { expectToFit, launchBrowser, noBrowser } from '../support/browser.ts';

const read = (file) => readFileSync(join(ROOT, 'definitions', file), 'utf8');
const SKILL = 'skills/winback-worklist-execution/SKILL.md';

/** Each example's intent, what is typed into its form, and the input that this makes. */
const EXAMPLES = {
  'code-fixer': ['make the tests pass', {}, {}],
  'copy-generator': ['free delivery in May', { 'Audience (optional)': 'gold' }, { audience: 'gold' }],
  'loyalty-manager': ['work this task', { 'Member id (optional)': 'M-1001' }, { memberId: 'M-1001' }],
  'marketing-manager': ['offer lapsed members double points', {}, {}],
  'member-concierge': ['remember that I prefer tea', { 'Member id': 'M-1001' }, { memberId: 'M-1001' }],
  returns: ['return this order', { 'Order id': 'O-1001' }, { orderId: 'O-1001' }],
  'risk-manager': ['check this account', { 'Member id': 'M-1007' }, { memberId: 'M-1007' }],
};

/** They stop for an approval or a parcel. */
const WAITERS = ['marketing-manager', 'returns', 'risk-manager'];

describe.skipIf(noBrowser)('definitions in the console', () => {
  let project, belay, browser, page;
  const faults: string[] = [];

  const click = (name) => page.getByRole('button', { name, exact: true }).click();
  const follow = (name) => page.getByRole('link', { name, exact: true }).first().click();
  const sees = (text, within = page) => within.getByText(text).first().waitFor();
  const field = (label) => page.getByRole('dialog').getByLabel(label, { exact: true });
  const region = (name) => page.getByRole('region', { name, exact: true });

  async function expectUsable(name) {
    await expectToFit(page, name);
    await expectAccessible(page);
  }

  async function startedRun() {
    await click('Start');
    await page.waitForURL(/\/runs\/./);
    return belay.trajectory(new URL(page.url()).pathname.split('/').at(-1));
  }

  beforeAll(async () => {
    project = createProject();
    cpSync(join(ROOT, 'definitions'), join(project.dir, 'definitions'), { recursive: true });
    symlinkSync(join(ROOT, 'node_modules'), join(project.dir, 'node_modules'));
    const settings = parse(read('belay.yaml'));
    // Far from midnight, when a budget's period would turn.
    for (const budget of Object.values(settings.budgets)) budget.timezone = zoneAt(12);
    project.write({
      'belay.yaml': { ...settings, models: { ...settings.models, spender: { standIn: './spender.ts' } } },
      'spender.ts': `export default ({ messages }) => messages.at(-1).role !== 'user' ? 'Done.' :
        { calls: [...'ABCDEFG'].map((memberId) => ({ tool: 'offer', args: { memberId } })) };`,
      'tools/offer.ts': `import { defineTool, z } from 'belay-harness';
        export default defineTool({ name: 'offer', description: 'Offers.', input: z.object({ memberId: z.string() }), execute: () => 'ok' });`,
      'agents/spender.yaml': {
        name: 'spender',
        model: 'spender',
        input: { type: 'object', properties: { code: { type: 'string', pattern: '^C-' } } },
        tools: [
          {
            name: 'offer',
            authority: 'auto',
            spend: [
              { budget: 'offers', amount: 1, key: 'args.memberId' },
              { budget: 'coupons', amount: 1 },
            ],
          },
        ],
      },
    });
    [belay, browser] = await Promise.all([project.serve(), launchBrowser()]);
    page = await browser.newPage({ reducedMotion: 'reduce' });
    page.on('pageerror', (error) => faults.push(error.message));
    await page.addInitScript((key) => localStorage.setItem('belay.key', key), ADMIN_KEY);
    await page.goto(`${belay.url}/definitions`);
  });

  afterEach(() => expect(faults.splice(0)).toEqual([]));
  afterAll(() => Promise.all([browser?.close(), project?.close()]));

  it('starts each example from its own page, with its description and a form', async () => {
    const { definitions } = await belay.get('/api/definitions');
    const examples = definitions.filter(({ name }) => name !== 'spender');
    expect(examples.map(({ name }) => name).toSorted()).toEqual(Object.keys(EXAMPLES));
    for (const { name, description } of examples) {
      const [intent, typed, input] = EXAMPLES[name];
      await follow('Definitions');
      await follow(name);
      await click('Start a run');
      await sees(description, page.getByRole('dialog'));
      await page.getByLabel('What should it do?').fill(intent);
      for (const [label, text] of Object.entries(typed)) await field(label).fill(text);
      const { definition, events, runId } = await startedRun();
      expect(definition).toBe(name);
      expect(events.find(({ type }) => type === 'user_intent')).toMatchObject({ input });
      // How the code fixer ends depends on the machine's sandbox.
      if (name === 'code-fixer') continue;
      const { status } = await belay.reaching(runId, (run) => run.status !== 'running');
      expect(status, name).toBe(WAITERS.includes(name) ? 'waiting' : 'completed');
    }
  });

  it('marks what is missing or wrong beside its field, and takes JSON too', async () => {
    await follow('Runs');
    await click('Start a run');
    await page.getByRole('dialog').getByLabel('Definition').selectOption('returns');
    await page.getByLabel('What should it do?').fill('Make the offers.');
    await field('Order id').waitFor();
    await click('Start');
    await sees('This is required.');
    await expectUsable('start-run');

    await page.getByRole('dialog').getByLabel('Definition').selectOption('spender');
    await field('Code (optional)').fill('X');
    await click('Start');
    await sees('This is not in the right form');
    await click('Write the input as JSON');
    const json = page.getByLabel('Input, as JSON');
    expect(JSON.parse(await json.inputValue())).toEqual({ code: 'X' });
    await json.fill('{"code": "C-1", "more": [1]}');
    const { events, runId } = await startedRun();
    expect(events.find(({ type }) => type === 'user_intent').input).toEqual({ code: 'C-1', more: [1] });
    expect((await belay.ended(runId)).status).toBe('completed');
  });

  it('shows the money budget beside many full per-member ones, and their keys on a page', async () => {
    const lines = (name) => region(name).getByRole('listitem');
    await follow('Overview');
    await sees('fullest', region('Budgets used now'));
    expect(await lines('Budgets used now').allTextContents()).toEqual([
      expect.stringMatching(/^coupons\d+ of 100 today$/),
      'offers fullest: A1 of 1 this month',
    ]);
    await expectAccessible(page);

    expect(await (await fetch(`${belay.url}/budgets`)).text()).toContain('<title>Belay</title>');
    await follow('Budgets');
    await sees('All runs together', region('coupons'));
    expect(await lines('offers').count()).toBe(5);
    await expectUsable('budgets');
    await follow('All budget keys of offers');
    await region('offers').getByText('G', { exact: true }).waitFor();
    await page.getByLabel('Budget key', { exact: true }).fill('M-9');
    await page.keyboard.press('Enter');
    await sees('M-9', region('offers'));
    expect(await lines('offers').allTextContents()).toEqual(['M-90 of 1 this month']);
  });

  it('shows the authority in effect', async () => {
    await follow('Definitions');
    await follow('risk-manager');
    await sees("The tool's own setting is authority: auto.");
    expect(await page.locator('.grants .badge').allTextContents()).toEqual(['Review']);
    await expectUsable('authority');
  });

  it('follows a new version and compares its skill by line, while it reports a broken edit to another', async () => {
    await follow('Definitions');
    await follow('loyalty-manager');
    await follow('Compare');
    await sees('There is only one version');
    const returns = read('agents/returns.yaml');
    project.write({
      'agents/returns.yaml': returns.replace('name: print_label', 'name: "<b>label"'),
      [SKILL]: read(SKILL).replace('$15 for gold', '$18 for gold'),
    });

    const skill = region('Skill winback-worklist-execution');
    await sees('$18 for gold', skill);
    expect(await page.locator('.diff :is(.good, .bad)').allTextContents()).toEqual([
      expect.stringMatching(/^-2\. Offer each one coupon: .*\$15 for gold.*one step\.$/),
      expect.stringMatching(/^\+2\. Offer each one coupon: .*\$18 for gold.*one step\.$/),
    ]);
    const notice = page.getByRole('status', { name: 'Refused edit' });
    const line = returns.split('\n').findIndex((text) => text.includes('name: print_label')) + 1;
    await sees(`agents/returns.yaml, line ${line}: tools[1].name`, notice);
    await sees('Still serving: version 1 of returns.', notice);
    await expectUsable('compare');

    await page.getByLabel('Version', { exact: true }).selectOption('Version 1');
    await sees('Version 2 is live');
    await sees('Choose another version');
    await expectAccessible(page);

    const { key } = await belay.post('/api/keys', { name: 'reader', scopes: ['introspection:read'] });
    expect(
      (await belay.request('GET', '/api/refused-edit', undefined, key)).body.refusedEdit.problems,
    ).toEqual([{ file: 'agents/returns.yaml', line, column: expect.any(Number) }]);
    const client = new BelayClient({ url: belay.url, key: ADMIN_KEY });
    expect((await client.readRefusedEdit()).definitions).toEqual([{ name: 'returns', version: 1 }]);

    project.write({ 'agents/returns.yaml': returns });
    await notice.waitFor({ state: 'detached' });
    expect(await client.readRefusedEdit()).toBeNull();
  });
});
