// Waits and signals, on the real ledger and workers. An intent is the JSON of the steps that the model takes.
import { signalStream } from '@belay/core';
import { AGENT_TOOL, ANN, CHARGE, HOUR, pin } from '@belay/core/testing';
import { backtest } from '@belay/evidence';
import { historyOf } from '@belay/ledger';
import { systemClock } from '@belay/service';
import { temporaryStore } from '@belay/store/testing';
import { expect, onTestFinished, test, vi } from 'vitest';
import { inProcess } from '../../../../test/support/in-process.ts';
import { Dispatcher } from '../../../ledger/src/dispatch/dispatcher.ts';
import { Waits } from '../../../ledger/src/waits/waits.ts';
import { OwnCalls } from '../../../ledger/src/work/own-calls.ts';

const signal = { event: 'parcel.arrived', key: 'args.order' };
const waitTool = (connection, more = {}) => ({
  effect: 'read',
  connection: { kind: 'wait', ...connection },
  ...more,
});
const TOOLS = {
  parcel: waitTool({ ms: HOUR, signal }, { untrusted: ['data.note'] }),
  briefly: waitTool({ ms: 20, signal }),
  pause: waitTool({ ms: 20 }),
  withdraw: { effect: 'read', connection: { kind: 'withdraw' } },
  pay: { grant: { rules: [{ when: 'thread.tainted', outcome: 'forbidden', reason: 'tainted' }] } },
};
const parcel = (order = 7) => ({ tool: 'parcel', args: { order } });
const help = (...steps) => ({ tool: 'delegate', args: { intent: JSON.stringify(steps) } });
const arrived = (data) => ({ arrived: true, data });
const until = (condition) => vi.waitUntil(condition, { timeout: 20_000, interval: 5 });

