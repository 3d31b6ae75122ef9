// What an admin does for a person with the command, and retention on its own timer.
import { expect, onTestFinished, test } from 'vitest';
import { createProject, settingsFor, until } from '../support/belay.ts';
import { startModelServer } from '../support/model-server.ts';

test('a person is given their data and nobody else’s, and a legal hold keeps it while the rest expires', async () => {
  const model = await startModelServer(({ messages }) => {
    const note = JSON.stringify(messages)
      .match(/I am \w+\./g)
      .at(-1);
    return messages.at(-1).role === 'tool'
      ? { text: 'Noted.' }
      : { calls: [{ name: 'remember', args: { note } }] };
  });
  const privacy = { subject: 'input.user', retain: '1s' };
  const project = createProject({
    'belay.yaml': settingsFor(model),
    'agents/agent.yaml': {
      name: 'agent',
      memory: { shared: true },
      tools: [{ name: 'remember', authority: 'auto' }],
      privacy,
    },
  });
  onTestFinished(async () => {
    await project.close();
    await model.close();
  });
  const belay = await project.serve();
  const printed = async (...args) => (await project.belay(args)).stdout;
  const run = (user, input = {}, fields = {}) =>
    belay.run({
      definition: 'agent',
      intent: `I am ${user}.`,
      input: { user, ...input },
      ...fields,
    });
  const { legalHoldId } = JSON.parse(
    await printed('hold', '--subject', 'anna', '--reason', 'Case 7', '--json'),
  );
  const onBob = await belay.post('/api/legal-holds', { subject: 'bob' });
  const large = 'x'.repeat(300_000);
  const attachment = { name: 'a.txt', mediaType: 'text/plain', data: btoa('A letter.') };
  const bob = await run('bob');
  const anna = await run('anna', { large }, { attachments: [attachment] });

  const exported = await printed('export', '--subject', 'anna');

  expect(JSON.stringify(await belay.get(`/api/agent-runs/${anna.runId}`))).toContain('I am bob.');
  expect(exported).not.toContain('bob');
  const lines = exported.trimEnd().split('\n').map(JSON.parse);
  const lineOf = (type) => lines.find((it) => it.type === type);
  expect(lineOf('user_intent')).toMatchObject({ runId: anna.runId, intent: 'I am anna.', input: { large } });
  expect(lineOf('attachment')).toMatchObject(attachment);
  expect(lineOf('tool_called')).toMatchObject({ tool: 'remember' });
  expect(lineOf('run_ended')).toMatchObject({ status: 'completed', outcome: 'Noted.' });
  expect(lines.at(-1)).toEqual({ type: 'export_ended', subject: 'anna', runs: 1 });

  await printed('hold', '--release', onBob.legalHoldId);
  const listed = async () => (await belay.get('/api/agent-runs')).runs.map(({ runId }) => runId);
  await until(async () => !(await listed()).includes(bob.runId), "the expiry of bob's run");
  expect(await listed()).toEqual([anna.runId]);
  expect(await printed('hold', '--list')).toMatch(new RegExp(`${legalHoldId} +a subject .*Case 7`));
});
