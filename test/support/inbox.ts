// A shop whose refunds need approval, and a browser in which an approver decides them.
import { join } from 'node:path';
import { afterAll, afterEach, beforeAll, expect, vi } from 'vitest';
import { eventsOf } from './belay.ts';
import { launchBrowser, pagesAt } from './browser.ts';
import { agentWith, createScripted, endpointTool } from './scripted.ts';

export const DESKTOP = { width: 1280, height: 800 };
export const PHONE = { width: 375, height: 740 };

const input = {
  type: 'object',
  required: ['amount', 'place'],
  properties: {
    amount: { type: 'number', description: 'In US dollars', exclusiveMinimum: 0, maximum: 10_000 },
    orderId: { type: 'integer', description: 'The order to refund' },
    customer: { type: 'string' },
    reason: { enum: ['Damaged', 'Late', 'Wrong item'] },
    notify: { type: 'boolean', title: 'Email the customer' },
    items: {
      type: 'array',
      items: {
        type: 'object',
        required: ['sku'],
        properties: { sku: { type: 'string', pattern: '^[A-Z]+-\\d+$' } },
      },
    },
    address: { type: 'object', required: ['city'], properties: { city: { type: 'string' } } },
    place: { type: 'string', title: 'Store' },
  },
};

/** An agent whose refunds need approval, with more of a grant and of an agent. */
export function refunder(name, grant = {}, rest = {}) {
  const tools = [{ name: 'refund', authority: 'review', bind: { customer: 'input.customer' }, ...grant }];
  return agentWith(name, { tools, ...rest });
}

/** Call it inside a `describe`. Each test ends with no console open and no approval pending. */
export function useInbox(filesFor) {
  let browser, pages;
  const inbox = {
    world: undefined,
    belay: undefined,
    page: undefined,

    /** Opens `path` as a new approver of this name. */
    async open(name, path = '/approvals', { viewport = DESKTOP, colorScheme = 'light', ...grant } = {}) {
      const access = grant.roles ? grant : { scopes: ['approvals:decide', 'runs:read'], ...grant };
      const { key } = await inbox.belay.post('/api/keys', { name, ...access });
      const page = await pages.take();
      await Promise.all([page.setViewportSize(viewport), page.emulateMedia({ colorScheme })]);
      await page.evaluate((secret) => localStorage.setItem('belay.key', secret), key);
      await page.goto(inbox.belay.url + path);
      return (inbox.page = page);
    },

    /** Starts a run that asks for a refund, and waits for its approval. */
    async refund(args, { says = '', reply = {}, answers = [], ...intent } = {}) {
      const endpoint = inbox.world.endpoint(...answers);
      const script = inbox.world.script([{ ...reply, calls: [endpoint.call('refund', args)] }]);
      const text = `${says}\n${script.tag}`.trim();
      const run = await inbox.belay.run({
        definition: 'shop',
        intent: text,
        input: { customer: 'C-1042' },
        ...intent,
      });
      const [{ approvalId }] = eventsOf(run, 'approval_requested');
      return { endpoint, script, approvalId, runId: run.runId, path: `/approvals/${approvalId}` };
    },

    button: (name, within = inbox.page) => within.getByRole('button', { name, exact: true }),

    card: (value) =>
      inbox.page
        .getByRole('article')
        .filter({ has: inbox.page.getByRole('definition').getByText(value, { exact: true }) }),

    /** A page reads everything again when it comes back into view, which spares the wait for its next poll. */
    sees: (text, within = inbox.page) =>
      vi.waitFor(
        async () => {
          const found = within.getByText(text).first();
          await found.waitFor({ timeout: 200 }).catch(async (error) => {
            await found.page().evaluate(() => dispatchEvent(new Event('visibilitychange')));
            throw error;
          });
        },
        { timeout: 30_000, interval: 0 },
      ),

    async shoot(name, fullPage = false) {
      const folder = process.env.BELAY_TEST_SCREENSHOTS;
      if (!folder) return;
      if (fullPage) await inbox.page.evaluate(() => scrollTo(0, 0));
      // The tag that picks the model's script is no part of what a customer writes.
      await inbox.page.locator('.messages p').evaluateAll((all) => {
        for (const { firstChild } of all) firstChild.data = firstChild.data.replace(/\nscript-\d+$/, '');
      });
      await inbox.page.screenshot({ path: join(folder, `${name}.png`), fullPage });
    },
  };

  beforeAll(async () => {
    const description = 'Gives money back to the customer’s card. It cannot be undone.';
    inbox.world = await createScripted((servers) => ({
      'tools/refund.yaml': [
        endpointTool(servers.tools.url, 'refund', { effect: 'write', description, input }),
      ],
      'agents/shop.yaml': refunder('shop'),
      ...filesFor(servers),
    }));
    [inbox.belay, browser] = await Promise.all([inbox.world.project.serve(), launchBrowser()]);
    pages = pagesAt(browser, inbox.belay.url);
  });

  afterEach(async () => {
    const faults = await pages.release();
    const { belay } = inbox;
    for (const { approvalId, kind } of (await belay.get('/api/approvals')).approvals)
      await belay.post(`/api/approvals/${approvalId}`, {
        decision: kind === 'uncertain' ? 'abandon' : 'reject',
      });
    for (const { haltId } of (await belay.get('/api/halts')).halts)
      await belay.request('DELETE', `/api/halts/${haltId}`);
    expect(faults).toEqual([]);
  });

  afterAll(async () => {
    await browser?.close();
    await inbox.world?.close();
  });

  return inbox;
}
