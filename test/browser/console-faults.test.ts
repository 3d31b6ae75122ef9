// The console when things go wrong beneath it: the server, the network or the store.
import { once } from 'node:events';
import { connect, createServer } from 'node:net';
import { join } from 'node:path';
import Database from 'better-sqlite3';
import { afterAll, afterEach, beforeAll, beforeEach, describe, expect, it } from 'vitest';
import { ADMIN_KEY, eventsOf } from '../support/belay.ts';
import { launchBrowser, noBrowser } from '../support/browser.ts';
import { agentWith, createScripted } from '../support/scripted.ts';
import { text } from '../support/tool-server.ts';

/** Keeps one address for the browser while the server restarts on other ports. */
async function startRelay(target: () => string) {
  const streams = new Set();
  const relay = createServer((near) => {
    const far = connect(Number(new URL(target()).port), '127.0.0.1');
    near.pipe(far).pipe(near);
    near.on('data', (bytes) => bytes.includes('/events HTTP') && streams.add(far));
    near.on('error', () => {}).on('close', () => far.destroy());
    far.on('error', () => {}).on('close', () => near.destroy());
  });
  await once(relay.listen(0, '127.0.0.1'), 'listening');
  return {
    url: `http://127.0.0.1:${relay.address().port}`,
    /** The open event streams pass nothing more, and do not close, as when a laptop changes networks. */
    silenceStreams: () => streams.forEach((far) => far.unpipe()),
    close: () => relay.close(),
  };
}

describe.skipIf(noBrowser)('the console', () => {
  let world, belay, relay, browser, page;

  const sees = (words) => page.getByText(words).first().waitFor();

  async function watchWaitingRun() {
    const script = world.script([{ calls: [world.endpoint().call('write')] }], { definition: 'careful' });
    const run = await belay.run(script.intent);
    await Promise.all([page.waitForResponse(/\/events$/), page.goto(`${relay.url}/runs/${run.runId}`)]);
    await sees('Waiting for a person to review');
    const [{ approvalId }] = eventsOf(run, 'approval_requested');
    return async function approve() {
      await belay.post(`/api/approvals/${approvalId}`, { decision: 'approve' });
      return belay.ended(run.runId);
    };
  }

  async function expectEachEventOnce({ events }) {
    await sees('Outcome: completed');
    await page.getByRole('link', { name: 'Events' }).click();
    await sees('run_ended');
    expect(await page.locator('.events code').allTextContents()).toEqual(events.map(({ type }) => type));
  }

  beforeAll(async () => {
    world = await createScripted(() => ({
      'agents/careful.yaml': agentWith('careful', { tools: ['write'] }),
    }));
    [belay, relay, browser] = await Promise.all([
      world.project.serve(),
      startRelay(() => belay.url),
      launchBrowser(),
    ]);
  });

  beforeEach(async () => {
    page = await browser.newPage({ reducedMotion: 'reduce' });
    await page.addInitScript((key) => localStorage.setItem('belay.key', key), ADMIN_KEY);
  });

  afterEach(() => page.close());

  afterAll(async () => {
    await browser?.close();
    relay?.close();
    await world?.close();
  });

  it('keeps a run on the page while the server is down, and follows it on after a restart', async () => {
    const approve = await watchWaitingRun();

    await belay.kill();
    await sees('Disconnected from Belay');
    expect(await page.getByText('Decide this call').count()).toBe(1);
    belay = await world.project.serve();

    await expectEachEventOnce(await approve());
    await page.getByRole('alert').waitFor({ state: 'detached' });
  });

  it('gives up a stream that has gone silent, and opens another', async () => {
    await page.clock.install();
    const approve = await watchWaitingRun();

    relay.silenceStreams();
    const ended = await approve();
    await page.clock.fastForward(15_000);

    await expectEachEventOnce(ended);
  });

  it('says that a run which was edited in the store does not verify, and where its replay differs', async () => {
    const script = world.script([{ calls: [world.endpoint(text('paid once')).call('write')] }]);
    const run = await belay.run(script.intent);
    const [{ seq }] = eventsOf(run, 'tool_result');
    await belay.stop();
    world.project.damaged = true;
    new Database(join(world.project.dataDir, 'events.db'))
      .exec("UPDATE records SET json = replace(json, 'paid once', 'paid none') WHERE type = 'tool_result'")
      .close();
    belay = await world.project.serve();

    await page.goto(`${relay.url}/runs/${run.runId}?view=replay`);

    await sees(`The replay differs at event ${seq}`);
    await sees('Does not verify');
    expect(await page.getByText('{}', { exact: true }).count()).toBe(0);
    expect(await page.locator('aside').textContent()).toContain(`event ${seq} was changed`);
  });
});
