import { readFileSync } from 'node:fs';
import { expect, onTestFinished, test } from 'vitest';
import { createProject, settingsFor, until } from '../support/belay.ts';
import { launchBrowser, noBrowser } from '../support/browser.ts';
import { startModelServer } from '../support/model-server.ts';

test.skipIf(noBrowser)('the console attaches files, shows an image, and only saves a drawing', async () => {
  const model = await startModelServer(() => ({ text: 'Seen.' }));
  const project = createProject({
    'belay.yaml': settingsFor(model),
    'agents/agent.yaml': { name: 'agent', instructions: 'Help.' },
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
  const drawing = Buffer.from('<svg xmlns="http://www.w3.org/2000/svg" onload="document.title=1"/>');
  await page.getByRole('dialog').getByLabel('Definition').selectOption('agent');
  await page.getByLabel('What should it do?').fill('Look.');
  await page.getByLabel('Images and files').setInputFiles([
    { name: 'screen.png', mimeType: 'image/png', buffer: await page.screenshot() },
    { name: 'drawing.svg', mimeType: 'image/svg+xml', buffer: drawing },
  ]);
  await page.getByRole('button', { name: 'Start', exact: true }).click();
  await page.getByText('Outcome: completed').waitFor();

  const image = page.getByRole('img', { name: 'screen.png' });
  expect(await image.evaluate((it) => it.decode().then(() => it.naturalWidth))).toBe(1000);
  expect(await page.locator('figure img').count()).toBe(1);
  const save = page.getByRole('button', { name: 'Save' }).last();
  const [saved] = await Promise.all([page.waitForEvent('download'), save.click()]);
  expect([saved.suggestedFilename(), readFileSync(await saved.path())]).toEqual(['drawing.svg', drawing]);
  await page.getByText('Exact prompt').click();
  await page.getByText(/data:image\/png;base64,\S{42}… \(/).waitFor();
});
