import { join } from 'node:path';
import { afterAll, afterEach, beforeAll, describe, expect, it } from 'vitest';
import { expectAccessible } from '../support/accessibility.ts';
import { ADMIN_KEY, api, eventsOf, until } from '../support/belay.ts';
import { expectToFit, launchBrowser, noBrowser } from '../support/browser.ts';
import { agentWith, answersIn, createScripted, endpointTool, gate } from '../support/scripted.ts';
import { drop, json } from '../support/tool-server.ts';

const MARKUP = '<img src="/planted" onerror="document.title=1"><script>document.title=1</script>';

describe.skipIf(noBrowser)('the console', () => {
  let world, browser, page, belay, url, link;
  /** Script errors, breaches of the Content-Security-Policy, and requests that the console should not make. */
  const faults: string[] = [];

  const button = (name, within = page) => within.getByRole('button', { name, exact: true });
  const follow = (name) => page.getByRole('link', { name }).first().click();
  const sees = (text, within = page) => within.getByText(text).first().waitFor();
  const card = (text) =>
    page.getByRole('article').filter({ has: page.getByRole('definition').getByText(text, { exact: true }) });
  const open = (path) => page.goto(url + path);

  async function keepScreenshot(name) {
    const folder = process.env.BELAY_TEST_SCREENSHOTS;
    if (folder) await page.screenshot({ path: join(folder, `${name}.png`) });
  }

  async function review(args) {
    const endpoint = world.endpoint();
    const script = world.script([{ calls: [endpoint.call('write', args)] }], { definition: 'careful' });
    return { endpoint, script, runId: (await belay.run(script.intent)).runId };
  }

  async function signInWith(key) {
    await page.getByLabel('Key', { exact: true }).fill(key);
    await page.keyboard.press('Enter');
  }

  async function tabTo(locator) {
    await locator.waitFor();
    for (let presses = 0; presses < 100; presses++) {
      if (await locator.evaluate((element) => element === document.activeElement)) return;
      await page.keyboard.press('Tab');
    }
    throw new Error(`Tab never reaches ${locator}`);
  }

  beforeAll(async () => {
    world = await createScripted(() => ({
      'agents/careful.yaml': agentWith('careful', { tools: ['read', 'write'] }),
      'agents/busy.yaml': agentWith('busy', { loop: { maxToolCalls: 1000 } }),
      'agents/partner.yaml': { name: 'partner', driver: 'mcp_external', tools: ['read'] },
    }));
    const { output } = world.project.start(['serve']);
    browser = await launchBrowser();
    link = await until(() => /http\S+#code=\S+(?=\n)/.exec(output.stdout)?.[0], 'the sign-in link');
    url = new URL(link).origin;
    belay = api(url);
    page = await browser.newPage({ reducedMotion: 'reduce' });
    page.on('pageerror', (error) => faults.push(error.message));
    page.on(
      'console',
      (message) => /Security Policy|Trusted/.test(message.text()) && faults.push(message.text()),
    );
    page.on('request', (request) => {
      if (new URL(request.url()).origin !== url || request.url().includes('planted'))
        faults.push(request.url());
    });
  });

  afterEach(() => expect(faults.splice(0)).toEqual([]));

  afterAll(async () => {
    await browser?.close();
    await world?.close();
  });

  it('is served at each view without a key, and leaves other paths to the API', async () => {
    const view = await fetch(`${url}/runs/abc`);
    expect(view.headers.get('content-security-policy')).toMatch(
      /^default-src 'none'; script-src 'self'; style-src 'self';/,
    );
    expect(await view.text()).toContain('<title>Belay</title>');
    for (const path of ['/api/nothing', '/assets/nothing.js', '/assets/..%2F..%2Fbelay.js'])
      expect((await belay.request('GET', path)).body, path).toMatchObject({ status: 404 });
  });

  it('gives a browser a page at a mistyped address, and a program a problem document', async () => {
    const answer = async (path, accept, method = 'GET') => {
      const { status, headers } = await fetch(url + path, { method, headers: { accept } });
      return `${status} ${headers.get('content-type').split(';')[0]} ${headers.has('content-security-policy')}`;
    };
    const [html, problem] = ['text/html true', 'application/problem+json false'];

    for (const path of ['/runs/', '/runs/abc/', '/threads/a/b/'])
      expect(await answer(path, 'text/html')).toBe(`200 ${html}`);
    for (const path of ['/rnus', '/runs/a/b', '/apis', '/runs/100%'])
      expect(await answer(path, 'text/html'), path).toBe(`404 ${html}`);
    for (const path of ['/api', '/api/nothing', '/assets/a/b'])
      expect(await answer(path, 'text/html'), path).toBe(`404 ${problem}`);
    expect(await answer('/rnus', '*/*')).toBe(`404 ${problem}`);
    expect(await answer('/rnus', 'text/html', 'POST')).toBe(`404 ${problem}`);
    expect(await answer('/runs/100%', 'application/json')).toBe(`400 ${problem}`);
  });

  it('signs in by the printed link once, with a key that is made only then and can be revoked', async () => {
    const exchange = async (code) => (await belay.request('POST', '/api/sign-ins', { code }, '')).status;
    expect(await exchange('wrong')).toBe(401);
    expect((await belay.get('/api/keys')).keys).toEqual([]);

    await page.goto(link);
    await sees('No runs in this period');
    expect(page.url()).toBe(`${url}/`);
    expect(await exchange(link.split('#code=')[1])).toBe(401);

    await follow('Keys');
    await button('Revoke console').click();
    await button('Revoke the key').click();
    await sees('The key is unknown or has been revoked.');
    await expectAccessible(page);
  });

  it("signs in with a key, and offers only what the key's scopes allow", async () => {
    await signInWith((await belay.post('/api/keys', { name: 'reader', scopes: ['runs:read'] })).key);
    await sees('Your key does not open this page');
    await follow('Runs');
    await sees('No runs yet');
    expect(await page.getByRole('navigation').getByRole('link').allTextContents()).toEqual(['Runs']);
    expect(await button('Start a run').count()).toBe(0);

    const { haltId } = await belay.post('/api/halts', { reason: 'Moving house' });
    for (const path of ['/rnus', '/threads/agent/100%', '/runs/a/b']) {
      await open(path);
      await sees('There is no such page');
    }
    await sees('Everything is halted by admin: Moving house');
    expect(await button('Resume').count()).toBe(0);
    await expectAccessible(page);
    await keepScreenshot('no-such-page');
    await belay.request('DELETE', `/api/halts/${haltId}`);

    await button('Sign out').click();
    await signInWith(ADMIN_KEY);
    await follow('Runs');
  });

  it('starts a run and follows it live, then verifies, replays, exports and forks it', async () => {
    const rest = gate();
    const chunk = (delta, finish_reason = null) =>
      `data: ${JSON.stringify({ choices: [{ index: 0, delta, finish_reason }] })}\n\n`;
    async function* body() {
      yield chunk({ role: 'assistant', content: 'So far so good' });
      await rest.opened;
      yield `${chunk({ content: ', and done.' }, 'stop')}data: [DONE]\n\n`;
    }
    const watching = gate();
    const headers = { 'content-type': 'text/event-stream' };
    const { tag } = world.script([
      { calls: [world.endpoint().call('read')] },
      () => watching.opened.then(() => ({ status: 200, headers, body: body() })),
    ]);

    await button('Start a run').click();
    await page.getByRole('dialog').getByLabel('Definition').selectOption('agent');
    await page.getByLabel('What should it do?').fill(tag);
    await Promise.all([page.waitForResponse(/\/events$/), button('Start').click()]);
    watching.open();
    await sees('So far so good');
    rest.open();
    await sees('Outcome: completed');
    await sees('Verifies');
    await page.getByText('Exact prompt').first().click();
    await sees(`"content": "${tag}"`);
    await expectAccessible(page);
    await follow('Replay');
    await sees('The replay agrees with the log');
    await expectAccessible(page);
    const runId = new URL(page.url()).pathname.split('/').at(-1);
    const [download] = await Promise.all([page.waitForEvent('download'), button('Export').click()]);
    expect((await world.project.belay(['verify', await download.path()])).code).toBe(0);

    await follow('Story');
    await button('Fork from here').nth(1).click();
    expect(await page.getByLabel('Go on from').locator(':checked').textContent()).toBe('Before step 2');
    await expectAccessible(page);
    await button('Start the fork').click();
    await sees('Took over 2 messages');
    expect((await belay.ended(page.url().split('/').at(-1))).forkedFrom.runId).toBe(runId);
  });

  it('points to a step, and keeps what is open and the scroll across a reload and Back', async () => {
    const endpoint = world.endpoint();
    const steps = Array.from({ length: 14 }, (_, n) => ({
      text: 'A line.\n'.repeat(6),
      calls: [endpoint.call('read', { n })],
    }));
    const { runId } = await belay.run(world.script(steps).intent);
    const step = (number) => page.locator('.beat', { has: page.locator(`h2 a[href$="step=${number}"]`) });
    const isAt = (number, top) =>
      until(async () => Math.abs((await step(number).boundingBox()).y - top) < 2, `step ${number} at ${top}`);

    await open(`/runs/${runId}/?step=7`);
    await isAt(7, 12);
    expect(await step(7).getAttribute('aria-current')).toBe('step');
    await step(7).getByText('Exact prompt').click();
    await step(7).locator('pre').waitFor();
    await keepScreenshot('step');
    await step(9).evaluate((beat) => scrollBy(0, beat.getBoundingClientRect().top + 40));
    await page.evaluate(
      () => new Promise((drawn) => requestAnimationFrame(() => requestAnimationFrame(drawn))),
    );
    const { y } = await step(9).boundingBox();

    await page.reload();
    await step(7).locator('pre').waitFor({ state: 'attached' });
    await isAt(9, y);
    await follow('Definitions');
    await sees('partner');
    await page.goBack();
    await step(7).locator('pre').waitFor({ state: 'attached' });
    await isAt(9, y);

    await open(`/runs/${runId}?step=99`);
    await sees('This run has no step 99.');
  });

  it('shows the prompt and time of a model call that failed, retries the run, and links the two runs', async () => {
    const { tag, intent } = world.script([{ status: 400, body: '{}' }]);
    const { runId } = await belay.run(intent);
    await open(`/runs/${runId}`);
    const failed = page.locator('.beat', { hasText: 'Step 1, attempt 1' });
    expect(await failed.locator('small').textContent()).toMatch(/ · \d.* (ms|s|min)$/);
    await failed.getByText('Exact prompt').click();
    await sees(`"content": "${tag}"`, failed);
    await keepScreenshot('failed-step');
    await button('Retry').click();
    await button('Start the retry').click();
    await sees('Retry of');
    const retry = await belay.ended(page.url().split('/').at(-1));
    expect(retry).toMatchObject({ status: 'completed', retryOf: runId });

    await follow(runId);
    await page.getByRole('link', { name: retry.runId }).first().waitFor();
    expect(await button('Retry').count()).toBe(0);
  });

  it('undoes a run, goes on past a write that has no undo, and links the runs to each other', async () => {
    const { runId } = await belay.run(world.script([{ calls: [world.endpoint().call('write')] }]).intent);
    await open(`/runs/${runId}`);
    await button('Undo').click();
    await button('Start the undo').click();
    await sees('its tool has no undo');
    await button('Go on undoing').click();
    await page.getByLabel(/^Leave write/).check();
    await button('Start the undo').click();
    await sees('What was skipped still stands.');
    const undo = page.url().split('/').at(-1);

    await follow(runId);
    await sees('Undone by');
    await page.getByRole('link', { name: undo }).first().waitFor();
  });

  it('approves with an edit, and keeps a bad edit to be mended', async () => {
    const { endpoint } = await review({ amount: 500 });
    await follow('Approvals');
    await button('Edit').click();
    await page.getByLabel('amount').fill('fifty');
    await button('Approve with this edit').click();
    await sees('Type a number', page.getByRole('dialog'));
    await page.getByLabel('amount').fill('50');
    await button('Approve with this edit').click();

    await sees('Approved with an edit by you');
    expect((await endpoint.asked()).body).toEqual({ amount: 50 });
  });

  it('rejects several with a note, and says when someone else has decided', async () => {
    const [first, second, other] = await Promise.all(
      ['first', 'second', 'other'].map((what) => review({ what })),
    );
    await card('other').waitFor();
    const { approvals } = await belay.get(`/api/approvals?runId=${other.runId}`);
    await belay.post(`/api/approvals/${approvals[0].approvalId}`, { decision: 'approve', onBehalfOf: 'Ann' });
    await sees('Approved by admin for Ann');

    for (const text of ['first', 'second']) await card(text).getByRole('checkbox').check();
    await button('Reject selected').click();
    await page.getByLabel('A note for the agent').fill('Too generous');
    await button('Reject 2 requests').click();
    for (const { script, endpoint } of [first, second]) {
      expect(answersIn(await script.asked(2))[0]).toContain('Too generous');
      expect(endpoint.requests).toEqual([]);
    }
  });

  it('settles an uncertain call', async () => {
    const endpoint = world.endpoint(drop());
    const { runId } = await belay.run(world.script([{ calls: [endpoint.call('write')] }]).intent);
    await open('/approvals');
    await sees('Asked by');
    await keepScreenshot('uncertain');
    await button('It happened').click();

    expect(eventsOf(await belay.ended(runId), 'approval_decided')).toMatchObject([{ decision: 'happened' }]);
    expect(endpoint.requests).toHaveLength(1);
  });

  it.each([
    ['Try again', 'retry', 2],
    ['Abandon', 'abandon', 1],
  ])('settles an uncertain call with "%s"', async (choice, decision, requests) => {
    const endpoint = world.endpoint(drop());
    const { runId } = await belay.run(world.script([{ calls: [endpoint.call('write', { choice })] }]).intent);
    await open('/approvals');
    await card(choice).getByLabel('Do not wait').check();
    await button(choice, card(choice)).click();

    expect(eventsOf(await belay.ended(runId), 'approval_decided')).toMatchObject([{ decision }]);
    expect(endpoint.requests).toHaveLength(requests);
  });

  it('approves those that are selected, and no other', async () => {
    const [one, two, left] = await Promise.all(['one', 'two', 'left'].map((what) => review({ what })));
    await open('/approvals');
    for (const text of ['one', 'two']) await card(text).getByRole('checkbox').check();
    await button('Approve selected').click();
    await button('Approve 2 requests').click();
    for (const { endpoint } of [one, two]) await endpoint.asked();

    await button('Reject', card('left')).click();
    await button('Reject', page.getByRole('dialog')).click();
    await belay.ended(left.runId);
    expect(left.endpoint.requests).toEqual([]);
  });

  it('shows the whole of a result that was too large for its event', async () => {
    const endpoint = world.endpoint(json({ text: `${'x'.repeat(150_000)}MIDDLE${'x'.repeat(150_000)}` }));
    const { runId } = await belay.run(world.script([{ calls: [endpoint.call('read')] }]).intent);
    await open(`/runs/${runId}`);
    await page.getByText('Show the whole result').click();

    expect(await page.locator('.call pre').textContent()).toContain('xMIDDLEx');
  });

  it('halts a definition, cancels one of its runs and resumes the other', async () => {
    await open('/definitions/agent');
    await button('Halt').click();
    await button('Halt now').click();
    await sees('agent is halted by admin');
    const [kept, dropped] = await Promise.all([1, 2].map(() => belay.run(world.script().intent)));
    expect(kept.waitingFor).toBe('halt');

    await open(`/runs/${dropped.runId}`);
    await button('Cancel run').click();
    await button('Cancel the run').click();
    await sees('Outcome: cancelled');
    await button('Resume').click();
    expect((await belay.ended(kept.runId)).status).toBe('completed');
  });

  it('halts a tool for all agents, says what its runs wait for, and tells the rest below the halt', async () => {
    await open('/definitions');
    await button('Halt a tool').click();
    await page.getByLabel('The tool’s name').fill('raed');
    await button('Halt now').click();
    await sees('Did you mean "read"?');
    await expectAccessible(page);
    await keepScreenshot('halt-tool');
    await page.getByLabel('The tool’s name').fill('read');
    await button('Halt now').click();
    await sees('read is halted for all agents by admin');
    const [shown, other] = await Promise.all(
      ['agent', 'careful'].map((definition) =>
        belay.run(world.script([{ calls: [world.endpoint().call('read')] }], { definition }).intent),
      ),
    );
    expect([shown.waitingFor, other.waitingFor]).toEqual(['halt', 'halt']);

    await open('/runs');
    await sees('Waiting on a halt');
    await page.locator(`a[href="/runs/${shown.runId}"]`).click();
    await sees('Waiting for the halt to be lifted');
    await expectAccessible(page);
    await expectToFit(page, 'halted');
    await button('Resume').click();
    await sees('Outcome: completed');
    expect((await page.locator('.story').textContent()).match(/Halted|lifted|Result|Outcome/g)).toEqual([
      'Halted',
      'lifted',
      'Result',
      'Outcome',
    ]);
    await expectToFit(page, 'resumed');
    await follow('Replay');
    await sees('The replay agrees with the log');
    expect((await belay.ended(other.runId)).status).toBe('completed');
  });

  it("halts one of a definition's tools for all agents", async () => {
    await open('/definitions/agent');
    await button('Halt').click();
    await page.getByLabel('What to halt').selectOption('write');
    await page.getByLabel('Halt write for all agents').check();
    await button('Halt now').click();
    await sees('write is halted for all agents by admin');
    await button('Resume').click();
    await until(async () => (await belay.get('/api/halts')).halts.length === 0);
  });

  it("shows markup as text, and arguments whole with hidden characters spelled out, at a phone's width", async () => {
    const long = `${'x'.repeat(20_000)}END`;
    const endpoint = world.endpoint(json({ result: MARKUP }));
    const { tag } = world.script([
      { text: `said ${MARKUP}`, calls: [endpoint.call('read')] },
      { calls: [endpoint.call('write', { note: MARKUP, to: 'ann\u202Emoc\u0007', long })] },
    ]);
    const { runId } = await belay.run({ definition: 'careful', intent: `${tag} ${MARKUP}` });
    await page.setViewportSize({ width: 360, height: 740 });
    const pages = {
      [`/runs/${runId}`]: [`${tag} ${MARKUP}`, `said ${MARKUP}`, JSON.stringify({ result: MARKUP })],
      '/approvals': [MARKUP, String.raw`ann\u202emoc\u0007`, 'xEND', tag],
      '/runs': [MARKUP],
      '/': ['Calls denied'],
      '/definitions/careful': ['Autonomy'],
      '/keys': ['reader'],
    };
    for (const [path, texts] of Object.entries(pages)) {
      await open(path);
      for (const text of texts) await page.getByText(text).first().waitFor({ state: 'attached' });
      expect(await page.locator('#root :is(img, script)').count(), path).toBe(0);
      expect(await page.evaluate(() => document.documentElement.scrollWidth), path).toBeLessThanOrEqual(360);
    }
    await page.setViewportSize({ width: 1280, height: 720 });
  });

  it('works by keyboard alone', async () => {
    const { endpoint } = await review({ by: 'keyboard' });
    await open('/runs');
    await tabTo(page.getByRole('link', { name: 'Approvals' }));
    await page.keyboard.press('Enter');
    await tabTo(button('Reject', card('keyboard')));
    await page.keyboard.press('Enter');
    await page.getByRole('dialog').waitFor();
    await page.keyboard.press('Escape');
    for (const key of ['Shift+Tab', 'Shift+Tab']) await page.keyboard.press(key);
    await page.keyboard.press('Space');

    expect((await endpoint.asked()).body).toEqual({ by: 'keyboard' });
  });

  it("makes a key with an MCP client's configuration", async () => {
    await follow('Keys');
    await button('Make a key').click();
    await page.getByLabel('Name').fill('acme');
    await page.getByRole('combobox').selectOption('partner');
    await page.getByLabel('tools:read').check();
    await keepScreenshot('make-key');
    await button('Make the key').click();

    const { belay: server } = JSON.parse(await page.getByText('mcpServers').textContent()).mcpServers;
    expect(server.url).toBe(`${url}/api/mcp`);
    const me = await fetch(`${url}/api/me`, { headers: server.headers });
    expect(await me.json()).toMatchObject({ name: 'acme', scopes: ['tools:read'], definition: 'partner' });
    await keepScreenshot('new-key');

    await page.context().grantPermissions(['clipboard-read', 'clipboard-write']);
    const copied = () => page.evaluate(() => navigator.clipboard.readText());
    await button('Copy key').click();
    await sees('Copied');
    expect(`Bearer ${await copied()}`).toBe(server.headers.Authorization);
    await button('Copy MCP configuration').click();
    await page.getByText('Copied').nth(1).waitFor();
    expect(JSON.parse(await copied())).toEqual({ mcpServers: { belay: server } });
  });

  it('rotates a key, and says what revoking it would cancel', async () => {
    const { key } = await belay.post('/api/keys', { name: 'chat', scopes: ['runs:write'] });
    const { intent } = world.script([{ calls: [world.endpoint().call('write')] }], { definition: 'careful' });
    const { body: run } = await belay.request('POST', '/api/agent-runs?wait=50s', intent, key);

    await open('/keys');
    await button('Rotate chat').click();
    await button('Rotate the key').click();
    const renewed = await page.getByText(/^bly_/).textContent();
    const me = (secret) => belay.request('GET', '/api/me', undefined, secret);
    expect([(await me(key)).status, (await me(renewed)).body.name]).toEqual([401, 'chat']);

    await button('Revoke chat').click();
    await sees('This cancels 1 run.');
    await keepScreenshot('revoke-key');
    await button('Revoke the key').click();
    expect(await belay.ended(run.runId)).toMatchObject({ status: 'cancelled' });
  });

  it('compares two versions of a definition', async () => {
    world.project.write({
      'agents/careful.yaml': agentWith('careful', { tools: ['read', 'write'], instructions: 'Help more.' }),
    });
    await until(async () => (await belay.get('/api/definitions/careful')).version === 2);
    await open('/definitions/careful?view=compare');
    await sees('Help more.');
    await keepScreenshot('compare');

    expect(await page.locator('.diff :is(.good, .bad)').allTextContents()).toEqual(['-Help.', '+Help more.']);
  });

  it('charts the runs of each definition version', async () => {
    await belay.run(world.script([], { definition: 'careful' }).intent);
    await open('/');
    await page.getByLabel('Charts').selectOption('By definition version');
    const bars = page.getByRole('list', { name: 'Runs by definition version' }).getByRole('listitem');
    const latest = bars.filter({ hasText: 'careful v2' });

    expect(await latest.locator('small').textContent()).toBe('1');
    expect(await bars.locator('span').allTextContents()).toEqual(['agent v1', 'careful v1', 'careful v2']);
    expect(page.url()).toBe(`${url}/?by=version`);
  });

  it("shows where an API's tools go, and what the model read of a result", async () => {
    const paths = { '/orders': { get: { operationId: 'list' } } };
    world.project.write({
      'shop.json': JSON.stringify({ openapi: '3.1.0', paths }),
      'tools/apis.yaml': [
        { name: 'shop', openapi: { file: 'shop.json', baseUrl: world.tools.url } },
        { name: 'refund', nats: { subject: 'orders.refund', format: 'nest' } },
        endpointTool(world.tools.url, 'brief', { effect: 'read', select: "'only ' + result.a" }),
      ],
      'agents/apis.yaml': { name: 'apis', tools: ['shop.*', 'refund', 'brief'] },
    });
    await until(async () => (await belay.request('GET', '/api/definitions/apis')).status === 200);
    await open('/definitions/apis');
    await sees('OpenAPI operation GET /orders');
    await sees('Nest handler orders.refund');

    const calls = [world.endpoint(json({ a: 'this', b: 'that' })).call('brief')];
    await open(`/runs/${(await belay.run(world.script([{ calls }], { definition: 'apis' }).intent)).runId}`);
    await page.getByText('What the model read').click();
    expect(await page.locator('.call pre').textContent()).toContain('only this');
  });

  it('lists and deletes notes', async () => {
    world.project.write({ 'agents/personal.yaml': { name: 'personal', memory: { key: 'input.member' } } });
    await until(async () => (await belay.request('GET', '/api/definitions/personal')).status === 200);
    const calls = [{ name: 'remember', args: { note: MARKUP } }];
    await belay.run(world.script([{ calls }], { definition: 'personal', input: { member: 'a&b' } }).intent);

    await open('/definitions/personal?view=notes');
    await sees(MARKUP);
    await keepScreenshot('notes');
    await button('Delete').click();
    await button('Delete the note').click();
    await sees('No notes');
  });

  it('shows a run of 2,000 events to its end', async () => {
    const endpoint = world.endpoint();
    const steps = Array.from({ length: 6 }, (_, step) => ({
      calls: Array.from({ length: 110 }, (_call, n) => endpoint.call('read', { step, n })),
    }));
    const { runId, events } = await belay.run(world.script(steps, { definition: 'busy' }).intent);
    expect(events.length).toBeGreaterThan(2000);

    await open(`/runs/${runId}`);
    await page.locator('.beat:last-child', { hasText: 'Outcome: completed' }).waitFor();
    await page.locator('.tabs a', { hasText: 'Events' }).click();
    await page.locator('.events li:last-child summary').click();
    expect(JSON.parse(await page.locator('.events pre').textContent())).toEqual(events.at(-1));
  });

  it('says that a page failed to load, and that it is disconnected until it is back', async () => {
    await open(`/runs/${'0'.repeat(24)}`);
    await sees('This could not be loaded');
    await page.context().setOffline(true);
    await sees('Disconnected from Belay');
    await follow('Definitions');
    await sees('Belay cannot be reached.');
    await keepScreenshot('disconnected');
    await page.context().setOffline(false);
    await sees('partner');

    await until(async () => (await page.getByRole('alert').count()) === 0);
  });
});
