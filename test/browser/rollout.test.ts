import { expect, onTestFinished, test } from 'vitest';
import { ADMIN_KEY, createProject, settingsFor } from '../support/belay.ts';
import { expectToFit, launchBrowser, noBrowser } from '../support/browser.ts';
import { startModelServer } from '../support/model-server.ts';

test.skipIf(noBrowser)(
  'the console shows both sides of a rollout, and promotes or rolls it back',
  async () => {
    const model = await startModelServer(() => ({ text: 'Done.' }));
    const watch = ['completed', 'denials', 'usd', { outcome: 'coupon_redeemed', within: '7d' }];
    const project = createProject({
      'belay.yaml': settingsFor(model),
      'agents/support.yaml': { name: 'support', rollout: { watch } },
    });
    const [belay, browser] = await Promise.all([project.serve(), launchBrowser()]);
    onTestFinished(async () => {
      await Promise.all([browser.close(), project.close()]);
      await model.close();
    });
    const { definition } = await belay.get('/api/definitions/support');
    const rollOut = (instructions) =>
      belay.post('/api/definitions?traffic=40', {
        definitions: [{ ...definition, instructions }],
        budgets: [],
        alerts: [],
      });
    await rollOut('Be brief.');
    const runs = await Promise.all(
      Array.from({ length: 30 }, () => belay.run({ definition: 'support', intent: 'Hello.' })),
    );
    const page = await browser.newPage();
    await page.addInitScript((key) => localStorage.setItem('belay.key', key), ADMIN_KEY);
    await page.goto(`${belay.url}/definitions/support`);
    const click = (name) => page.getByRole('button', { name, exact: true }).click();

    const completed = page.getByRole('group', { name: 'completed' });
    await completed.getByText('too early to tell').waitFor();
    const exposed = runs.filter((it) => it.definitionVersion === 2).length;
    expect(await completed.textContent()).toMatch(
      new RegExp(`v1 100.0%.+ to 100.0%, ${30 - exposed} threads?v2 100.0%.+ to 100.0%, ${exposed} thread`),
    );
    await expectToFit(page, 'rollout');

    await click('Roll back');
    await page.getByLabel('Reason').fill('<b>Rude.');
    await click('Roll back now');
    await page.getByText('By admin. <b>Rude.').waitFor();

    await rollOut('Be kind.');
    await click('Promote');
    await page.getByText('It is too early to tell for completed').waitFor();
    await click('Promote now');
    await page.getByRole('region', { name: 'Rollout' }).waitFor({ state: 'detached' });
    expect((await belay.get('/api/definitions/support')).version).toBe(3);
  },
);
