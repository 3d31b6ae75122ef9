// Retries on the real ledger and workers. An intent is the JSON of the steps that the model takes.
import { AGENT_TOOL, ANN, BOB, CHARGE, check, pin } from '@belay/core/testing';
import { backtest } from '@belay/evidence';
import { historyOf } from '@belay/ledger';
import { systemClock } from '@belay/service';
import { temporaryStore } from '@belay/store/testing';
import { expect, onTestFinished, test, vi } from 'vitest';
import { inProcess } from '../../../../test/support/in-process.ts';

const pay = (order) => ({ tool: 'pay', args: { order } });
const look = { tool: 'look', args: {} };
const help = (...steps) => ({ tool: 'delegate', args: { intent: JSON.stringify(steps) } });
/** A step at which the model fails for as long as it is down. */
const DOWN = 'down';
const until = (condition) => vi.waitUntil(condition, { timeout: 20_000, interval: 5 });
const isPlan = ({ role, text }) => role === 'user' && /^\[["[\]]/.test(text);
const denying = (when) => ({ rules: [{ when, outcome: 'forbidden', reason: 'no' }] });

function bundleOf({ tools, ...rest }) {
  const parent = pin({ tools: { delegate: AGENT_TOOL, ...tools }, ...rest }).definition;
  return { definitions: [parent, pin({ name: 'helper' }).definition], budgets: [], alerts: [] };
}

async function shop(sketch = {}) {
  const { store, folder } = await temporaryStore();
  const model = { isDown: true, prompts: [], next: [] };
  async function complete(_config, { messages }) {
    model.prompts.push(messages);
    const asked = messages.findLastIndex(isPlan);
    const step = messages.slice(asked).filter(({ role }) => role === 'assistant').length;
    const planned = model.next.shift() ?? JSON.parse(messages[asked].text)[step] ?? [];
    if (planned === DOWN && model.isDown)
      return { ok: false, model: 'test-model', failure: { kind: 'permanent', message: 'Down.' } };
    const reply = { text: 'Done.', calls: planned === DOWN ? [] : planned, finish: 'complete' };
    return { ok: true, model: 'test-model', reply, charge: CHARGE };
  }
  const perform = vi.fn(async () => ({ status: 'ok', result: 'paid' }));
  const { kit, close } = await inProcess({ store, folder, complete, perform });
  onTestFinished(close);
  const ask = (name, request) => kit.ledger.ask(name, request);
  const publish = (given) => ask('publish', { bundle: bundleOf(given), actor: ANN });
  await publish(sketch);
  const events = async ({ runId }, type) =>
    (await ask('read_events', { runId, from: 0 })).events.filter((it) => it.type === type);
  const ends = ({ runId }) =>
    until(async () => {
      const summary = await ask('read_summary', { runId });
      return summary.endedAt && summary;
    });
  let made = 0;
  const submit = (steps, fields = { thread: 'ann' }) => {
    const intent = { definition: 'shop', id: `turn-${made++}`, intent: JSON.stringify(steps), ...fields };
    return ask('submit', { intent, actor: ANN });
  };
  const askRetry = ({ runId }, actor = ANN) => ask('retry_run', { runId, actor });
  return {
    store,
    model,
    perform,
    ask,
    publish,
    events,
    submit,
    ends,
    askRetry,
    run: async (...given) => ends(await submit(...given)),
    /** `next` are the model's next steps, whatever its plan says. */
    async retry(run, ...next) {
      Object.assign(model, { isDown: next.includes(DOWN), next });
      return ends(await askRetry(run));
    },
    asks: (run) => until(async () => (await events(run, 'approval_requested')).at(-1)),
    reasons: async (run) => (await events(run, 'permission_check')).map(({ reason }) => reason),
    paid: () => perform.mock.calls.filter(([{ name }]) => name === 'pay').map(([, { args }]) => args.order),
    async replays() {
      const { runs } = await ask('list_runs', { limit: 100 });
      for (const { runId } of runs) expect((await ask('replay_run', { runId })).difference).toBeNull();
    },
  };
}

const PLACES = [{ thread: 'ann' }, {}];

test.each(PLACES)(
  'a retry asks the model what its origin last asked, and keeps its terms: %o',
  async (place) => {
    const { run, retry, ask, events, model, paid, replays } = await shop();
    await run([[look]], place);
    const terms = { ...place, onBehalfOf: 'cy', metadata: { ticket: 7 } };
    const failed = await run([[pay('a')], DOWN], terms);
    const lastAsked = model.prompts.at(-1);

    const retried = await retry(failed);

    expect(model.prompts.at(-1)).toEqual(lastAsked);
    const { runId, intentId, requester, thread, metadata } = failed;
    expect(retried).toMatchObject({ status: 'completed', retryOf: runId, forkedFrom: null });
    expect(retried).toMatchObject({ intentId, requester, thread, metadata });
    expect(await events(retried, 'run_started')).toMatchObject([{ onBehalfOf: 'cy', keyId: ANN.keyId }]);
    expect(await ask('read_summary', { runId })).toMatchObject({
      status: 'failed',
      retriedBy: retried.runId,
    });
    expect(paid()).toEqual(['a']);
    await replays();
  },
);

test('later turns, rules, forks and the customer see a retried turn once', async () => {
  const reason = '{{ thread.calls.map(c, c.args.order) }} {{ thread.messages.size() }}';
  const grant = { rules: [{ when: "args.order == 'z'", outcome: 'forbidden', reason }] };
  const { run, retry, ask, ends, model, reasons, replays } = await shop({ tools: { pay: { grant } } });
  const steps = [[pay('a')], DOWN];
  const second = await retry(await run(steps), [pay('b')], DOWN);
  const third = await retry(second, [pay('c')]);

  expect(await reasons(await run([[pay('z')]]))).toEqual(['["a","b","c"] 2']);
  expect(model.prompts.at(-1).filter(isPlan)).toHaveLength(2);
  expect(model.prompts.at(-1).filter(({ role }) => role === 'tool')).toHaveLength(4);
  const { turns } = await ask('read_thread', {
    definition: 'shop',
    thread: 'ann',
    limit: 9,
    order: 'oldest',
  });
  expect(turns.map(({ message }) => message !== null)).toEqual([true, false, false, true]);

  model.next = [[pay('z')]];
  const fork = { at: 0, id: 'fork', live: true };
  const forked = await ends(
    await ask('fork_run', { runId: third.runId, actor: ANN, anyVersion: true, fork }),
  );
  expect(await reasons(forked)).toEqual(['["a","b"] 1']);
  expect(model.prompts.at(-1).filter(isPlan)).toHaveLength(1);
  await replays();
});

test('after later turns, the request stays in its place, and their writes are not repeated either', async () => {
  const { run, retry, model, paid, replays } = await shop();
  await run([[pay('old')]]);
  const failed = await run([[pay('a')], DOWN]);
  await run([[pay('b')]]);
  const before = model.prompts.at(-1);

  const second = await retry(failed, DOWN);
  const asked = model.prompts.at(-1);
  expect(asked.slice(0, -2)).toEqual(before);
  expect(asked.at(-1).text).toMatch(/^\[An earlier turn .* was cut off/);

  await retry(second, [pay('a'), pay('b'), pay('old')], []);
  expect(model.prompts.at(-2)).toEqual(asked);
  expect(paid()).toEqual(['old', 'a', 'b', 'old']);
  await replays();
});

test.each(PLACES)('no write of the family is made again, by the retry or its child: %o', async (place) => {
  const grant = { bind: { reference: 'run.id' } };
  const { run, retry, paid, replays, store } = await shop({ tools: { pay: { grant } } });
  const failed = await run([[pay('a')], [help([pay('b')], DOWN)], DOWN], place);
  const second = await retry(failed, [pay('a')], [pay('c')], DOWN);
  await retry(second, [pay('a'), pay('c')], [help([pay('b')], [pay('d')])], [pay('b')], [pay('d')], [], []);

  expect(paid()).toEqual(['a', 'b', 'c', 'd']);
  await replays();
  const changed = [];
  const options = { onChanged: (it) => changed.push(it), onUnjudged: (it) => changed.push(it) };
  await backtest(historyOf(store, systemClock), bundleOf({ tools: { pay: { grant } } }), options);
  expect(changed).toEqual([]);
});

test.each(PLACES)('a write that its fallback made is not made again: %o', async (place) => {
  const { run, retry, perform } = await shop({ tools: { pay: { fallback: 'wire' }, wire: {} } });
  perform.mockResolvedValueOnce({ status: 'failed', error: 'No.', transient: false });
  await retry(await run([[pay('a')], DOWN], place), [pay('a')]);

  expect(perform.mock.calls.map(([{ name }]) => name)).toEqual(['pay', 'wire']);
});

test("a later turn's write that has been undone may be made", async () => {
  const tools = { pay: { undo: { tool: 'repay', args: {} } }, repay: {} };
  const { run, retry, ends, ask, paid } = await shop({ tools });
  const failed = await run([DOWN]);
  const { runId } = await run([[pay('a')]]);
  expect((await ends(await ask('undo_run', { runId, actor: ANN }))).status).toBe('completed');

  await retry(failed, [pay('a')]);
  expect(paid()).toEqual(['a', 'a']);
});

test('a read, and a write that failed, may be made again, and under a key of its own', async () => {
  const { run, retry, perform, paid } = await shop();
  perform.mockResolvedValueOnce({ status: 'failed', error: 'No.', transient: false });
  await retry(await run([[pay('a')], [look], DOWN]), [pay('a')], [look]);

  expect(paid()).toEqual(['a', 'a']);
  expect(perform).toHaveBeenCalledTimes(4);
  expect(perform.mock.calls[2][1].idempotencyKey).not.toBe(perform.mock.calls[0][1].idempotencyKey);
});

test.each([
  ['happened', ['a', 'b'], 'The reply was lost, but a person confirmed that the call took effect.'],
  ['retry', ['a', 'b', 'b'], 'Error: This call had no effect.'],
])('a half step is kept, and a write in doubt must first be answered: %s', async (decision, orders, told) => {
  const tools = { pay: { settlesWithinMs: 0 } };
  const { submit, ends, retry, askRetry, asks, ask, events, perform, model, paid } = await shop({ tools });
  perform.mockImplementation((_tool, { args }) =>
    args.order === 'b' ? new Promise(() => {}) : { status: 'ok', result: 'paid' },
  );
  const started = await submit([[pay('a'), pay('b')]], {});
  const { runId } = started;
  await until(async () => paid().length === 2 && (await events(started, 'tool_result')).length === 1);
  const { callId, claimant } = (await events(started, 'tool_called')).find(({ args }) => args.order === 'b');
  const performed = { callId, claimant, attempt: 1, succeeded: false };
  await ask('give_up', { runId, taskId: 'any', reason: 'Its outcome cannot be stored.', performed });
  const failed = await ends(started);
  const { approvalId } = await asks(failed);
  await expect(askRetry(failed)).rejects.toThrow(`is unknown; answer the approval ${approvalId} first.`);

  await ask('decide_approval', {
    approvalId,
    actor: BOB,
    decision: { decision, force: decision === 'retry' },
  });
  perform.mockResolvedValue({ status: 'ok', result: 'paid' });
  await retry(failed, [pay('a'), pay('b')]);

  expect(model.prompts[1].slice(2).map(({ text }) => text)).toEqual(['paid', told]);
  expect(paid().toSorted((a, b) => a.localeCompare(b))).toEqual(orders);
});

test("a child's write in doubt refuses its parent's retry", async () => {
  const { run, askRetry, perform, events } = await shop();
  perform.mockResolvedValueOnce({ status: 'unknown', error: 'It broke halfway.', result: null });
  const failed = await run([[help([pay('a')])], DOWN]);

  await expect(askRetry(failed)).rejects.toThrow(/the effect of pay \(call_\w+\) is unknown\.$/);
  const [{ childRunId }] = await events(failed, 'tool_called');
  await expect(askRetry({ runId: childRunId })).rejects.toThrow(`retry its parent, ${failed.runId}`);
});

test('asking many times at once retries once, and a resend of the intent gets the latest retry', async () => {
  const { run, submit, ends, retry, askRetry, ask } = await shop();
  const fields = { id: 'once', thread: 'ann' };
  const failed = await run([DOWN], fields);
  const answers = await Promise.all([1, 2, 3].map(() => askRetry(failed)));
  const third = await retry(await ends(answers[0]));

  expect(new Set(answers.map(({ runId }) => runId)).size).toBe(1);
  expect((await askRetry(failed)).runId).toBe(answers[0].runId);
  expect(await submit([DOWN], fields)).toMatchObject({ runId: third.runId, status: 'completed' });
  expect((await ask('list_runs', { intentId: 'once', limit: 9 })).runs).toHaveLength(3);
  expect((await ask('list_runs', { fault: 'model', limit: 9 })).runs).toHaveLength(2);
  await expect(askRetry(third)).rejects.toThrow('it ended as completed');
});

test('a stopped run gets new limits and the latest version, and gives its answer anew', async () => {
  const verify = [check('fine', { onFail: 'stop', expect: 'false' })];
  const { run, retry, publish, model } = await shop({ loop: { maxSteps: 2 }, verify });
  const first = await run([[pay('a')], [pay('b')], [pay('c')]]);
  const second = await retry(first);
  expect([first.unmet[0], second.unmet]).toEqual(['finish within loop.maxSteps', ['fine']]);
  const lastAsked = model.prompts.at(-1);

  await publish({});
  expect(await retry(second)).toMatchObject({ status: 'completed', definitionVersion: 2 });
  expect(model.prompts.at(-1)).toEqual(lastAsked);
});

test('a retry that the latest version cannot take is refused, and may be asked for again', async () => {
  const { run, retry, askRetry, publish } = await shop();
  const failed = await run([DOWN]);
  await publish({ input: { type: 'object', required: ['customer'] } });
  await expect(askRetry(failed)).rejects.toThrow('The input does not fit');

  await publish({});
  expect((await retry(failed)).status).toBe('completed');
});

test.each(PLACES)('taint, grounds and a rejection carry over: %o', async (place) => {
  const tools = {
    look: { effect: 'read', untrusted: true },
    fetch: { effect: 'read' },
    pay: {
      grant: {
        grounded: [{ arg: 'order', from: [{ kind: 'tool', name: 'fetch' }], otherwise: 'forbidden' }],
      },
    },
    upsert: { grant: denying('thread.tainted') },
    ship: { grant: { authority: 'review' } },
  };
  const { submit, ends, asks, ask, retry, reasons, perform, paid, replays } = await shop({ tools });
  perform.mockResolvedValueOnce({ status: 'ok', result: { order: 'o-17' } });
  const [fetch, ship, upsert] = ['fetch', 'ship', 'upsert'].map((tool) => ({ tool, args: {} }));
  const started = await submit([[fetch], [look], [ship], DOWN], place);
  const { approvalId } = await asks(started);
  await ask('decide_approval', { approvalId, actor: BOB, decision: { decision: 'reject' } });

  const retried = await retry(await ends(started), [upsert, ship, pay('o-17'), pay('o-18')]);

  expect((await reasons(retried)).slice(0, 2)).toEqual([
    'no',
    'a person has already rejected the same call.',
  ]);
  expect(paid()).toEqual(['o-17']);
  await replays();
});

test('a reviewer of a retry is shown what the customer wrote after its origin, and no retry', async () => {
  const tools = { pay: { grant: { authority: 'review' } } };
  const { run, askRetry, asks, ask, model } = await shop({ tools });
  const failed = await run([DOWN]);
  const later = await run([[], DOWN]);
  model.next = [[pay('a')]];
  const { approvalId } = await asks(await askRetry(failed));

  const { laterMessages } = await ask('read_approval', { approvalId });
  expect(laterMessages.map(({ id }) => id)).toEqual([later.runId]);
  const { leadUp } = await ask('read_approval_details', { approvalId, withLeadUp: true });
  expect(leadUp.conversation.filter(({ role }) => role === 'user')).toHaveLength(2);
});

test('the retry of a fork stays outside the thread, and its writes are still reviewed', async () => {
  const { run, ends, asks, askRetry, ask, events, model, paid } = await shop();
  const { runId } = await run([[pay('a')], DOWN]);
  const [{ seq }] = await events({ runId }, 'run_ended');
  const fork = { at: seq, id: 'fork' };
  const failed = await ends(await ask('fork_run', { runId, actor: ANN, anyVersion: false, fork }));
  model.next = [[pay('a')], [pay('b')]];

  const retried = await askRetry(failed);

  expect(await asks(retried)).toMatchObject({ args: { order: 'b' } });
  expect([retried.thread, paid()]).toEqual([null, ['a']]);
});

test.each(PLACES)('a retry is shown the attachments of its origin, once: %o', async (place) => {
  const { run, retry, model, replays } = await shop();
  const attachments = [{ mediaType: 'text/plain', data: btoa('A receipt.') }];
  const failed = await run([[look], DOWN], { ...place, attachments });
  const lastAsked = model.prompts.at(-1);
  expect(JSON.stringify(lastAsked)).toContain('A receipt.');

  await retry(await retry(failed, DOWN));

  expect(model.prompts.at(-1)).toEqual(lastAsked);
  await replays();
});

test("a retry is told that its origin's pending call was dropped, and the result's turn can be retried", async () => {
  const tools = { pay: { grant: { authority: 'review' } } };
  const { run, retry, ends, asks, ask, events, model, paid, replays } = await shop({
    background: true,
    tools,
  });
  const failed = await run([[pay('a')], DOWN]);

  const retried = await retry(failed, [pay('a')], []);

  expect(model.prompts.at(-2).at(-1).text).toContain('is no longer pending: it has ended without success');
  Object.assign(model, { isDown: true, next: [DOWN] });
  const { approvalId } = await asks(retried);
  await ask('decide_approval', { approvalId, actor: BOB, decision: { decision: 'approve' } });
  const { resultRunId } = await until(async () => (await events(retried, 'pending_closed'))[0]);
  const result = await ends({ runId: resultRunId });
  const lastAsked = model.prompts.at(-1);
  expect(await retry(result, [])).toMatchObject({ status: 'completed', resultOf: result.resultOf });
  expect([model.prompts.at(-1), paid()]).toEqual([lastAsked, ['a']]);
  await replays();
});
