// The examples of the guides to long work, and to stopping and mending it. Most use the example folder.
import { expect, onTestFinished, test } from 'vitest';
import { api, eventsOf, until } from '../../../../test/support/belay.ts';
import { calling, commandsOf, filesOf, serveProject, type } from '../../../../test/support/guide-project.ts';
import { errorReply, startModelServer } from '../../../../test/support/model-server.ts';
import { json, startToolServer } from '../../../../test/support/tool-server.ts';

const returning = (orderId) => ({ definition: 'returns', intent: 'return this order', input: { orderId } });
const newest = (belay) => until(async () => (await belay.client.listRuns({})).runs[0]);
const called = (run) => eventsOf(run, 'tool_called').map(({ tool }) => tool);
const waitsForParcel = ({ waitingFor }) => waitingFor === 'event';

test('long-work and undo: a return waits for its signal, and a refund with no label is voided', async () => {
  const belay = await serveProject();
  const [run, signal] = commandsOf('long-work');
  await type(run, {}, 1);
  const { runId } = await newest(belay);
  await type(signal);
  expect((await belay.ended(runId)).outcome).toContain('The parcel of O-1001 is back');

  const [runWithoutLabel, undo] = commandsOf('undo');
  await type(runWithoutLabel);
  await type(undo, await newest(belay), 1);
  const [approval] = (await belay.client.listApprovals({})).approvals;
  await belay.client.decide(approval.approvalId, { decision: 'approve' });
  expect(called(await belay.ended(approval.runId))).toEqual(['void_refund']);
});

test('long-work: one tool waits for a signal over HTTP, and the other for a day', async () => {
  const agent = { name: 'a', tools: ['await_parcel', 'pause_a_day'] };
  const belay = await serveProject({ ...filesOf('long-work'), 'agents/a.yaml': agent });
  const intent = JSON.stringify([calling('await_parcel', { orderId: 'O-1001' }), calling('pause_a_day')]);
  const { runId } = await belay.run({ definition: 'a', intent });

  const answer = await type(commandsOf('long-work')[2].replace('http://127.0.0.1:7400', belay.url));

  expect(JSON.parse(answer)).toMatchObject({ calls: 1, runIds: [runId] });
  await belay.reaching(runId, ({ waitingFor }) => waitingFor === 'time');
});

test('undo: a run that fails after its refund is undone by itself', async () => {
  const pay = await startToolServer(() => json({ id: 'r1' }));
  onTestFinished(() => pay.close());
  const breaksDown = `export default ({ messages }) => {
    if (messages.length > 1) throw new Error('Down.');
    return { calls: [{ tool: 'refund', args: {} }] };
  };`;
  const belay = await serveProject({ ...filesOf('undo'), 'stand-in.js': breaksDown }, { PAY_URL: pay.url });

  await belay.submit({ definition: 'payer', intent: 'Refund me.' });

  await until(() => pay.requests.length === 2);
  expect(pay.requests).toMatchObject([{ path: '/refunds' }, { path: '/voids', body: { refundId: 'r1' } }]);
});

test("retry: one run goes on after a model's outage, and then the rest", async () => {
  let isDown = true;
  const model = await startModelServer(() => (isDown ? errorReply(400, 'Down.') : { text: 'Back.' }));
  onTestFinished(() => model.close());
  const belay = await serveProject({ 'agents/a.yaml': { name: 'a' } }, { MODEL: 'm', MODEL_URL: model.url });
  const [first, second] = await Promise.all(
    ['1', '2'].map((intent) => belay.run({ definition: 'a', intent })),
  );
  isDown = false;
  const [one, many] = commandsOf('retry');

  expect(await type(one, first)).toContain('Back.');
  // The guide's date may lie ahead of this clock.
  await type(many.replace(/--since \S+/, `--since ${second.startedAt}`));

  const { retriedBy } = await belay.trajectory(second.runId);
  expect((await belay.ended(retriedBy)).outcome).toBe('Back.');
});

test('halts and API keys: a return waits for a halt, and ends with its API key', async () => {
  const belay = await serveProject();
  const [create, list, rotate, dryRun, revoke] = commandsOf('api-keys');
  const keyIn = (printed) => api(belay.url, /bly_\S+/.exec(printed)![0]);
  const { keyId } = await keyIn(await type(create)).get('/api/me');
  expect(await type(list)).toContain(keyId);
  const shop = keyIn(await type(rotate, { keyId }));

  const [halt, halts, resume] = commandsOf('halts');
  await type(halt);
  const { runId } = await shop.submit(returning('O-1001'));
  expect(called(await belay.reaching(runId, ({ waitingFor }) => waitingFor === 'halt'))).toEqual([]);
  expect(await type(halts)).toContain('The payment provider is down.');
  await type(resume);
  await belay.reaching(runId, waitsForParcel);

  expect(await type(dryRun, { keyId })).toContain(runId);
  await type(revoke, { keyId });
  expect((await belay.ended(runId)).status).toBe('cancelled');

  expect(await type(commandsOf('budgets')[0])).toMatch(/coupons .*100/);
});
