import { expect, onTestFinished, test } from 'vitest';
import { api, createProject, settingsFor, until } from '../support/belay.ts';
import { launchBrowser, noBrowser } from '../support/browser.ts';
import { startModelServer } from '../support/model-server.ts';

test.skipIf(noBrowser)("an erased run's page shows its receipt", async () => {
  const model = await startModelServer(() => ({ calls: [{ name: 'pause', args: {} }] }));
  const project = createProject({
    'belay.yaml': settingsFor(model),
    'tools/pause.yaml': { name: 'pause', wait: { event: 'e', key: "'k'", timeout: '3d' } },
    'agents/agent.yaml': { name: 'agent', tools: ['pause'] },
  });
  const { output } = project.start(['serve']);
  const browser = await launchBrowser();
  onTestFinished(async () => {
    await Promise.all([browser.close(), project.close()]);
    await model.close();
  });
  const link = await until(() => /http\S+#code=\S+(?=\n)/.exec(output.stdout)?.[0], 'the sign-in link');
  const belay = api(new URL(link).origin);
  const { runId } = await belay.run({ definition: 'agent', intent: 'I am Anna.' });
  const { erasureId } = await belay.post('/api/erasures', { runId });
  await until(async () => (await belay.get(`/api/erasures/${erasureId}`)).state === 'done');
  const page = await browser.newPage();
  await page.goto(link);
  await page.getByRole('link', { name: 'Runs' }).first().waitFor();

  await page.goto(new URL(`/runs/${runId}`, link).href);

  await page.getByRole('heading', { name: 'An erased run' }).waitFor();
  expect(await page.getByRole('row').last().innerText()).toMatch(/pause\s+allowed/);
  expect(await page.locator('main').innerText()).toContain(erasureId);
  expect(await page.getByRole('alert').count()).toBe(0);
});
