import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { BelayClient } from '../../libs/sdk/src/index.ts';
import { ADMIN_KEY, eventsOf } from '../support/belay.ts';
import { agentWith, answersIn, auto, createScripted, gate } from '../support/scripted.ts';
import { json } from '../support/tool-server.ts';
import { rule } from './governance-fixture.ts';

let scripted, belay;

const thread = { background: true };
const ONCE = "thread.calls.exists(c, c.tool == 'write' && c.status == 'ok')";
const once = { name: 'write', authority: 'review', rules: [rule(ONCE, 'forbidden', 'only once')] };

beforeAll(async () => {
  scripted = await createScripted(() => ({
    'agents/agent.yaml': agentWith('agent', { thread, tools: ['write', auto('helper')] }),
    'agents/once.yaml': agentWith('once', { thread, tools: [once] }),
    'agents/helper.yaml': agentWith('helper', { tools: ['write'] }),
    'tools/helper.yaml': { name: 'helper', agent: 'helper' },
  }));
  belay = await scripted.project.serve();
});
afterAll(() => scripted?.close());

const lastMessage = ({ messages }) => messages.at(-1).content;
const withdrawing = (callId) => ({ calls: [{ name: 'withdraw', args: { callId } }] });
const decide = (approvalId, decision, rest = {}) =>
  belay.request('POST', `/api/approvals/${approvalId}`, { decision, ...rest });
const turnsOf = async (name) => (await belay.get(`/api/agent-runs?thread=${name}`)).runs;

/** A turn that has ended with `call` pending. `later` are the model's replies in the turn that its result starts. */
async function leavePending(name, call, fields = {}, later = []) {
  const script = scripted.script([{ calls: [call] }, { text: 'It is pending.' }, ...later], {
    thread: name,
    ...fields,
  });
  const run = await belay.run(script.intent);
  return { script, run, callId: run.pending[0].callId, approvalId: `${run.runId}-1` };
}

async function resultTurn({ run }) {
  const closed = await belay.reaching(run.runId, ({ pending }) => pending === undefined);
  return belay.ended(eventsOf(closed, 'pending_closed')[0].resultRunId);
}