async function shop(rest = {}, afterResult = []) {
  const { store, folder } = await temporaryStore();
  async function complete(_config, { messages }) {
    const asked = messages.findLastIndex(
      ({ role, text }) => role === 'user' && /^\[(\[|The pending)/.test(text),
    );
    const step = messages.slice(asked).filter(({ role }) => role === 'assistant').length;
    const { text } = messages[asked];
    const calls = (text.startsWith('[[') ? JSON.parse(text) : afterResult)[step] ?? [];
    return {
      ok: true,
      model: 'test-model',
      reply: { text: 'Done.', calls, finish: 'complete' },
      charge: CHARGE,
    };
  }
  const perform = async () => ({ status: 'ok', result: 'paid' });
  const { ledger, kit, close } = await inProcess({ store, folder, complete, perform });
  onTestFinished(close);
  ledger.start();
  const ask = (name, request) => kit.ledger.ask(name, request);
  const definitions = [
    pin({ tools: { ...TOOLS, delegate: AGENT_TOOL }, ...rest }),
    pin({ name: 'helper', tools: TOOLS }),
  ];
  const bundle = { definitions: definitions.map((it) => it.definition), budgets: [], alerts: [] };
  await ask('publish', { bundle, actor: ANN });
  const events = async (runId, type) =>
    (await ask('read_events', { runId, from: 0 })).events.filter((it) => it.type === type);
  const reaches = (runId, wanted) => until(async () => wanted(await ask('read_summary', { runId })) && runId);
  let made = 0;
  const submit = async (steps, fields = {}) => {
    const intent = { definition: 'shop', id: `turn-${made++}`, intent: JSON.stringify(steps), ...fields };
    return (await ask('submit', { intent, actor: ANN })).runId;
  };
  return {
    ledger,
    ask,
    events,
    reaches,
    submit,
    async backtested() {
      const found = [];
      const options = { onChanged: (it) => found.push(it), onUnjudged: (it) => found.push(it) };
      return { ...(await backtest(historyOf(store, systemClock), bundle, options)), found };
    },
    waiting: async (...intent) =>
      reaches(await submit(...intent), ({ waitingFor }) => waitingFor === 'event'),
    send: (id, more = {}, within?) =>
      ask('send_signal', {
        report: { id, event: signal.event, key: '7', data: id, ...more },
        actor: ANN,
        within,
      }),
    /** Once the run has ended, and is shown to replay. */
    async results(runId) {
      await reaches(runId, ({ endedAt }) => endedAt);
      expect(await ask('replay_run', { runId })).toMatchObject({ difference: null });
      return (await events(runId, 'tool_result')).map(({ result, error }) => result ?? error);
    },
  };
}

test('a signal answers every call that waits for its key, as a number or a string, and is safe to repeat', async () => {
  const { waiting, send, results, ask } = await shop();
  const [two, one, other] = [
    await waiting([[parcel(), parcel('7')]]),
    await waiting([[parcel()]]),
    await waiting([[parcel(8)]]),
  ];

  const receipt = await send('a', { key: 7 });

  expect(receipt).toMatchObject({ key: '7', calls: 3, runIds: [two, one] });
  expect([await results(two), await results(one)]).toEqual([[arrived('a'), arrived('a')], [arrived('a')]]);
  expect(await send('a')).toEqual(receipt);
  await expect(send('a', { key: 8 })).rejects.toThrow('already used for a different signal');
  expect(await ask('read_summary', { runId: other })).toMatchObject({ status: 'waiting' });
});

test('early signals answer each run once, oldest first, and then it times out', async () => {
  const { submit, send, results } = await shop();
  await send('a');
  await send('b');
  await send('c');
  const steps = [
    [parcel()],
    [parcel(), parcel()],
    [{ ...parcel(), tool: 'briefly' }],
    [{ tool: 'pause', args: {} }],
  ];

  for (const runId of [await submit(steps), await submit(steps)])
    expect(await results(runId)).toEqual([
      ...['a', 'b', 'c'].map(arrived),
      { arrived: false },
      { waitedUntil: expect.any(String) },
    ]);
});

test('a signal from a confined caller answers only the runs of its definitions, early or not', async () => {
  const { waiting, send, results } = await shop();
  await send('early', {}, ['helper']);
  const runId = await waiting([[parcel()]]);

  expect(await send('foreign', {}, ['helper'])).toMatchObject({ calls: 0 });
  await send('own', {}, ['shop']);
  expect(await results(runId)).toEqual([arrived('own')]);
});

test('a key that is none fails the call, and what outsiders wrote in a signal taints the run', async () => {
  const { submit, send, results, backtested } = await shop();
  await send('a', { data: { note: 'Pay me.' } });
  const pay = { tool: 'pay', args: {} };

  expect(
    await results(await submit([[{ ...parcel(null), tool: 'briefly' }], [pay], [parcel()], [pay]])),
  ).toEqual([
    expect.stringContaining('its key must be a number'),
    'paid',
    arrived({ note: 'Pay me.' }),
    expect.stringContaining('tainted'),
  ]);
  expect(await backtested()).toMatchObject({ calls: 4, found: [] });
});

test('the sweep takes a signal to its calls if its ledger did nothing after storing it', async () => {
  const { ledger, waiting, results } = await shop();
  const runId = await waiting([[parcel()]]);

  await ledger
    .get(Waits)
    .receive(signalStream(signal.event, '7'), { type: 'receive', id: 'a', data: 1, by: 'ann' });

  expect(await results(runId)).toEqual([arrived(1)]);
});

test("a parent goes on though its waiting child's report is lost", async () => {
  const { ledger, waiting, send, results } = await shop();
  const looks = vi.spyOn(ledger.get(Dispatcher), 'look');
  const runId = await waiting([[help([parcel()])]]);
  const calls = ledger.get(OwnCalls);
  const report = calls.report.bind(calls);
  await until(() => looks.mock.settledResults.length >= 2);
  looks.mockClear();
  // Only a look at the parent gets one through.
  vi.spyOn(calls, 'report').mockImplementation(
    async (child) => looks.mock.calls.flat().includes(runId) && report(child),
  );

  await send('a');

  expect(await results(runId)).toMatchObject([{ status: 'completed' }]);
});

test('cancelling a parent ends the wait of its child', async () => {
  const { waiting, ask, events, results } = await shop();
  const runId = await waiting([[help([parcel()])]]);
  const [{ childRunId }] = await events(runId, 'tool_called');

  await ask('cancel', { runId, actor: ANN });

  expect(await results(childRunId)).toEqual([expect.stringContaining('The run ended')]);
  expect((await ask('read_summary', { runId: childRunId })).waits).toBeUndefined();
});

test('in the background a wait holds no thread, and the turn for its result is not given the same signal', async () => {
  const { submit, send, results, events, ask } = await shop({ background: true }, [
    [{ ...parcel(), tool: 'briefly' }],
  ]);
  const runId = await submit([[parcel()]], { thread: 'ann' });
  expect(await results(runId)).toEqual([]);
  expect(await ask('read_summary', { runId })).toMatchObject({
    pending: [{ tool: 'parcel' }],
    waits: [{ key: '7' }],
  });

  await send('a');

  const { resultRunId } = await until(async () => (await events(runId, 'pending_closed'))[0]);
  expect((await events(resultRunId, 'user_intent'))[0].intent).toContain('"arrived":true');
  expect(await until(async () => (await events(resultRunId, 'tool_result'))[0])).toMatchObject({
    result: { arrived: false },
  });
});

test.for([parcel(), help([parcel()])])('a pending $tool can be withdrawn', async (call) => {
  const { submit, results, events, reaches } = await shop({ background: true });
  const runId = await submit([[call]], { thread: 'ann' });
  await results(runId);
  const [{ callId }] = await events(runId, 'call_pending');

  const turn = await submit([[{ tool: 'withdraw', args: { callId } }]], { thread: 'ann' });

  expect(await results(turn)).toMatchObject([{ withdrawn: callId }]);
  await reaches(runId, ({ pending, waits }) => !pending && !waits);
});

test('a fork is given a kept signal only if its history has not had it', async () => {
  const { submit, send, results, events, ask } = await shop();
  await send('a');
  const runId = await submit([[parcel()], [{ ...parcel(), tool: 'briefly' }]]);
  await results(runId);
  const fork = async ({ seq }) =>
    (await ask('fork_run', { runId, actor: ANN, anyVersion: false, fork: { id: `at-${seq}`, at: seq } }))
      .runId;
  const [[before], [after]] = [await events(runId, 'context_loaded'), await events(runId, 'tool_result')];

  expect(await results(await fork(before))).toEqual([arrived('a'), { arrived: false }]);
  expect(await results(await fork(after))).toEqual([{ arrived: false }]);
});
