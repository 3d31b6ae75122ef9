import { expect, onTestFinished, test } from 'vitest';
import { createProject, settingsFor, until } from '../support/belay.ts';
import { launchBrowser, noBrowser } from '../support/browser.ts';
import { startModelServer } from '../support/model-server.ts';

test.skipIf(noBrowser)(
  "a trajectory shows each value's source, and a definition what it asks for",
  async () => {
    const model = await startModelServer(() => ({
      calls: [{ name: 'pay', args: { order: 'O-1', to: '<b>X' } }],
    }));
    const grounded = { order: ['user'], to: ['user.card'] };
    const project = createProject({
      'belay.yaml': settingsFor(model),
      'tools/pay.yaml': { name: 'pay', untrusted: ['memo'], http: { url: model.url } },
      'agents/agent.yaml': { name: 'agent', tools: [{ name: 'pay', authority: 'auto', grounded }] },
    });
    const { output } = project.start(['serve']);
    const browser = await launchBrowser();
    onTestFinished(async () => {
      await Promise.all([browser.close(), project.close()]);
      await model.close();
    });
    const page = await browser.newPage({ viewport: { width: 1000, height: 700 } });
    await page.goto(await until(() => /http\S+#code=\S+(?=\n)/.exec(output.stdout)?.[0], 'the sign-in link'));
    await page.getByRole('link', { name: 'Runs' }).first().click();
    await page.getByRole('button', { name: 'Start a run' }).click();
    await page.getByRole('dialog').getByLabel('Definition').selectOption('agent');
    await page.getByLabel('What should it do?').fill('Refund O-1.');
    await page.getByRole('button', { name: 'Start', exact: true }).click();

    await page.getByText('No source').waitFor();
    expect(await page.locator('.call .rule').allTextContents()).toEqual([
      'order "O-1" is from the user, event 1',
      'to "<b>X" No source',
    ]);

    await page.getByRole('link', { name: 'agent v1' }).click();
    await page.getByText('Outsiders write memo').waitFor();
    await page.getByText('unless to comes from user.card').waitFor();
  },
);
