import { expect, it, onTestFinished } from 'vitest';
import { dictation } from '../e2e/chat-fixture.ts';
import { createProject, settingsFor, until } from '../support/belay.ts';
import { openPage } from '../support/chat-page.ts';
import { startModelServer } from '../support/model-server.ts';
import { startNats } from '../support/nats.ts';

it('a reply goes on at another gateway when its own is killed, with the text so far', async () => {
  const { say, reply } = dictation();
  const [nats, model] = await Promise.all([startNats(), startModelServer(() => reply)]);
  const project = createProject(
    { 'belay.yaml': settingsFor(model), 'agents/shop.yaml': { name: 'shop', instructions: 'Help.' } },
    { BELAY_NATS_URL: nats.url },
  );
  onTestFinished(async () => {
    await project.close();
    await Promise.all([model.close(), nats.stop()]);
  });
  const [lasting, doomed] = await Promise.all([project.serve(), project.serve(['gateway'])]);
  const { token } = await lasting.post('/api/sessions', { definition: 'shop' });

  const before = openPage(doomed.url, token);
  const sent = before.sendMessage({ text: 'Hello.' });
  say('Good ');
  await until(() => before.lines().at(-1) === 'assistant: Good ');
  await Promise.all([doomed.kill(), sent]);
  expect(before.status).toBe('error');

  const after = openPage(lasting.url, token);
  after.messages = before.messages;
  say('morning, ');
  const resumed = after.resumeStream();
  await until(() => after.lines().at(-1) === 'assistant: Good morning, ');
  say('Ann.', null);
  await resumed;
  expect(after.lines()).toEqual(['user: Hello.', 'assistant: Good morning, Ann.']);
  expect(model.requests).toHaveLength(1);
});
