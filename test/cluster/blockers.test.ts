import { expect, onTestFinished, test } from 'vitest';
import { ADMIN_KEY, createProject, settingsFor } from '../support/belay.ts';
import { launchBrowser, noBrowser } from '../support/browser.ts';
import { startModelServer } from '../support/model-server.ts';
import { startNats } from '../support/nats.ts';

const NO_EXECUTOR = 'No tool-executor is running for the pool payments.';

test('a run with no worker for its pool, and the turn behind it, say so until a worker comes', async () => {
  const model = await startModelServer(({ messages }) =>
    messages.at(-1).content === 'pay' ? { calls: [{ name: 'pay', args: {} }] } : { text: 'Done.' },
  );
  const nats = await startNats();
  const project = createProject(
    {
      'belay.yaml': settingsFor(model),
      'agents/shop.yaml': {
        name: 'shop',
        instructions: 'Help.',
        tools: [{ name: 'pay', authority: 'auto' }],
      },
      'tools/pay.yaml': {
        name: 'pay',
        description: 'Pays.',
        pool: 'payments',
        effect: 'read',
        http: { url: `${model.url}/nothing` },
      },
    },
    { BELAY_NATS_URL: nats.url },
  );
  onTestFinished(async () => {
    await project.close();
    await Promise.all([model.close(), nats.stop()]);
  });
  const belay = await project.serve([], { BELAY_POOLS: 'default' });
  const first = await belay.submit({ definition: 'shop', intent: 'pay', thread: 't' });
  const second = await belay.submit({ definition: 'shop', intent: 'thanks', thread: 't' });

  await belay.reaching(first.runId, ({ blockedBy }) => blockedBy?.detail === NO_EXECUTOR);
  const [listed, shown] = await Promise.all(
    [['runs'], ['show', first.runId]].map((args) =>
      project.belay(args, { BELAY_URL: belay.url, BELAY_KEY: ADMIN_KEY }),
    ),
  );
  expect(listed.stdout).toMatch(new RegExp(`${second.runId} .* running \\(blocked by thread\\)`));
  expect(listed.stdout).toMatch(new RegExp(`${first.runId} .* running \\(blocked by worker\\)`));
  expect(shown.stdout).toContain(`blocked by worker: ${NO_EXECUTOR}`);

  if (!noBrowser) {
    const browser = await launchBrowser();
    onTestFinished(() => browser.close());
    const page = await browser.newPage();
    await page.goto(`${belay.url}/runs`);
    await page.getByLabel('Key').fill(ADMIN_KEY);
    await page.keyboard.press('Enter');
    await page.getByText('blocked by thread').waitFor();
    await page.getByRole('link', { name: 'pay', exact: true }).click();
    await page.getByRole('status').getByText(NO_EXECUTOR).waitFor();
  }

  await project.serve(['tool-executor'], { BELAY_POOLS: 'payments' });
  expect(await belay.ended(second.runId)).toMatchObject({ status: 'completed', blockedBy: null });
});
