import { setTimeout as sleep } from 'node:timers/promises';
import { describe, expect, test, vi } from 'vitest';
import { eventsOf, settingsFor, until } from '../support/belay.ts';
import { startNats } from '../support/nats.ts';
import { agentWith, answersIn, createScripted, gate } from '../support/scripted.ts';
import { hang, text } from '../support/tool-server.ts';

// These tests start ten processes between them, all at once.
vi.setConfig({ testTimeout: 180_000 });

const silence = () => new Promise(() => {});

async function scriptedFor({ onTestFinished }, environment = {}, filesFor = (_servers) => ({})) {
  const scripted = await createScripted(filesFor, environment);
  onTestFinished(() => scripted.close());
  return scripted;
}

describe.concurrent('after kill -9', () => {
  test("a thread goes on in order, its ids hold, and the provider's fields go back unchanged", async (context) => {
    const scripted = await scriptedFor(context, {}, ({ model }) => {
      const chat = settingsFor(model).models.default;
      return {
        'belay.yaml': { models: { default: chat, responses: { ...chat, api: 'responses' } } },
        'agents/reasoner.yaml': agentWith('reasoner', { model: { use: 'responses' } }),
      };
    });
    const belay = await scripted.project.serve();
    const endpoint = scripted.endpoint();
    const signed = { extra_content: { google: { thought_signature: 'c2lnbmVk+/==' } } };
    const reasoned = {
      reasoning_content: ' Let me think.\n',
      reasoning_details: [{ type: 'reasoning.encrypted', data: 'b3BhcXVl', id: 'r1', index: 0 }],
    };
    const turn = { extra: reasoned, calls: [{ ...endpoint.call('write'), id: 'theirs', extra: signed }] };
    const scripts = [[turn, silence], [], []].map((replies, id) =>
      scripted.script(replies, { thread: 'one', id: `message-${id}` }),
    );
    const accepted = [];
    for (const { intent } of scripts) accepted.push(await belay.submit(intent));
    const before = await scripts[0].asked(2);
    const reasoning = [{ type: 'reasoning', id: 'rs_1', summary: [], encrypted_content: 'b3BhcXVl+/==' }];
    const reasoner = scripted.script([{ reasoning, calls: [scripted.endpoint().call('write')] }, silence], {
      definition: 'reasoner',
    });
    const { runId: reasonerId } = await belay.submit(reasoner.intent);
    await reasoner.asked(2);

    await belay.kill();
    const restarted = await scripted.project.serve();

    for (const [index, { intent }] of scripts.entries()) {
      expect(await restarted.run(intent)).toMatchObject({
        runId: accepted[index].runId,
        status: 'completed',
      });
    }
    expect(scripts[0].requests[2]).toEqual(before);
    const { messages } = scripts[2].requests[0];
    expect(messages[2]).toMatchObject({ ...reasoned, tool_calls: [{ id: 'theirs', ...signed }] });
    expect(messages.filter(({ role }) => role === 'user').map(({ content }) => content)).toEqual(
      scripts.map(({ tag }) => tag),
    );
    expect(endpoint.requests).toHaveLength(1);

    expect(await restarted.ended(reasonerId)).toMatchObject({ status: 'completed', tokens: 30 });
    expect(reasoner.requests[2]).toEqual(reasoner.requests[1]);
    expect(reasoner.requests[2].responses.input.slice(1)).toMatchObject([
      ...reasoning,
      { type: 'function_call', name: 'write' },
      { type: 'function_call_output', output: '<data kind="result" name="write">\n{"ok":true}\n</data>' },
    ]);
  });
});

