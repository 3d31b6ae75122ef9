import { afterAll, beforeAll, expect, onTestFinished, test } from 'vitest';
import { ADMIN_KEY, eventsOf, until } from '../support/belay.ts';
import { launchBrowser, noBrowser } from '../support/browser.ts';
import { filesUnder } from '../support/doc-examples.ts';
import { json } from '../support/tool-server.ts';
import { call, createWorld, script, tool } from './governance-fixture.ts';

const FILES = filesUnder('docs/guides/policies.md', 'Share rules among agents');
const POLICY = FILES['policies/refunds.yaml'];
const input = { type: 'object', properties: { id: { type: 'string' }, amount: { type: 'number' } } };
const REFUNDS = { small: 5, middling: 100, large: 900 };

let world;
let belay;
let run;

beforeAll(async () => {
  const tools = [tool('refund', { input }), tool('get_order', { input, effect: 'read' })];
  world = await createWorld({ tools, files: FILES });
  world.on('/get_order', () => json({ disputed: false }));
  belay = await world.project.serve();
  const calls = Object.entries(REFUNDS).map(([id, amount]) => call('refund', { id, amount }));
  run = await belay.run(script('support', calls));
});

afterAll(() => world?.close());

test("the manual's policy judges each call, and reads only the order that it must", async () => {
  const paths = Object.keys(REFUNDS).map((id) => world.sent(id).map(({ path }) => path));
  expect(paths).toEqual([['/refund'], ['/get_order', '/refund'], []]);
  expect(eventsOf(run, 'permission_check').map(({ result, policy }) => [result, policy])).toEqual([
    ['allowed', undefined],
    ['allowed', undefined],
    ['denied', 'refunds'],
  ]);
  expect((await world.project.belay(['show', run.runId])).stdout).toContain('policy refunds');
  expect((await world.project.belay(['replay', run.runId])).code).toBe(0);
});

test('an edit to it makes a version, whose back-test says what the log cannot tell', async () => {
  world.project.write({ 'policies/refunds.yaml': POLICY.replace('> 500', '> 99').replace('> 50 ', '> 1 ') });
  await until(async () => (await belay.get('/api/definitions/support')).version === 2);

  expect(JSON.parse((await world.project.belay(['backtest', 'definitions', '--json'])).stdout)).toMatchObject(
    {
      changed: [{ was: 'allowed', now: 'denied' }],
      unjudged: [{ reason: expect.stringContaining('the lookup order was not recorded') }],
    },
  );
});

test.skipIf(noBrowser)('the console names it in a run and in the definition', async () => {
  const browser = await launchBrowser();
  onTestFinished(() => browser.close());
  const page = await browser.newPage();
  await page.goto(belay.url);
  await page.getByLabel('Key', { exact: true }).fill(ADMIN_KEY);
  await page.keyboard.press('Enter');
  await page.getByRole('link', { name: 'Runs' }).first().waitFor();

  await page.goto(`${belay.url}/runs/${run.runId}`);
  expect(await page.locator('.call', { hasText: 'no refund may be' }).textContent()).toContain(
    'Policy refunds',
  );
  await page.goto(`${belay.url}/definitions/support`);
  expect(await page.locator('.rule', { hasText: 'the order is disputed' }).textContent()).toContain(
    'Policy refunds',
  );
});
