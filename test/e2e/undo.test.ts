// Undo with real processes, which are killed.
import { cpSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { BelayClient } from '@belay/sdk';
import { expect, onTestFinished, test } from 'vitest';
import { ADMIN_KEY, createProject, eventsOf, ROOT, settingsFor, until } from '../support/belay.ts';
import { errorReply, startModelServer } from '../support/model-server.ts';
import { auto } from '../support/scripted.ts';
import { hang, json, startToolServer } from '../support/tool-server.ts';

const ORDER = { type: 'object', properties: { order: { type: 'string' } } };

test('with the model down for good, a kill at each step leaves each write undone once, or waiting', async () => {
  const model = await startModelServer(({ messages }) => {
    const order = messages.find(({ role }) => role === 'user').content;
    const name = ['refund', 'label'][messages.filter(({ role }) => role === 'tool').length];
    return name ? { calls: [{ name, args: { order } }] } : errorReply(400, 'Down for good.');
  });
  /** Each order is named for the step at which its undo stands when the server is killed. */
  const held = new Set(['/void_label in-label', '/void_refund in-refund']);
  const voided = new Map();
  const shop = await startToolServer(({ path, body, headers }) => {
    const call = `${path} ${body.order}`;
    if (path.startsWith('/void')) voided.set(call, [...(voided.get(call) ?? []), headers['idempotency-key']]);
    return held.delete(call) ? hang() : json({ order: body.order });
  });
  const tool = (name, fields) => ({
    name,
    description: name,
    input: ORDER,
    timeout: '3s',
    http: { url: `${shop.url}/${name}` },
    ...fields,
  });
  const undoneBy = (name) => ({ undo: { tool: name, args: { order: '{{ result.order }}' } } });
  const rules = [JSON.parse(`{"when": "args.order in ['in-review', 'at-start']", "then": "review"}`)];
  const project = createProject({
    'belay.yaml': settingsFor(model),
    'tools/t.yaml': [
      tool('refund', undoneBy('void_refund')),
      tool('label', undoneBy('void_label')),
      tool('void_refund'),
      tool('void_label', { effect: 'idempotent' }),
    ],
    'agents/returns.yaml': {
      name: 'returns',
      undoOn: ['failed'],
      tools: [
        ...['refund', 'label', 'void_label'].map((name) => ({ name, authority: 'auto' })),
        { name: 'void_refund', authority: 'auto', rules },
      ],
    },
  });
  onTestFinished(() => project.close().then(() => Promise.all([model.close(), shop.close()])));
  let belay = await project.serve();
  const read = (runId) => belay.get(`/api/agent-runs/${runId}`);
  const undoOf = ({ runId }) => until(async () => (await read(runId)).undoneBy);
  const asks = (runId) => until(async () => eventsOf(await read(runId), 'approval_requested')[0]);
  const start = (intent) => belay.run({ definition: 'returns', intent });
  const reviewed = await start('in-review');
  await asks(await undoOf(reviewed));
  const [inLabel, inRefund] = await Promise.all(['in-label', 'in-refund'].map(start));
  await until(() => held.size === 0);
  // Its undo has only just been asked for, and cannot finish before the kill.
  const atStart = await start('at-start');

  await belay.kill();
  belay = await project.serve();

  const decisions = [
    [reviewed, 'review', 'approve'],
    [inRefund, 'uncertain', 'happened'],
    [atStart, 'review', 'approve'],
  ];
  for (const [run, kind, decision] of decisions) {
    const asked = await asks(await undoOf(run));
    expect([asked.kind, (await read(asked.runId)).status]).toEqual([kind, 'waiting']);
    await belay.post(`/api/approvals/${asked.approvalId}`, { decision });
  }
  for (const run of [reviewed, inLabel, inRefund, atStart]) {
    expect(run).toMatchObject({ status: 'failed', fault: 'model' });
    expect(await belay.ended(await undoOf(run))).toMatchObject({ outcome: 'Undid label, refund.' });
  }
  for (const [call, keys] of voided)
    expect(call.includes('_label') ? [...new Set(keys)] : keys).toHaveLength(1);
  expect(voided.get('/void_label in-label').length).toBeGreaterThan(1);

  await belay.stop();
  const alone = await project.belay(['run', 'returns', 'with-no-server']);
  expect(alone.stdout).toContain('Undid label, refund.');
});

test('the returns example is undone by the command, with no model key', async () => {
  const project = createProject();
  onTestFinished(() => project.close());
  cpSync(join(ROOT, 'definitions'), join(project.dir, 'definitions'), { recursive: true });
  symlinkSync(join(ROOT, 'node_modules'), join(project.dir, 'node_modules'));
  const belay = await project.serve();
  const client = new BelayClient({ url: belay.url, key: ADMIN_KEY });
  const returning = { definition: 'returns', intent: 'return this order', input: { orderId: 'O-1003' } };
  const { runId } = await belay.run(returning);

  const asked = await project.belay(['undo', runId]);

  expect(asked.stdout).toContain('void_refund {"refundId":"R-1"}, to undo refund');
  const undo = await client.undoRun(runId);
  const [{ approvalId }] = eventsOf(await client.readRun(undo.runId), 'approval_requested');
  await belay.post(`/api/approvals/${approvalId}`, { decision: 'approve' });
  expect(await belay.ended(undo.runId)).toMatchObject({ outcome: 'Undid refund.', undoOf: runId });
  expect(eventsOf(await belay.run(returning), 'source_read')[0].result).toMatchObject({ refunded: 0 });
  await expect(client.undoRun(runId, { skip: ['call_1'] })).rejects.toMatchObject({ status: 400 });
});

test("with no server, a signal to a child moves its parent on, and so does approving a child's undo", async () => {
  const model = await startModelServer(({ messages, tools }) => {
    const isParent = tools.some((it) => it.function.name === 'help');
    const steps = isParent ? ['refund', 'help'] : ['label', 'parcel'];
    const name = steps[messages.filter(({ role }) => role === 'tool').length];
    return name
      ? { calls: [{ name, args: name === 'help' ? { intent: 'Ship it.' } : {} }] }
      : { text: 'Done.' };
  });
  const shop = await startToolServer(() => json({}));
  const tool = (name, fields) => ({ name, http: { url: `${shop.url}/${name}` }, ...fields });
  const project = createProject({
    'belay.yaml': settingsFor(model),
    'tools/t.yaml': [
      ...['refund', 'label'].flatMap((it) => [
        tool(it, { undo: { tool: `void_${it}` } }),
        tool(`void_${it}`),
      ]),
      { name: 'parcel', wait: { event: 'parcel.arrived', key: "'O-1'", timeout: '3d' } },
      { name: 'help', agent: 'courier' },
    ],
    'agents/returns.yaml': { name: 'returns', tools: ['refund', 'void_refund', 'help'].map(auto) },
    'agents/courier.yaml': { name: 'courier', tools: ['label', 'parcel'].map(auto) },
  });
  onTestFinished(() => project.close().then(() => Promise.all([model.close(), shop.close()])));
  const printed = async (...args) => JSON.parse((await project.belay([...args, '--json'])).stdout);
  const { runId } = await printed('run', 'returns', 'Return it.');

  const signalled = await project.belay(['signal', 'parcel.arrived', 'O-1']);

  expect(signalled.stdout).toContain(runId);
  expect(await printed('undo', runId)).toMatchObject({ status: 'waiting', waitingFor: 'approval' });
  const [{ approvalId }] = (await printed('approvals')).approvals;
  expect((await project.belay(['approve', approvalId])).stdout).toContain('Undid help, refund.');
  expect(shop.requests.map(({ path }) => path)).toEqual(['/refund', '/label', '/void_label', '/void_refund']);
});
