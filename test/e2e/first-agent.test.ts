// Follows the guide as a reader would: its files, and its commands.
import { expect, onTestFinished, test } from 'vitest';
import { createProject } from '../support/belay.ts';
import { examplesIn } from '../support/doc-examples.ts';

test('the guide to a first agent does what it says', async () => {
  const examples = examplesIn('docs/tutorial/first-agent.md');
  const [init, ...commands] = examples
    .filter(({ language }) => language === 'sh')
    .flatMap(({ text }) => text.trim().split('\n'))
    .map((line) =>
      [...line.matchAll(/(["'])(.*?)\1|\S+/g)].map(([word, , quoted]) => quoted ?? word).slice(2),
    );
  const project = createProject({}, { BELAY_ADMIN_KEY: undefined });
  onTestFinished(() => project.close());
  await project.belay(init);
  project.write(Object.fromEntries(examples.flatMap(({ file, text }) => (file ? [[file, text]] : []))));

  const results = [];
  for (const command of commands) results.push(await project.belay(command));
  expect(results).toMatchObject([
    { code: 0, stdout: 'Checked 2 definitions: no errors.\n', stderr: '' },
    {
      code: 0,
      stdout: expect.stringMatching(
        /refunded: failed[^]*refund_order ok[^]*refunded: passed[^]*\ncompleted /,
      ),
    },
    { code: 1, stdout: expect.stringMatching(/approval_requested[^]*a large refund/) },
  ]);
}, 120_000);