describe.concurrent('a call that waits for staff in a background thread', () => {
  test('lets the turn end, and its result starts one turn for the same requester and input', async () => {
    const endpoint = scripted.endpoint(json({ refund: 'r-1' }));
    const fields = { input: { userId: 'u-1' }, onBehalfOf: 'ann', metadata: { chat: 7 } };
    const first = await leavePending('made', endpoint.call('write'), fields, [{ text: 'Refunded.' }]);
    expect(first.run).toMatchObject({
      status: 'completed',
      outcome: 'It is pending.',
      pending: [{ tool: 'write' }],
    });
    expect(answersIn(first.script.requests[1])[0]).toMatch(/^Pending\./);
    expect(await belay.get(`/api/approvals/${first.approvalId}`)).not.toHaveProperty('runEnded');

    await decide(first.approvalId, 'approve');

    const turn = await resultTurn(first);
    expect(turn).toMatchObject({
      outcome: 'Refunded.',
      requester: 'admin',
      metadata: { chat: 7 },
      resultOf: { callId: first.callId },
    });
    expect(turn.events.slice(0, 2)).toMatchObject([{ onBehalfOf: 'ann' }, { input: fields.input }]);
    expect(lastMessage(first.script.requests[2])).toContain('{"refund":"r-1"}');
    expect(endpoint.requests).toHaveLength(1);
    expect(await turnsOf('made')).toHaveLength(2);
    const client = new BelayClient({ url: belay.url, key: ADMIN_KEY });
    const [{ seq: after }] = eventsOf(first.run, 'run_ended');
    const rest = [];
    for await (const { type } of client.followRun(first.run.runId, { after })) rest.push(type);
    expect(rest).toEqual(expect.arrayContaining(['tool_result', 'pending_closed']));
  });

  test('is withdrawn after "No, wait", and can then not be approved', async () => {
    const endpoint = scripted.endpoint();
    const { callId, approvalId, run } = await leavePending('no-wait', endpoint.call('write'));
    const second = scripted.script([withdrawing(callId)], { thread: 'no-wait' });

    await belay.run({ ...second.intent, intent: `${second.tag} No, wait, do not cancel` });

    expect(lastMessage(second.requests[0])).toContain(`${callId}: write`);
    expect(lastMessage(second.requests[1])).toContain('will not be made');
    expect((await decide(approvalId, 'approve')).status).toBe(409);
    expect((await belay.get(`/api/approvals/${approvalId}`)).status).toBe('withdrawn');
    expect(await belay.trajectory(run.runId)).not.toHaveProperty('pending');
    const third = scripted.script([], { thread: 'no-wait' });
    await belay.run(third.intent);
    expect(lastMessage(third.requests[0])).toBe(third.tag);
    expect(endpoint.requests).toEqual([]);
    expect(await turnsOf('no-wait')).toHaveLength(3);
  });

  test.for([1, 2, 3])(
    'has one outcome when withdrawn and approved at once, which the model is told (%i)',
    async (round) => {
      const [endpoint, reply, name] = [scripted.endpoint(), gate(), `race-${round}`];
      const first = await leavePending(name, endpoint.call('write'));
      const second = scripted.script([() => reply.opened], { thread: name });
      const { runId } = await belay.submit(second.intent);
      await second.asked();

      reply.open(withdrawing(first.callId));
      const { status } = await decide(first.approvalId, 'approve', { seen: runId });

      await belay.ended(runId);
      await belay.reaching(first.run.runId, ({ pending }) => pending === undefined);
      const told = answersIn(second.requests[1]).at(-1);
      expect([status, endpoint.requests.length, told.includes('Not withdrawn')]).toEqual(
        status === 200 ? [200, 1, true] : [409, 0, false],
      );
    },
  );

  test('cannot be approved by someone who has not seen a later message', async () => {
    const { approvalId } = await leavePending('unseen', scripted.endpoint().call('write'));
    const { runId } = await belay.run(scripted.script([], { thread: 'unseen' }).intent);

    expect((await decide(approvalId, 'approve')).status).toBe(409);
    expect((await decide(approvalId, 'approve', { seen: runId })).status).toBe(200);
  });

  test("is out of the reach of its turn's fork", async () => {
    const { callId, approvalId } = await leavePending('forked', scripted.endpoint().call('write'));
    const second = scripted.script([{ text: 'Still pending.' }, withdrawing(callId)], { thread: 'forked' });
    const { runId } = await belay.run(second.intent);

    await belay.ended((await belay.post(`/api/agent-runs/${runId}/fork`, { at: 0 })).runId);

    expect(lastMessage(second.requests[2])).toContain('No call of this conversation is pending');
    expect((await belay.get(`/api/approvals/${approvalId}`)).status).toBe('pending');
  });

  test('is not asked for twice, and is out of the reach of another thread', async () => {
    const call = scripted.endpoint().call('write');
    const { callId, approvalId } = await leavePending('twice', call);
    const again = scripted.script([{ calls: [call] }], { thread: 'twice' });
    const stranger = scripted.script([withdrawing(callId)], { thread: 'stranger' });

    await Promise.all([belay.run(again.intent), belay.run(stranger.intent)]);

    expect(lastMessage(again.requests[1])).toContain(`already pending, as ${callId}`);
    expect(lastMessage(stranger.requests[1])).toContain('No call of this conversation is pending');
    expect((await belay.get(`/api/approvals/${approvalId}`)).status).toBe('pending');
  });

  test('stays rejected in the turn that tells of it', async () => {
    const call = scripted.endpoint().call('write');
    const first = await leavePending('rejected', call, {}, [{ calls: [call] }]);

    await decide(first.approvalId, 'reject', { note: 'Too late.' });

    await resultTurn(first);
    expect(lastMessage(first.script.requests[2])).toContain('rejected by a person. Their note: Too late.');
    expect(lastMessage(first.script.requests[3])).toContain('already rejected');
  });

  test('is withdrawn when its run is cancelled, which the next turn is told', async () => {
    const { run, callId, approvalId } = await leavePending('cancelled', scripted.endpoint().call('write'));

    const summary = await belay.post(`/api/agent-runs/${run.runId}/cancel`);

    expect([summary.status, summary.pending]).toEqual(['completed', undefined]);
    expect((await decide(approvalId, 'approve')).status).toBe(409);
    const next = scripted.script([], { thread: 'cancelled' });
    await belay.run(next.intent);
    expect(lastMessage(next.requests[0])).toContain(`${callId} of write is no longer pending`);
  });

  test("may be a child's, which outlives its parent's turn and can be withdrawn", async () => {
    const [kept, dropped] = [scripted.endpoint(), scripted.endpoint()];
    const delegating = (endpoint) => ({
      name: 'helper',
      args: { intent: scripted.script([{ calls: [endpoint.call('write')] }]).tag },
    });
    const [first, other] = await Promise.all([
      leavePending('child', delegating(kept)),
      leavePending('child-2', delegating(dropped)),
    ]);
    const childOf = ({ run }) => eventsOf(run, 'tool_called')[0].childRunId;
    const second = scripted.script([withdrawing(other.callId)], { thread: 'child-2' });

    await Promise.all([decide(`${childOf(first)}-1`, 'approve'), belay.run(second.intent)]);

    await Promise.all([resultTurn(first), resultTurn(other)]);
    expect(lastMessage(second.requests[1])).toContain('helper was stopped');
    expect((await belay.trajectory(childOf(other))).status).toBe('cancelled');
    expect([kept.requests.length, dropped.requests.length]).toEqual([1, 0]);
  });

  test.for([
    ['parent', 'child'],
    ['child', 'parent'],
    ['child', 'child'],
  ])('is not made twice if a %s left it pending, and a %s proposes it again', async (who) => {
    const [endpoint, name] = [scripted.endpoint(), who.join('-')];
    const write = endpoint.call('write');
    const child = () => scripted.script([{ calls: [write] }]);
    const children = [child(), child()];
    const [call, again] = who.map((by, index) =>
      by === 'parent' ? write : { name: 'helper', args: { intent: children[index].tag } },
    );
    const first = await leavePending(name, call);
    const second = scripted.script([{ calls: [again] }], { thread: name });

    const { runId, pending } = await belay.run(second.intent);

    expect(pending).toBeUndefined();
    const told = lastMessage((who[1] === 'parent' ? second : children[1]).requests[1]);
    expect(told).toContain(`already pending, as ${first.callId}`);
    const holder = eventsOf(first.run, 'tool_called')[0]?.childRunId ?? first.run.runId;
    await decide(`${holder}-1`, 'approve', { seen: runId });
    await resultTurn(first);
    expect(endpoint.requests).toHaveLength(1);
  });

  test('is judged again against the turns that came after it', async () => {
    const [early, late] = [scripted.endpoint(), scripted.endpoint()];
    const first = await leavePending('once', early.call('write'), { definition: 'once' });
    const second = await leavePending('once', late.call('write'), { definition: 'once' });
    await decide(second.approvalId, 'approve');
    await resultTurn(second);

    await decide(first.approvalId, 'approve', { seen: second.run.runId });

    expect(eventsOf(await resultTurn(first), 'user_intent')[0].intent).toContain('denied: only once');
    expect([early.requests.length, late.requests.length]).toEqual([0, 1]);
  });
});

test('a back-test of the same folder changes none of these verdicts', async () => {
  const { code, stdout } = await scripted.project.belay(['backtest', 'definitions', '--fail-on-change']);
  expect(code, stdout).toBe(0);
});

test('a pending call outlasts a kill, and with no server `belay approve` stays for its result turn', async () => {
  const endpoint = scripted.endpoint();
  const first = await leavePending('killed', endpoint.call('write'), {}, [{ text: 'Refunded.' }]);
  await belay.kill();

  const shown = await scripted.project.belay(['show', first.run.runId]);
  const approved = await scripted.project.belay(['approve', first.approvalId]);

  expect(shown.stdout).toContain(`pending: write (${first.callId})`);
  expect(approved.stdout).toContain('Refunded.');
  expect(endpoint.requests).toHaveLength(1);
});
