// A customer's story on the page of `npm run example:chat`, with the real `@ai-sdk/react`. Each test goes on from the last.
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { cpSync, existsSync, readFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { afterAll, beforeAll, describe, expect, it } from 'vitest';
import { api, createProject, eventsOf, ROOT, until } from '../support/belay.ts';
import { expectToFit, launchBrowser, noBrowser } from '../support/browser.ts';
import { reservePort } from '../support/ports.ts';
import { json, startToolServer } from '../support/tool-server.ts';

const PATIENTLY = { timeout: 50_000 };
const ORDERS = [
  'Order 1043, the copper kettle, is being packed.',
  'Order 1038, the stoneware mugs, is delivered.',
  'Order 1021, the walnut floor lamp, is delivered.',
].join('\n');

/** The example's own stand-in, which after its third word waits for the test's leave to go on. */
const gatedStandIn = (url) => `
import standIn from './ungated.ts';
export default async function* (prompt) {
  let words = 0;
  for await (const piece of standIn(prompt)) {
    yield piece;
    if (++words === 3) await fetch('${url}');
  }
}`;

describe.skipIf(noBrowser)('the example shop', () => {
  let project, gate, example, browser, page, staff, belay, keyFile;
  let [printed, held] = ['', Promise.resolve()];
  const crashes = [];
  /** All that the page should show, in order. */
  const said = ['Hello, Ada. How can I help?'];

  const found = (pattern) => until(() => pattern.exec(printed)?.[1], `${pattern} from the example`);
  const bubbles = () => page.locator('.bubble').allTextContents();
  const order = (item) => page.getByRole('listitem').filter({ hasText: item });
  const confirmation = (name) => page.getByRole('group', { name }).last();

  async function shows(...more) {
    said.push(...more);
    await expect.poll(bubbles, PATIENTLY).toEqual(said);
    await page.locator('[role=log][aria-busy=false]').waitFor();
  }

  async function say(text) {
    said.push(text);
    await page.getByLabel('Message').fill(text);
    await page.getByRole('button', { name: 'Send', exact: true }).click();
  }

  /** Gives the function that lets the answer go on. */
  async function sayAndHold(text, start) {
    let release;
    held = new Promise((resolve) => (release = resolve));
    await say(text);
    await showsStart(start);
    return release;
  }

  const showsStart = (start) =>
    expect
      .poll(async () => (await bubbles()).map((text) => text.trim()), PATIENTLY)
      .toEqual([...said, start]);

  beforeAll(async () => {
    gate = await startToolServer(() => held.then(() => json({})));
    project = createProject();
    const definitions = join(project.dir, 'definitions');
    cpSync(join(ROOT, 'examples/chat/definitions'), definitions, { recursive: true });
    project.write({
      'ungated.ts': readFileSync(join(definitions, 'stand-in.ts'), 'utf8'),
      'stand-in.ts': gatedStandIn(gate.url),
    });
    const env = {
      PATH: process.env.PATH,
      TMPDIR: project.dir,
      BELAY_BUILD_DIR: process.env.BELAY_BUILD_DIR,
      SHOP_DEFINITIONS: definitions,
      SHOP_PORT: String(await reservePort()),
      SHOP_BELAY_PORT: String(await reservePort()),
    };
    example = spawn(process.execPath, [join(ROOT, 'scripts/example-chat.mjs')], {
      cwd: project.dir,
      env,
      stdio: ['ignore', 'pipe', 'inherit'],
    });
    example.stdout.setEncoding('utf8').on('data', (text) => (printed += text));
    browser = await launchBrowser();
    [page, staff] = [await browser.newPage(), await browser.newPage()];
    for (const each of [page, staff]) {
      each.setDefaultTimeout(PATIENTLY.timeout);
      each.on('pageerror', (error) => crashes.push(error));
    }
    await page.goto(await found(/The shop is open: (\S+)\n/));
    const link = await found(/Approvals: (\S+)\n/);
    keyFile = await found(/the key in (.+)\n/);
    belay = api(new URL(link).origin, readFileSync(keyFile, 'utf8').trim());
    await staff.goto(link);
    await staff.getByRole('link', { name: 'Approvals' }).first().click();
  }, 120_000);

  afterAll(async () => {
    example?.kill();
    await Promise.all([browser?.close(), gate?.close()]);
    await project?.close();
  });

  it('streams an answer, and takes it up again after a reload in the middle', async () => {
    const release = await sayAndHold('Where are my orders?', 'Order 1043, the');
    await page.reload();
    await showsStart('Order 1043, the');
    release();
    await shows(ORDERS);
  });

  it('sends a photo to the model, and shows it from the history', async () => {
    const buffer = await order('lamp').locator('svg').screenshot();
    await page
      .getByLabel('Attach a photo')
      .setInputFiles({ name: 'lamp.png', mimeType: 'image/png', buffer });
    await say('It came <b>like this</b>.');
    await shows('Thank you for the photo. If something arrived damaged, ask me for a refund.');
    await page.reload();
    await shows();
    const photo = page.getByRole('img', { name: 'lamp.png' });
    expect(await photo.evaluate((img) => img.decode().then(() => img.naturalWidth))).toBe(
      buffer.readUInt32BE(16),
    );
  });

  it('says why a message was refused, and goes on without it', async () => {
    await page.getByLabel('Message').fill('long '.repeat(210_000));
    await page.getByRole('button', { name: 'Send', exact: true }).click();
    await page.getByRole('alert').getByText('longer than the limit').waitFor();
  });

  it('cancels an order only once the customer confirms, also after a reload', async () => {
    await say('Cancel the kettle');
    await shows('The kettle has not left us yet, so I can cancel it.');
    await page.getByRole('button', { name: 'No, thanks' }).click();
    await shows('That was not done, so the order stays as it is.');

    await say('Cancel the kettle after all');
    await shows('The kettle has not left us yet, so I can cancel it.');
    await page.reload();
    await order('kettle').getByText('Being packed').waitFor();
    await expectToFit(page, 'shop-confirm');
    await confirmation('Cancel order 1043?').getByRole('button', { name: 'Confirm' }).click();
    await shows('Your order is cancelled, and you will not be charged.');
    await order('kettle').getByText('Cancelled').waitFor();
  });

  async function askForRefund() {
    await say('Refund the lamp');
    await shows('I am sorry about the lamp. I can refund it.');
    await confirmation('Refund $340 for order 1021?').getByRole('button', { name: 'Confirm' }).click();
    await shows(
      'A colleague has to approve this refund. I will tell you here when they have, and we can talk meanwhile.',
    );
    await confirmation('Refund $340').getByText('Confirmed, and pending').waitFor();
  }

  it('takes back a large refund at "No, wait"', async () => {
    await askForRefund();
    await say('No, wait');
    await shows('I have taken the request back.');
    await confirmation('Refund $340').getByText('This was not done.').waitFor();
  });

  it('goes on while a large refund waits, through a kill -9 in the middle of an answer', async () => {
    await askForRefund();
    const release = await sayAndHold('And where are the mugs?', 'Order 1038, the');
    process.kill(Number(await found(/kill -9 (\d+)\n/)), 'SIGKILL');
    await found(/runs again as process (\d+)/);
    release();
    await shows('Order 1038, the stoneware mugs, is delivered.');
    expect(await page.getByRole('alert').count()).toBe(0);
    await order('lamp').getByText('Delivered').waitFor();
  });

  it('tells the customer when staff approve in the console', async () => {
    const card = staff.getByRole('article').filter({ hasText: 'And where are the mugs?' });
    await card.getByLabel('I have read this').check();
    await card.getByRole('button', { name: 'Approve' }).click();
    await shows('Good news: your refund of $340 was approved, and is on its way.');
    await confirmation('Refund $340').getByText('Done', { exact: true }).waitFor();
    await order('lamp').getByText('Refunded $340').waitFor();
    await expectToFit(page, 'shop');
  });

  it('has lost and repeated nothing, on the page or in the log', async () => {
    await page.reload();
    await shows();
    const { turns } = await belay.get('/api/threads/concierge/ada');
    const runs = await Promise.all(turns.map(({ runId }) => belay.trajectory(runId)));
    expect(runs.map(({ status }) => status)).toEqual(Array(9).fill('completed'));
    const calls = runs.flatMap((run) => eventsOf(run, 'tool_called').map(({ tool }) => tool));
    expect(calls.filter((tool) => tool !== 'withdraw')).toEqual(['cancel_order', 'refund']);
    for (const { runId } of runs)
      expect((await belay.get(`/api/agent-runs/${runId}/replay`)).difference).toBeNull();
    expect(crashes).toEqual([]);
  });

  it('keeps its tools from the page, and leaves nothing behind at Ctrl-C', async () => {
    expect(await page.evaluate(async () => (await fetch('/tools/refund', { method: 'POST' })).status)).toBe(
      401,
    );
    example.kill('SIGINT');
    expect(await once(example, 'exit')).toEqual([0, null]);
    expect(existsSync(dirname(keyFile))).toBe(false);
  });
});