describe.concurrent('at SIGTERM', () => {
  test('work in hand finishes and is recorded, and the rest waits for the next start', async (context) => {
    const scripted = await scriptedFor(context, { BELAY_DRAIN: '5m' });
    const belay = await scripted.project.serve();
    const [result, reply] = [gate(), gate()];
    const [slow, later] = [scripted.endpoint(result.opened), scripted.endpoint()];
    const acting = scripted.script([{ calls: [slow.call('write')] }]);
    const thinking = scripted.script([() => reply.opened]);
    const accepted = await Promise.all([acting, thinking].map(({ intent }) => belay.submit(intent)));
    await Promise.all([slow.asked(), thinking.asked()]);

    const stopped = belay.stop();
    await until(async () => (await belay.request('GET', '/readyz')).status === 503);
    result.open(text('made it'));
    reply.open({ calls: [later.call('write')] });

    expect(await stopped).toBe(0);
    expect([acting.requests.length, later.requests.length]).toEqual([1, 0]);
    const restarted = await scripted.project.serve();
    for (const { runId } of accepted) expect((await restarted.ended(runId)).status).toBe('completed');
    expect(answersIn(acting.requests[1])).toEqual(['made it']);
    expect([slow, later, thinking].map(({ requests }) => requests.length)).toEqual([1, 1, 2]);
  });

  test('work that outlasts the drain is aborted: a write is uncertain, and the model is not blamed', async (context) => {
    const scripted = await scriptedFor(context, { BELAY_DRAIN: '100ms' });
    const belay = await scripted.project.serve();
    const [write, read] = [scripted.endpoint(hang()), scripted.endpoint(hang())];
    const scripts = [{ calls: [write.call('write')] }, { calls: [read.call('read')] }, silence].map((reply) =>
      scripted.script([reply]),
    );
    const accepted = await Promise.all(scripts.map(({ intent }) => belay.submit(intent)));
    await Promise.all([write.asked(), read.asked(), scripts[2].asked()]);

    expect(await belay.stop()).toBe(0);

    const restarted = await scripted.project.serve();
    const [writing, reading, thinking] = await Promise.all(
      accepted.map(({ runId }) => restarted.reaching(runId, ({ status }) => status !== 'running')),
    );
    expect([writing.status, reading.status, thinking.status]).toEqual(['waiting', 'completed', 'completed']);
    expect(eventsOf(writing, 'tool_uncertain')).toMatchObject([
      { reason: expect.stringContaining('shut down') },
    ]);
    expect(eventsOf(thinking, 'model_failed')).toEqual([]);
    expect([write.requests.length, read.requests.length]).toEqual([1, 2]);
  });
});

test.concurrent('a tool that outlasts the redelivery time of NATS runs once', async (context) => {
  const nats = await startNats();
  context.onTestFinished(() => nats.stop());
  const ackWaitMs = 500;
  const scripted = await scriptedFor(context, { BELAY_NATS_URL: nats.url, BELAY_ACK_WAIT: `${ackWaitMs}ms` });
  const [belay, executor] = await Promise.all([
    scripted.project.serve(['ledger', 'planner', 'guard', 'gateway']),
    scripted.project.serve(['tool-executor']),
  ]);
  const result = gate();
  const endpoint = scripted.endpoint(result.opened);
  const { runId } = await belay.submit(scripted.script([{ calls: [endpoint.call('write')] }]).intent);
  await endpoint.asked();
  const [rival] = await Promise.all([
    scripted.project.serve(['tool-executor'], { BELAY_LOG_LEVEL: 'debug' }),
    sleep(4 * ackWaitMs),
  ]);

  // A working executor keeps its message. Frozen, it cannot, and NATS really hands the call to the other.
  executor.child.kill('SIGSTOP');
  await until(() => rival.output.stderr.includes('has no live grant'), 'the other executor to be refused');
  executor.child.kill('SIGCONT');
  result.open(text('at last'));

  const run = await belay.ended(runId);
  expect(run.status).toBe('completed');
  expect(eventsOf(run, 'tool_called')).toHaveLength(1);
  expect(eventsOf(run, 'tool_result')).toMatchObject([{ ok: true, result: 'at last' }]);
  expect(endpoint.requests).toHaveLength(1);
});
