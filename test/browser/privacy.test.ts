import { readFileSync } from 'node:fs';
import { expect, onTestFinished, test } from 'vitest';
import { api, createProject, settingsFor, until } from '../support/belay.ts';
import { launchBrowser, noBrowser } from '../support/browser.ts';
import { startModelServer } from '../support/model-server.ts';

test.skipIf(noBrowser)(
  'an admin exports a person, places a legal hold, and follows their erasure',
  async () => {
    const user = '<b>anna';
    const model = await startModelServer(() => ({ text: 'Hello.' }));
    const project = createProject({
      'belay.yaml': settingsFor(model),
      'agents/agent.yaml': { name: 'agent', privacy: { subject: 'input.user' } },
    });
    const { output } = project.start(['serve']);
    const browser = await launchBrowser();
    onTestFinished(async () => {
      await Promise.all([browser.close(), project.close()]);
      await model.close();
    });
    const link = await until(() => /http\S+#code=\S+(?=\n)/.exec(output.stdout)?.[0], 'the sign-in link');
    const belay = api(new URL(link).origin);
    const { runId } = await belay.run({ definition: 'agent', intent: 'My words.', input: { user } });
    const page = await browser.newPage();
    const click = (name) => page.getByRole('button', { name }).click();
    await page.goto(link);
    await page.getByRole('link', { name: 'Personal data' }).click();
    await page.getByLabel('Subject').fill(user);

    const [download] = await Promise.all([page.waitForEvent('download'), click('Export')]);
    expect(readFileSync(await download.path(), 'utf8')).toContain('My words.');

    await click('Place a legal hold');
    await click('Place it');
    await page.getByRole('cell', { name: user }).waitFor();
    await click('Erase…');
    await page.getByRole('dialog').getByText('keeps it').waitFor();
    await click('Erase 1 run');
    await page.getByText('Waiting', { exact: true }).waitFor();
    const erasurePage = page.url();
    expect((await belay.get(`/api/agent-runs/${runId}`)).status).toBe('completed');

    await page.getByRole('link', { name: 'Personal data' }).click();
    await click('Release legal_');
    await click('Release it');
    await page.getByText('Released', { exact: true }).waitFor();
    await page.goto(erasurePage);
    await page.getByText('Done', { exact: true }).waitFor();
    expect((await belay.get('/api/agent-runs')).runs).toEqual([]);
  },
);
