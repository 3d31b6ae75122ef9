// Follows the guide as a reader would: its files, and its commands. The clone's packages stand in for `npm install`.
import { execFileSync, spawn } from 'node:child_process';
import { once } from 'node:events';
import { cpSync, mkdirSync, symlinkSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { BELAY, createProject, ROOT, until } from '../support/belay.ts';
import { launchBrowser, noBrowser } from '../support/browser.ts';
import { examplesIn } from '../support/doc-examples.ts';
import { serverIn, textsUnder } from '../support/doc-shell.ts';
import { reservePort } from '../support/ports.ts';

const examples = examplesIn('docs/tutorial/first-chat.md');

/** The words of the guide's command that follow `start`. */
function wordsAfter(start: string) {
  const lines = examples.flatMap(({ language, text }) => (language === 'sh' ? text.split('\n') : []));
  const rest = lines.find((line) => line.startsWith(start))!.slice(start.length);
  return [...rest.matchAll(/'(.*?)'|\S+/g)].map(([word, quoted]) => quoted ?? word);
}

function install(dir: string) {
  const link = (from, path) => {
    mkdirSync(dirname(join(dir, 'node_modules', path)), { recursive: true });
    symlinkSync(from, join(dir, 'node_modules', path));
  };
  for (const name of wordsAfter('npm install').map((it) => it.replace(/@\d+$/, '')))
    link(join(ROOT, 'node_modules', name), name);
  link(dirname(BELAY), 'belay-harness/dist');
  cpSync(join(ROOT, 'package.json'), join(dir, 'node_modules/belay-harness/package.json'));
}

test.skipIf(noBrowser)(
  'the guide to a first chat does what it says',
  async () => {
    const project = createProject({}, { BELAY_ADMIN_KEY: undefined });
    onTestFinished(() => project.close());
    const cwd = project.dir;
    await project.belay(['init', ...wordsAfter('npx belay init')]);
    install(cwd);
    for (const { file, text } of examples) if (file) writeFileSync(join(cwd, file), text);

    const chat = project.start(['chat', ...wordsAfter('npx belay chat')]);
    chat.child.stdin.end('refund 30\ny\n');
    expect(await chat.exited).toBe(0);
    expect(chat.output.stderr).toMatch(/add --thread chat-\S+\n$/);
    expect(chat.output.stdout).toMatch(/was made\.\nconcierge> Your refund is on its way\.\n$/);

    const port = await reservePort();
    const shown = serverIn(textsUnder('tutorial/first-chat', 'Run it')[0], { ':3000': `:${port}` });
    const belay = project.start(['serve', ...shown.services], shown.env);
    const link = await until(
      () => /http\S+#code=\S+(?=\n)/.exec(belay.output.stdout)?.[0],
      'the sign-in link',
    );
    const rolldown = join(ROOT, 'node_modules/.bin/rolldown');
    execFileSync(process.execPath, [rolldown, ...wordsAfter('npx rolldown')], { cwd, stdio: 'pipe' });
    const made = await project.belay(['keys', ...wordsAfter('npx belay keys')]);
    const env = {
      PORT: String(port),
      BELAY_URL: new URL(link).origin,
      BELAY_KEY: /bly_\S+/.exec(made.stdout)![0],
    };
    const server = spawn(process.execPath, wordsAfter('BELAY_KEY=<the key> node'), {
      cwd,
      env,
      stdio: ['ignore', 'pipe', 'inherit'],
    });
    onTestFinished(() => void server.kill());
    const [browser] = await Promise.all([launchBrowser(), once(server.stdout, 'data')]);
    onTestFinished(() => browser.close());

    const [page, staff] = [await browser.newPage(), await browser.newPage()];
    await page.goto(`http://127.0.0.1:${port}`);
    await page.getByLabel('Message').fill('refund 300');
    await page.getByRole('button', { name: 'Send' }).click();
    await page.getByText('Refund $300?').getByRole('button', { name: 'Yes' }).click();
    await page.getByText('I have asked a colleague').waitFor();
    await staff.goto(link);
    await staff.getByRole('link', { name: 'Approvals' }).first().click();
    await staff.getByRole('button', { name: 'Approve', exact: true }).click();
    await page.getByText('Your refund is on its way.').waitFor();
    await page.reload();
    await page.getByText('Your refund is on its way.').waitFor();
    expect(await page.locator('p').allTextContents()).toEqual([
      'refund 300',
      'I have asked a colleague, and will tell you here.',
      'Your refund is on its way.',
    ]);
  },
  120_000,
);
