import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { eventsOf, typesOf, until } from '../support/belay.ts';
import { agentWith, answersIn, createScripted, gate } from '../support/scripted.ts';
import { hang, text } from '../support/tool-server.ts';

let scripted, belay;

beforeAll(async () => {
  scripted = await createScripted(() => ({ 'agents/other.yaml': agentWith('other') }));
  belay = await scripted.project.serve();
});
afterAll(() => scripted?.close());

const conversationIn = ({ messages }) => messages.slice(1).map(({ content }) => content);

/** A run that holds its thread's turn until `finish` is called. */
async function occupy(thread) {
  const reply = gate();
  const script = scripted.script([() => reply.opened], { thread });
  const { runId } = await belay.submit(script.intent);
  await script.asked();
  return { runId, tag: script.tag, finish: () => reply.open({ text: 'First.' }) };
}

describe.concurrent('a thread', () => {
  test('takes its messages in the order sent, and each run sees those before', async () => {
    const first = await occupy('ordered');
    const endpoint = scripted.endpoint(text('a result'));
    const second = scripted.script([{ calls: [endpoint.call('write')] }, { text: 'Second.' }], {
      thread: 'ordered',
    });
    const third = scripted.script([], { thread: 'ordered' });
    await belay.submit(second.intent);
    const { runId } = await belay.submit(third.intent);

    first.finish();

    await belay.ended(runId);
    expect(conversationIn(third.requests[0])).toEqual(
      [[first.tag, 'First.'], [second.tag, null, 'a result', 'Second.'], third.tag].flat(),
    );
  });

  test('runs twenty messages sent at once one at a time, and loses none', async () => {
    const scripts = Array.from({ length: 20 }, () => scripted.script([], { thread: 'crowded' }));

    await Promise.all(scripts.map(({ intent }) => belay.run(intent)));

    const seen = scripts
      .flatMap(({ requests }) => requests.map(conversationIn))
      .toSorted((a, b) => a.length - b.length);
    expect(seen).toEqual(scripts.map((_, turn) => seen.at(-1).slice(0, 2 * turn + 1)));
    expect(seen.at(-1)).toEqual(expect.arrayContaining(scripts.map(({ tag }) => tag)));
  });

  test("holds up no other thread, nor another definition's of the same name", async () => {
    const first = await occupy('busy');

    for (const fields of [{ thread: 'free' }, { thread: 'busy', definition: 'other' }, {}]) {
      const { intent, requests, tag } = scripted.script([], fields);
      expect((await belay.run(intent)).status).toBe('completed');
      expect(conversationIn(requests[0])).toEqual([tag]);
    }
    first.finish();
  });

  test('goes on without a run that was cancelled while it queued', async () => {
    const first = await occupy('gapped');
    const [second, third] = [1, 2].map(() => scripted.script([], { thread: 'gapped' }));
    const cancelled = await belay.submit(second.intent);
    const { runId } = await belay.submit(third.intent);

    expect((await belay.post(`/api/agent-runs/${cancelled.runId}/cancel`)).status).toBe('cancelled');
    expect(typesOf(await belay.trajectory(runId))).not.toContain('turn_started');
    first.finish();

    await belay.ended(runId);
    expect(second.requests).toEqual([]);
    expect(conversationIn(third.requests[0])).toEqual([first.tag, 'First.', third.tag]);
  });

  test('after a cancel during long calls, tells the tools, and has an answer for every call', async () => {
    const [quick, write, read] = [text('done'), hang(), hang()].map((reply) => scripted.endpoint(reply));
    const calls = [quick.call('write'), write.call('write'), read.call('read')];
    const { runId } = await belay.submit(scripted.script([{ calls }], { thread: 'cut' }).intent);
    const running = await Promise.all([write.asked(), read.asked()]);
    await belay.reaching(runId, (run) => eventsOf(run, 'tool_result').length > 0);

    await belay.post(`/api/agent-runs/${runId}/cancel`);
    const next = scripted.script([], { thread: 'cut' });

    expect((await belay.run(next.intent)).status).toBe('completed');
    await until(() => running.every(({ signal }) => signal.aborted));
    expect(answersIn(next.requests[0])).toEqual([
      'done',
      expect.stringContaining('unknown whether it took effect'),
      expect.stringContaining('before this call was answered'),
    ]);
    expect(eventsOf(await belay.trajectory(runId), 'run_ended')).toMatchObject([
      { status: 'cancelled', unknown: [{ tool: 'write' }] },
    ]);
    expect([write.requests.length, read.requests.length]).toEqual([1, 1]);
  });
});

describe.concurrent('an intent id', () => {
  test('sent twenty times at once gives one run and one effect', async () => {
    const endpoint = scripted.endpoint();
    const { intent, requests } = scripted.script([{ calls: [endpoint.call('write')] }], {
      id: 'once',
      thread: 'ids',
    });

    const runs = await Promise.all(Array.from({ length: 20 }, () => belay.run(intent)));

    expect(runs).toEqual(runs.map(() => runs[0]));
    expect([runs[0].status, requests.length, endpoint.requests.length]).toEqual(['completed', 2, 1]);
  });

  test('belongs to its definition, and to its body whatever the order of the keys', async () => {
    const { intent } = scripted.script([], { id: 'mine', input: { a: 1, b: 2 } });
    const { runId } = await belay.run(intent);

    expect((await belay.submit({ ...intent, input: { b: 2, a: 1 } })).runId).toBe(runId);
    expect((await belay.submit({ ...intent, definition: 'other' })).runId).not.toBe(runId);
    expect((await belay.request('POST', '/api/agent-runs', { ...intent, input: { a: 1 } })).status).toBe(409);
  });
});
