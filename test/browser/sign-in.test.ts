// People sign in to the console at a real oidc-provider.
import { join } from 'node:path';
import { afterAll, afterEach, beforeAll, describe, expect, it } from 'vitest';
import { parse } from 'yaml';
import { ADMIN_KEY, eventsOf, settingsFor } from '../support/belay.ts';
import { launchBrowser, noBrowser, pagesAt } from '../support/browser.ts';
import { startIssuer } from '../support/issuer.ts';
import { reservePort } from '../support/ports.ts';
import { agentWith, createScripted, endpointTool } from '../support/scripted.ts';

const GROUPS = {
  ann: ['finance', ...Array.from({ length: 300 }, (_, index) => `a-mailing-list-${index}`)],
  bob: ['finance'],
  rita: ['finance', 'clerks'],
  sam: ['support'],
  nia: ['visitors'],
};
const ROLES = {
  finance: { scopes: ['approvals:decide', 'runs:read'] },
  support: { scopes: ['approvals:decide', 'runs:read'], definitions: ['retail'] },
  clerks: { scopes: ['runs:write'] },
};
const RULE = parse('{ when: args.amount > 1000, then: review, by: finance, quorum: 2 }');

describe.skipIf(noBrowser)('signing in', () => {
  let issuer, world, belay, browser, pages, url;

  const button = (page, name) => page.getByRole('button', { name, exact: true });
  const sees = (page, text) => page.getByText(text).first().waitFor();
  const withCookies = async (page) => ({
    cookie: (await page.context().cookies(url)).map(({ name, value }) => `${name}=${value}`).join('; '),
  });

  async function open(path = '/') {
    const page = await pages.take();
    await page.goto(url + path);
    return page;
  }

  async function enter(page, label, text) {
    await page.getByLabel(label, { exact: true }).fill(text);
    await page.keyboard.press('Enter');
    return page;
  }

  async function signIn(page, account) {
    await button(page, 'Sign in with your work account').click();
    return enter(page, 'Account', account);
  }

  async function shoot(page, name) {
    const folder = process.env.BELAY_TEST_SCREENSHOTS;
    if (folder) await page.screenshot({ path: join(folder, `${name}.png`) });
  }

  beforeAll(async () => {
    const port = await reservePort();
    url = `http://127.0.0.1:${port}`;
    issuer = await startIssuer(GROUPS, url);
    const tools = [{ name: 'refund', authority: 'auto', rules: [RULE] }];
    world = await createScripted(
      (servers) => ({
        'belay.yaml': settingsFor(servers.model, {}, { roles: ROLES }),
        'tools/refund.yaml': [endpointTool(servers.tools.url, 'refund', { effect: 'write' })],
        'agents/retail.yaml': agentWith('retail', { tools, approvals: { separate: true } }),
      }),
      { ...issuer.environment, BELAY_PORT: String(port), BELAY_PUBLIC_URL: url },
    );
    [belay, browser] = await Promise.all([world.project.serve(), launchBrowser()]);
    pages = pagesAt(browser, url);
  });

  afterEach(async () => {
    expect(await pages.release()).toEqual([]);
  });

  afterAll(async () => {
    await browser?.close();
    await Promise.all([world?.close(), issuer?.close()]);
  });

  it('lets two people from finance, and nobody else, release a refund of 5,000 across a restart', async () => {
    const endpoint = world.endpoint();
    const { intent } = world.script([{ calls: [endpoint.call('refund', { amount: 5000 })] }], {
      definition: 'retail',
    });
    const { runId } = (
      await belay.request('POST', '/api/agent-runs?wait=50s', intent, await issuer.token('rita'))
    ).body;
    const [{ approvalId }] = eventsOf(await belay.trajectory(runId), 'approval_requested');
    const card = `/approvals/${approvalId}`;
    const atCard = async (account) => {
      const page = await signIn(await open(card), account);
      await page.getByRole('article').waitFor();
      expect(page.url()).toBe(url + card);
      return page;
    };
    /** What the card's button would send, if it were there. */
    const approveAnyway = (page) =>
      page.evaluate(async (path) => {
        const headers = { 'content-type': 'application/json' };
        return (await fetch(path, { method: 'POST', headers, body: '{"decision":"approve"}' })).status;
      }, `/api${card}`);

    for (const account of ['sam', 'rita']) {
      const page = await atCard(account);
      expect([await button(page, 'Approve').count(), await approveAnyway(page)], account).toEqual([0, 403]);
      expect(await pages.release()).toEqual([]);
    }
    expect((await belay.request('POST', `/api${card}`, { decision: 'approve' })).status).toBe(403);
    const [ann, bob] = [await atCard('ann'), await atCard('bob')];
    await button(ann, 'Approve').click();
    await sees(ann, 'Waits for others');
    await approveAnyway(ann);
    await belay.request(
      'POST',
      `/api${card}`,
      { decision: 'approve' },
      await issuer.token('ann', ['finance']),
    );

    await belay.kill();
    belay = await world.project.serve();

    expect(await belay.get(`/api${card}`)).toMatchObject({
      status: 'pending',
      votes: [{ by: 'ann@shop.example' }],
    });
    expect(endpoint.requests).toEqual([]);
    await bob.reload();
    await sees(bob, 'ann@shop.example');
    await shoot(bob, 'second-vote');
    await button(bob, 'Approve').click();
    const { events } = await belay.ended(runId);
    expect(endpoint.requests).toHaveLength(1);
    expect(events.flatMap(({ person }) => person ?? [])).toEqual(
      ['rita', 'ann', 'bob'].map((subject) => ({ issuer: issuer.url, subject })),
    );
    expect((await belay.get('/api/keys')).keys).toEqual([]);
  });

  it('keeps the session from scripts and other sites, and ends every copy of it at a sign-out', async () => {
    const page = await signIn(await open(), 'bob');
    await sees(page, 'bob@shop.example');
    const copy = await withCookies(page);
    const me = async (headers = {}) =>
      (await fetch(`${url}/api/me`, { headers: { ...copy, ...headers } })).status;

    const own = (await page.context().cookies(url)).filter(({ name }) => name.startsWith('belay'));
    expect(own).toMatchObject([{ name: 'belay_session', httpOnly: true, sameSite: 'Strict' }]);
    expect([
      await me(),
      await me({ origin: issuer.url }),
      await me({ 'sec-fetch-site': 'same-site' }),
    ]).toEqual([200, 403, 403]);
    // Another port of this host is the same site, so the browser does send the cookie from there.
    const neighbour = await page.context().newPage();
    await neighbour.route(`${issuer.url}/page`, (route) =>
      route.fulfill({ contentType: 'text/html', body: '' }),
    );
    await neighbour.goto(`${issuer.url}/page`);
    const answered = neighbour.waitForResponse(`${url}/api/approvals/any`);
    await neighbour.setContent(
      `<form method="post" action="${url}/api/approvals/any"><button>Send</button></form>`,
    );
    await button(neighbour, 'Send').click();
    expect((await answered).status()).toBe(403);
    // Chromium can lose a request to close a page that is between two documents.
    await neighbour.waitForURL(`${url}/api/approvals/any`);
    await neighbour.close();

    await button(page, 'Sign out').click();
    await button(page, 'Sign in with your work account').waitFor();
    expect(await me()).toBe(401);
    await sees(await signIn(page, 'sam'), 'sam@shop.example');
  });

  it('says why a sign-in failed: no role, a refusal, an answer for another browser, or an outage', async () => {
    const page = await signIn(await open(), 'nia');
    await sees(page, 'nia@shop.example has no role in Belay');
    await shoot(page, 'no-role');
    expect((await withCookies(page)).cookie).not.toContain('belay_session');

    await sees(await signIn(page, ''), 'The sign-in did not succeed: access_denied');
    await page.goto(`${url}/auth/callback?code=someone-elses&state=unknown`);
    await sees(page, 'began in another browser');

    issuer.isDown = true;
    await button(page, 'Sign in with your work account').click();
    await sees(page, `${issuer.url} is unavailable`);
    issuer.isDown = false;
    issuer.rotate();
    await sees(await signIn(page, 'bob'), 'bob@shop.example');
  });

  it('gives the true reason for a key with a curly quote, and for a revoked one after a reload', async () => {
    const { key, keyId } = await belay.post('/api/keys', { name: 'pasted', roles: ['support'] });
    const page = await enter(await open(), 'Key', `“${key}”`);
    await sees(page, 'A key cannot hold the character “');

    await sees(await enter(page, 'Key', key), 'pasted');
    await belay.request('DELETE', `/api/keys/${keyId}`);
    await page.reload();
    await button(page, 'Sign in').waitFor();
    expect(await page.getByRole('alert').allTextContents()).toEqual([
      'The key is unknown or has been revoked.',
    ]);
  });

  it("shows each key's id and last use, and makes one key for a double click", async () => {
    const page = await enter(await open('/keys'), 'Key', ADMIN_KEY);
    let sent = 0;
    page.on('request', (request) => (sent += Number(request.method() === 'POST')));
    await button(page, 'Make a key').click();
    await page.getByLabel('Name').fill('till');
    await page.getByLabel('clerks').check();
    await shoot(page, 'make-key');
    // Both clicks come before the page can draw the button as disabled.
    await button(page, 'Make the key').evaluate((element) => [element.click(), element.click()]);

    const key = await page.getByRole('region', { name: 'New key' }).locator('pre').textContent();
    const row = page.getByRole('row').filter({ hasText: 'till' });
    await sees(row, 'Never');
    const { keyId } = (await belay.request('GET', '/api/me', undefined, key)).body;
    await page.reload();
    await sees(row, keyId);
    expect([sent, await row.locator('time').count()]).toEqual([1, 2]);
    await shoot(page, 'keys');
  });
});
