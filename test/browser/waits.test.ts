import { expect, onTestFinished, test } from 'vitest';
import { api, createProject, settingsFor, until } from '../support/belay.ts';
import { launchBrowser, noBrowser } from '../support/browser.ts';
import { startModelServer } from '../support/model-server.ts';

test.skipIf(noBrowser)('the console says what a run waits for, until its signal comes', async () => {
  const key = '<b>O-1';
  const model = await startModelServer(({ messages }) =>
    messages.at(-1).role === 'tool' ? { text: 'It is back.' } : { calls: [{ name: 'parcel', args: {} }] },
  );
  const project = createProject({
    'belay.yaml': settingsFor(model),
    'tools/parcel.yaml': {
      name: 'parcel',
      wait: { event: 'parcel.arrived', key: 'input.key', timeout: '3d' },
    },
    'agents/agent.yaml': { name: 'agent', tools: ['parcel'] },
  });
  const { output } = project.start(['serve']);
  const browser = await launchBrowser();
  onTestFinished(async () => {
    await Promise.all([browser.close(), project.close()]);
    await model.close();
  });
  const link = await until(() => /http\S+#code=\S+(?=\n)/.exec(output.stdout)?.[0], 'the sign-in link');
  const belay = api(new URL(link).origin);
  await belay.run({ definition: 'agent', intent: 'Return it.', input: { key } });
  const page = await browser.newPage();
  await page.goto(link);

  await page.getByRole('link', { name: 'Runs' }).first().click();
  await page.getByText('for parcel.arrived').waitFor();
  await page.getByRole('link', { name: 'Return it.' }).click();
  const notice = page
    .getByRole('status')
    .filter({ hasText: `Waiting for parcel.arrived with the key ${key}, until` });
  await notice.waitFor();
  await belay.post('/api/signals', { id: 'scan-1', event: 'parcel.arrived', key });

  await page.getByText('It is back.').first().waitFor();
  expect([await notice.count(), await page.getByText('The signal scan-1 came from admin').count()]).toEqual([
    0, 1,
  ]);
});
