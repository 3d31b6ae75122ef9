// A bad version at 10%, on five processes under load.
import { cpSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { stringify } from 'yaml';
import { createProject, settingsFor, until } from '../support/belay.ts';
import { errorReply, startModelServer } from '../support/model-server.ts';
import { startNats } from '../support/nats.ts';
import { json, startToolServer } from '../support/tool-server.ts';

const CUSTOMERS = 8;
const watch = ['completed', 'denials', 'usd', { outcome: 'coupon_redeemed', within: '7d' }];
const agent = (instructions) => ({ name: 'support', instructions, rollout: { watch } });

test('a bad version is rolled back, no thread changes sides before that, and no restart brings it back', async () => {
  // It fails only on a thread's second turn.
  const model = await startModelServer(({ messages }) =>
    messages[0].content.includes('Bad.') && messages.at(-1).content === 'Yes.'
      ? errorReply(400, 'No.')
      : { text: 'Done.' },
  );
  const [receiver, nats] = await Promise.all([startToolServer(() => json({})), startNats()]);
  const alerts = [{ on: ['version_rolled_back'], webhook: { url: receiver.url } }];
  const project = createProject({
    'belay.yaml': settingsFor(model, {}, { alerts }),
    'agents/support.yaml': agent('Good.'),
  });
  onTestFinished(async () => {
    await project.close();
    await Promise.all([model.close(), receiver.close(), nats.stop()]);
  });
  const belay = await project.cluster(nats.url);
  const command = (...args) =>
    project.belay(args, { BELAY_URL: belay.url, BELAY_KEY: project.environment.BELAY_ADMIN_KEY });
  cpSync(join(project.dir, 'definitions'), join(project.dir, 'next'), { recursive: true });
  writeFileSync(join(project.dir, 'next/agents/support.yaml'), stringify(agent('Bad.')));
  expect((await command('publish', 'next', '--traffic', '10')).stdout).toContain('for 10% of new threads');

  const threads = [];
  const say = (thread, intent) =>
    belay.post('/api/agent-runs?wait=50s', { definition: 'support', intent, thread });
  async function converse() {
    while (receiver.requests.length === 0 && threads.length < 2000) {
      const turns = [];
      const thread = `customer-${threads.push(turns)}`;
      for (const intent of ['Hello.', 'Yes.']) turns.push(await say(thread, intent));
    }
  }
  await Promise.all(Array.from({ length: CUSTOMERS }, converse));

  const { event, text } = (await until(() => receiver.requests[0])).body;
  expect(text).toContain(
    'support: Version 2 was rolled back to version 1 by rollout.watch. It is worse on completed',
  );
  expect(event.evidence[0]).toMatchObject({ watched: 'completed', finding: 'worse', threshold: 80 });
  const before = threads.map((turns) =>
    turns.filter(({ endedAt }) => endedAt < event.at).map((it) => it.definitionVersion),
  );
  expect(before.filter((versions) => new Set(versions).size > 1)).toEqual([]);
  expect(before).toContainEqual([2, 2]);
  expect(before.filter(([version]) => version === 2).length).toBeLessThan(threads.length / 2);

  await belay.processes.ledger.kill();
  const ledger = await project.serve(['ledger'], { BELAY_NATS_URL: nats.url, BELAY_DEFINITIONS: 'next' });
  expect(ledger.output.stderr).toContain('Held back the agent support');
  const [{ thread }] = threads.find(([first]) => first.definitionVersion === 2);
  expect(await say(thread, 'Yes.')).toMatchObject({ status: 'completed', definitionVersion: 1 });
  expect((await command('rollout', 'status')).stdout).toMatch(
    /^Version 2 of support was rolled back[^]*^completed .* worse$/m,
  );

  expect((await command('publish', 'next')).stderr).toContain('Version 2 of support was rolled back');
  await command('publish', 'next', '--force');
  expect((await command('rollback', 'support')).stdout).toBe(
    'Rolled back version 3 of support. Version 1 gets every new run.\n',
  );
}, 240_000);
