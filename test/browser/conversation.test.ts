// The console's view of a conversation.
import { afterAll, beforeAll, describe, expect, it } from 'vitest';
import { startChatShop } from '../e2e/chat-fixture.ts';
import { expectAccessible } from '../support/accessibility.ts';
import { ADMIN_KEY, until } from '../support/belay.ts';
import { expectToFit, launchBrowser, noBrowser } from '../support/browser.ts';

const PATIENTLY = { timeout: 50_000 };
const THREAD = 'ada/é? 100% <b>';

describe.skipIf(noBrowser)('a conversation in the console', () => {
  let shop, browser, customer;

  async function open(path, key = ADMIN_KEY) {
    const page = await browser.newPage();
    page.setDefaultTimeout(PATIENTLY.timeout);
    await page.addInitScript((stored) => localStorage.setItem('belay.key', stored), key);
    await page.goto(shop.url + path);
    return page;
  }

  const textsOn = (page) => page.locator('.turns .prose').allTextContents();

  beforeAll(async () => {
    [shop, browser] = await Promise.all([startChatShop(), launchBrowser()]);
    customer = await shop.customer('patient', { thread: THREAD });
    const { page } = customer;
    await page.sendMessage({ text: 'hello <img src=x>\u202e' });
    await page.sendMessage({ text: 'refund 500' });
    await page.addToolApprovalResponse({ id: page.toolParts()[0].approval.id, approved: true });
    await until(() => page.status === 'ready' && page.lines().at(-1).includes('It is pending.'));
  });

  afterAll(() => Promise.all([browser?.close(), shop?.close()]));

  it('opens from a card, shows the pending call, takes a reply, and follows the result', async () => {
    const page = await open('/approvals');
    await page.getByRole('link', { name: 'Open the conversation' }).click();
    await page.getByRole('heading', { name: THREAD }).waitFor();
    const said = [
      'hello <img src=x>\\u202e',
      'You said hello.',
      'refund 500',
      'One moment.',
      'It is pending.',
    ];
    await expect.poll(() => textsOn(page), PATIENTLY).toEqual(said);
    await page.getByText('Refund is pending.').waitFor();

    await page.reload();
    await page.getByLabel('Reply to the agent').fill('thanks');
    await page.getByRole('button', { name: 'Send' }).dblclick();
    said.push('thanks', 'You said thanks.');
    await expect.poll(() => textsOn(page), PATIENTLY).toEqual(said);
    await expect.poll(() => page.getByLabel('Reply to the agent').inputValue(), PATIENTLY).toBe('');
    await expectToFit(page, 'conversation');
    await expectAccessible(page);

    await page.getByRole('link', { name: 'Needs review' }).click();
    await page.getByLabel('I have read this').check();
    await page.getByRole('button', { name: 'Approve' }).click();
    await page.getByRole('link', { name: 'Open the conversation' }).click();
    await expect.poll(() => textsOn(page), PATIENTLY).toEqual([...said, 'There is news.']);
    await page.getByText('The result of Refund').waitFor();
    await page.getByText('Refund is pending.').waitFor({ state: 'detached' });
    expect(customer.effects()).toHaveLength(1);
  });

  it("links each turn to its run and back, and keeps a reply that the thread's owner alone may send", async () => {
    const { turns } = await shop.get(`/api/threads/patient/${encodeURIComponent(THREAD)}`);
    const page = await open(`/runs/${turns[0].runId}`, (await shop.makeKey(['runs:read', 'runs:write'])).key);
    await page.getByRole('link', { name: THREAD }).click();
    await page.getByLabel('Reply to the agent').fill('mine');
    const links = page.getByRole('link', { name: 'Open the run' });
    expect(await links.evaluateAll((all) => all.map(({ pathname }) => pathname))).toEqual(
      turns.map(({ runId }) => `/runs/${runId}`),
    );
    await page.getByRole('button', { name: 'Send' }).click();
    await page.getByRole('alert').getByText('Another caller began this thread').waitFor();
    expect(await page.getByLabel('Reply to the agent').inputValue()).toBe('mine');
    await page.emulateMedia({ colorScheme: 'dark' });
    await expectAccessible(page);

    // It opens at its end, but Back leads to the turn that was being read.
    await page.setViewportSize({ width: 390, height: 400 });
    await links.nth(1).evaluate((link) => link.scrollIntoView({ block: 'center' }));
    const { y } = await links.nth(1).boundingBox();
    await links.nth(1).click();
    await page.getByText('Exact prompt').first().waitFor();
    await page.goBack();
    await until(async () => Math.abs((await links.nth(1).boundingBox()).y - y) < 2, 'the same scroll');
  });
});
