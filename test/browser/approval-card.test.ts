// Approving, as someone who has never seen JSON does it.
import { describe, expect, it } from 'vitest';
import { settingsFor, until } from '../support/belay.ts';
import { noBrowser } from '../support/browser.ts';
import { PHONE, refunder, useInbox } from '../support/inbox.ts';
import { answersIn } from '../support/scripted.ts';
import { drop } from '../support/tool-server.ts';

const LONG_ID = '9007199254740993';

const isInView = (locator) =>
  locator.evaluate((element) => {
    const { left, top, width, height, bottom } = element.getBoundingClientRect();
    const onTop = document.elementFromPoint(left + width / 2, top + height / 2);
    return top >= 0 && bottom <= innerHeight && element.contains(onTop);
  });

describe.skipIf(noBrowser)('approving in the console', () => {
  const inbox = useInbox(({ model }) => ({
    'belay.yaml': {
      ...settingsFor(model),
      budgets: { money: { limit: 100, per: 'total' } },
      roles: { finance: { scopes: ['approvals:decide', 'runs:read'] } },
    },
    'agents/large.yaml': refunder(
      'large',
      {
        rules: JSON.parse(
          '[{ "when": "args.amount > 1000", "then": "review", "by": "finance", "quorum": 2 }]',
        ),
      },
      { approvals: { edit: ['amount'] } },
    ),
    'agents/sourced.yaml': refunder('sourced', {
      grounded: { orderId: ['user'], 'items.sku': ['user'] },
      ungrounded: 'review',
    }),
    'agents/thrifty.yaml': refunder('thrifty', { spend: [{ budget: 'money', amount: 'args.amount' }] }),
    'agents/ruled.yaml': refunder('ruled', {
      authority: 'auto',
      rules: JSON.parse(`[
        { "when": "args.amount > 200", "then": "review" },
        { "when": "args.amount > 5000", "then": "forbidden", "reason": "nobody refunds more than 5,000" }
      ]`),
    }),
  }));
  const { open, refund, button, card, sees, shoot } = inbox;
  const decide = ({ approvalId }, body) => inbox.belay.post(`/api/approvals/${approvalId}`, body);

  it('says what is asked and why, what led to it, and how long is left', async () => {
    const { belay, world } = inbox;
    const input = { customer: 'C-1042' };
    const { tag } = world.script([{ text: 'I am sorry to hear that. Which lamp was it?' }]);
    await belay.run({
      definition: 'ruled',
      thread: 'lamp',
      input,
      intent: `My lamp arrived broken.\n${tag}`,
    });
    const reply = {
      text: '<think>The lamp cost 240 and came damaged, so policy allows a full refund.</think>I will refund it.',
    };
    const args = {
      amount: 240,
      orderId: 88_412,
      reason: 'Damaged',
      notify: true,
      items: [{ sku: 'LAMP-12' }],
    };
    const { path } = await refund(args, {
      definition: 'ruled',
      thread: 'lamp',
      says: 'The brass one.',
      reply,
    });
    await refund({ amount: 40 }, { says: 'My parcel was a week late.' });

    const page = await open('ann');
    await sees('policy allows a full refund');
    await sees('A person must approve every use of this tool.');
    await shoot('inbox-desktop', true);
    const text = await card('240').innerText();
    for (const words of [
      'Gives money back',
      'In US dollars',
      'The amount is more than 200.',
      'I will refund it.',
    ])
      expect(text).toContain(words);
    expect(text).toMatch(/Email the customer\s+Yes/);
    expect(text).toMatch(/arrived broken[^]*Which lamp[^]*The brass one/);
    expect(text).toMatch(/2[34] h.* left to decide/);
    expect(await page.locator('main').innerText()).not.toMatch(/authority|args\.|[{}"]/);

    await open('no-runs', path, { scopes: ['approvals:decide'] });
    await sees('The amount is more than 200.');
    await sees('need the scope runs:read');
    expect(await card('240').innerText()).not.toMatch(/brass|policy allows/);
  });

  it('shows the arguments that were approved, with the edit marked, in every tab and in the terminal', async () => {
    const { endpoint, path, approvalId } = await refund({ amount: 48, reason: 'Late' });
    const [list, single, page] = [await open('ben'), await open('bo', path), await open('bea')];
    await list.getByRole('article').waitFor();
    await button('Edit').click();
    await page.getByLabel('Amount').fill('480');
    await button('Approve with this edit').click();

    for (const [tab, who] of [
      [page, 'you'],
      [list, 'bea'],
      [single, 'bea'],
    ]) {
      await sees('The call was made.', tab);
      await sees(`Approved with an edit by ${who}.`, tab);
      expect([await tab.locator('ins').allInnerTexts(), await tab.locator('del').allInnerTexts()]).toEqual([
        ['480'],
        ['48'],
      ]);
    }
    await shoot('edited-desktop');
    expect((await endpoint.asked()).body.amount).toBe(480);
    expect((await inbox.world.project.belay(['approvals', approvalId])).stdout).toMatch(
      /edited +amount, from 48 to 480[^]*The call was made\./,
    );
  });

  it('says that an approved call was refused or held, and follows it until it is made', async () => {
    const dear = await refund({ amount: 150 }, { definition: 'thrifty' });
    const halted = await refund({ amount: 20 });
    const { haltId } = await inbox.belay.post('/api/halts', { definition: 'shop', reason: 'Stocktaking' });
    await open('cy');
    await sees(/would be refused.*money has too little left/, card('150'));
    for (const amount of ['150', '20']) await button('Approve', card(amount)).click();

    await sees(/The call was refused, and not made: .*money/, card('150'));
    await sees('The call is held, and has not been made: admin halted shop: Stocktaking', card('20'));
    await shoot('refused-and-held-desktop', true);
    expect([dear.endpoint.requests, halted.endpoint.requests]).toEqual([[], []]);
    await inbox.belay.request('DELETE', `/api/halts/${haltId}`);
    await sees('The call was made.', card('20'));
  });

  it('does not say that a call was sent again when a halt holds it', async () => {
    const lost = await refund({ amount: 21 }, { answers: [drop()] });
    await decide(lost, { decision: 'approve' });
    await until(async () => (await inbox.belay.get('/api/approvals?kind=uncertain')).approvals[0]);
    await inbox.belay.post('/api/halts', { tool: 'refund' });
    const page = await open('di');
    await page.getByLabel('Do not wait').check();
    await shoot('uncertain-desktop');
    await button('Try again').click();

    await sees('The call is held, and has not been made: admin halted refund');
    expect(lost.endpoint.requests).toHaveLength(1);
  });

  it("edits in a form made from the tool's schema, with each error beside its field", async () => {
    const args = {
      amount: 300,
      orderId: LONG_ID,
      reason: 'Late',
      notify: true,
      items: [{ sku: 'A-1' }, { sku: 'B-2' }],
    };
    const { endpoint, path } = await refund(args, { definition: 'ruled' });
    const page = await open('eve', path, { colorScheme: 'dark' });
    const field = (label) => page.getByRole('dialog').getByLabel(label);
    const helpOf = async (control) =>
      page.locator(`[id="${await control.getAttribute('aria-describedby')}"]`);
    const submit = () => button('Approve with this edit').click();
    await button('Edit').click();
    expect(await field(/^Customer/).isDisabled()).toBe(true);

    await field('Amount').fill('30,5');
    await button('Fill in Address').click();
    await submit();
    await sees('Type a number', await helpOf(field('Amount')));
    await sees('This is required.', await helpOf(field('City')));
    await shoot('form-desktop');

    await field('Amount').fill('$6,000');
    await field('City').fill('Leeds');
    await submit();
    await sees('nobody refunds more than 5,000', page.getByRole('dialog'));

    await field('Amount').fill('$1,000');
    await sees('Read as 1000');
    await button('Remove Item 1').click();
    await button('Add to Items').click();
    await field('Sku').nth(1).fill('lamp');
    await submit();
    await sees('not in the right form', await helpOf(field('Sku').nth(1)));

    await field('Sku').nth(1).fill('C-3');
    await field('Reason').selectOption('Not set');
    await field('Email the customer').selectOption('No');
    await submit();
    const { body, text } = await endpoint.asked();
    expect(text).toContain(`"orderId":${LONG_ID}`);
    expect(body).toEqual({
      amount: 1000,
      orderId: expect.any(Number),
      customer: 'C-1042',
      notify: false,
      items: [{ sku: 'B-2' }, { sku: 'C-3' }],
      address: { city: 'Leeds' },
    });
    await sees('The call was made.');
    // The item that only moved up is not marked.
    const marked = (tag) =>
      page
        .locator(tag)
        .filter({ hasText: /[A-C]-\d/ })
        .allInnerTexts();
    expect([await marked('del'), await marked('ins')]).toEqual([
      [expect.stringContaining('A-1')],
      [expect.stringContaining('C-3')],
    ]);
    await shoot('edited-nested-desktop', true);
  });

  it('asks before it approves many, and says that the decisions were your own', async () => {
    const all = await Promise.all([1, 2, 3].map((amount) => refund({ amount })));
    const page = await open('flo');
    await page.getByLabel('Select all').check();
    await button('Approve selected').click();
    await sees('Approve 3 requests?');
    await shoot('bulk-desktop');
    await button('Close').click();
    expect((await inbox.belay.get('/api/approvals')).approvals).toHaveLength(3);

    await button('Approve selected').click();
    await refund({ amount: 4 });
    await button('Approve 3 requests').click();
    await sees('You approved 3 requests.');
    for (const amount of ['1', '2', '3']) await sees('Approved by you.', card(amount));
    await Promise.all(all.map(({ endpoint }) => endpoint.asked()));
    expect((await inbox.belay.get('/api/approvals')).approvals).toMatchObject([{ args: { amount: 4 } }]);
  });

  it('keeps a failed bulk decision in view with its note, and the offline banner too', async () => {
    const [first, taken] = await Promise.all([11, 12, 13, 14].map((amount) => refund({ amount })));
    const page = await open('gus');
    for (const amount of ['11', '12']) await card(amount).getByRole('checkbox').check();
    await page.getByRole('article').last().getByRole('button').last().scrollIntoViewIfNeeded();
    expect(await page.evaluate(() => scrollY)).toBeGreaterThan(0);
    await page.context().setOffline(true);
    await sees('Disconnected from Belay');
    expect(await isInView(page.getByText('Disconnected from Belay'))).toBe(true);
    await shoot('offline-desktop');

    await button('Reject selected').click();
    await page.getByLabel('A note for the agent').fill('Ask for a photo');
    await button('Reject 2 requests').click();
    await sees('0 of 2 went through');
    await page.context().setOffline(false);
    await decide(taken, { decision: 'approve' });
    await button('Reject 2 requests').click();
    await sees('1 of 2 went through');
    const failed = page.getByRole('dialog').getByRole('listitem');
    expect(await failed.innerText()).toMatch(
      /^Refund \(.*amount 12.*\)\s+This had already ended. Approved by admin/,
    );
    expect(await isInView(failed)).toBe(true);
    await shoot('bulk-failed-desktop');
    expect(await page.getByLabel('A note for the agent').inputValue()).toBe('Ask for a photo');
    expect(answersIn(await first.script.asked(2))[0]).toContain('Ask for a photo');
  });

  it('tells outcomes apart, and keeps your text when a colleague decides first', async () => {
    const [taken, cancelled] = await Promise.all([31, 32, 33].map((amount) => refund({ amount })));
    const page = await open('hal');
    await button('Reject', card('31')).click();
    await page.getByLabel('A note for the agent').fill('Half a thought');
    await decide(taken, { decision: 'approve', note: 'Regular customer' });
    await sees('This ended while you were writing. Approved by admin: Regular customer');
    expect(await page.getByLabel('A note for the agent').inputValue()).toBe('Half a thought');
    expect(await button('Reject', page.getByRole('dialog')).isDisabled()).toBe(true);
    await shoot('colleague-desktop');
    await button('Close').click();

    await inbox.belay.post(`/api/agent-runs/${cancelled.runId}/cancel`, {});
    await button('Reject', card('33')).click();
    await button('Reject', page.getByRole('dialog')).click();
    await sees('The call was made.', card('31'));
    await sees('This no longer needs a decision.', card('32'));
    await sees('Rejected by you.', card('33'));
    const colours = ['31', '32', '33'].map((amount) =>
      card(amount).evaluate((element) => getComputedStyle(element).borderLeftColor),
    );
    expect(new Set(await Promise.all(colours)).size).toBe(3);
    await shoot('outcomes-desktop', true);
  });

  it('lands an approver on the inbox, with each halt that binds them and no other', async () => {
    await refund({ amount: 41 });
    await inbox.belay.post('/api/halts', { tool: 'refund', reason: 'The bank is down' });
    await inbox.belay.post('/api/halts', { definition: 'thrifty', reason: 'Another brand' });
    const page = await open('ida', '/', { definition: 'shop' });

    await sees('refund is halted for all agents by admin: The bank is down');
    await sees('this call will be held', card('41'));
    expect(await page.getByText('Another brand').count()).toBe(0);
  });

  it('counts a vote as an outcome of its own, and shows the next voter the edit', async () => {
    const says = 'The sofa arrived with a split frame. I would like my money back.';
    const reply = { text: 'The order was delivered two days ago, so the damage is covered in full.' };
    const { endpoint, path } = await refund(
      { amount: 5000, reason: 'Damaged' },
      { definition: 'large', says, reply },
    );
    const outsider = await open('no-role', path);
    await sees(/finance/, outsider.locator('article footer'));
    expect(await outsider.getByRole('article').getByRole('button').count()).toBe(0);

    const first = await open('kit', '/approvals', { roles: ['finance'] });
    await sees('Still needs 2 approvals from finance');
    await button('Approve').click();
    await sees(
      'Your approval is counted. The call is not made yet: it still needs 1 more approval from finance.',
    );
    expect(await button('Approve').isDisabled()).toBe(true);
    await shoot('voted-desktop', true);

    const second = await open('lee', '/approvals', { roles: ['finance'] });
    await sees('kit (finance) approved');
    await button('Edit').click();
    expect(await second.getByLabel('Reason').isDisabled()).toBe(true);
    await second.getByLabel('Amount').fill('4,000');
    await button('Approve with this edit').click();
    await sees('Edited by you.');
    expect(endpoint.requests).toEqual([]);

    await sees('The edit is by lee.', first);
    const edited = first.getByRole('article').last();
    expect(await edited.locator('del').innerText()).toBe('5,000');
    await button('Approve', edited).click();
    await sees('The call was made.', edited);
    expect(endpoint.requests).toMatchObject([{ body: { amount: 4000 } }]);
  });

  it('shows a message that the approver had not seen, and keeps their note', async () => {
    const { endpoint, script, path } = await refund(
      { amount: 51 },
      { thread: 'wait', says: 'Refund my order.' },
    );
    const page = await open('max', path);
    await button('Edit').click();
    await page.getByLabel('A note for the agent').fill('Checked the receipt');
    // The message comes after the click, and before the decision reaches Belay.
    const intent = `No, wait!\n${script.tag}`;
    const message = { definition: 'shop', thread: 'wait', intent, input: { customer: 'C-1042' } };
    let later;
    await page.route(`**/api${path}`, async (route) => {
      if (route.request().method() === 'POST' && later === undefined) {
        later = await inbox.belay.post('/api/agent-runs', message);
        await until(async () => (await inbox.belay.get(`/api${path}`)).laterMessages?.[0]);
      }
      await route.continue();
    });
    const [refusal] = await Promise.all([
      page.waitForResponse((response) => response.request().method() === 'POST'),
      button('Approve with this edit').click(),
    ]);
    expect(refusal.status()).toBe(409);

    const dialog = page.getByRole('dialog');
    await sees('No, wait!', dialog);
    await shoot('later-message-desktop');
    await until(() => isInView(dialog.getByText('No, wait!')), 'the message to be in view');
    expect(await button('Approve with this edit').isDisabled()).toBe(true);
    expect(endpoint.requests).toEqual([]);
    await dialog.getByLabel('I have read this').check();
    await button('Approve with this edit').click();
    await sees('Approved by you: Checked the receipt');
    await inbox.belay.ended(later.runId);
  });

  it('says beside a value where it came from, or that it has no source', async () => {
    const args = { amount: 61, orderId: 88_412, items: [{ sku: 'LAMP-12' }] };
    await refund(args, { definition: 'sourced', says: 'Please refund order 88412.' });
    const page = await open('nia');
    const beside = (value) => page.getByRole('definition').filter({ hasText: value }).last();

    await sees('From the conversation', beside('88412'));
    await sees('No source was found', beside('LAMP-12'));
    await sees('Gives money back');
    await shoot('sources-desktop');
  });

  it('has buttons for a thumb on a phone', async () => {
    const reply = { text: 'The parcel was nine days late, so I will refund the delivery.' };
    await refund({ amount: 12.5, orderId: 88_412, reason: 'Late' }, { says: 'Where was my parcel?', reply });
    const page = await open('jo', '/approvals', { viewport: PHONE });
    await sees('nine days late');
    await shoot('inbox-phone', true);
    const boxes = await Promise.all(['Approve', 'Edit', 'Reject'].map((name) => button(name).boundingBox()));

    for (const [index, { x, height }] of boxes.entries()) {
      expect(height).toBeGreaterThanOrEqual(44);
      if (index > 0) expect(x - boxes[index - 1].x - boxes[index - 1].width).toBeGreaterThanOrEqual(15.9);
    }
    await page.getByLabel('Select all').check();
    expect(await page.evaluate(() => document.documentElement.scrollWidth)).toBeLessThanOrEqual(PHONE.width);
    await button('Edit').click();
    await page.getByLabel('Amount').fill('$30');
    await shoot('form-phone');
    expect(await isInView(button('Approve with this edit'))).toBe(true);
    await button('Approve with this edit').click();
    await sees('The call was made.');
    await shoot('edited-phone', true);
  });
});
