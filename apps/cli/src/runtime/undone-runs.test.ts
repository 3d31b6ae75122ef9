// Undo on the real ledger and workers. An intent is the JSON of the steps that the model takes.
import { AGENT_TOOL, ANN, BOB, CHARGE, HOUR, pin, stage } from '@belay/core/testing';
import { backtest } from '@belay/evidence';
import { historyOf } from '@belay/ledger';
import { systemClock } from '@belay/service';
import { temporaryStore } from '@belay/store/testing';
import { join } from 'node:path';
import { expect, onTestFinished, test, vi } from 'vitest';
import { walkRun } from '../../../../libs/evidence/src/history.ts';
import { checkUndoCall } from '../../../../libs/evidence/src/replay/undo-calls.ts';
import { inProcess } from '../../../../test/support/in-process.ts';

const pay = (order) => ({ tool: 'pay', args: { order } });
const look = { tool: 'look', args: {} };
const mail = { tool: 'mail', args: {} };
const help = (...steps) => ({ tool: 'delegate', args: { intent: JSON.stringify(steps) } });
/** A step at which the model fails. */
const DOWN = 'down';
const until = (condition) => vi.waitUntil(condition, { timeout: 20_000, interval: 5 });
const isPlan = ({ role, text }) => role === 'user' && /^\[["[\]]/.test(text);
const budget = { name: 'money', limit: '100', per: 'total', timezone: 'UTC' };
const spend = [{ budget: 'money', amount: '10' }];
const undo = { tool: 'repay', args: { order: '{{ result.order }}' } };
const TOOLS = { pay: { undo, grant: { spend } }, repay: {}, mail: {}, delegate: AGENT_TOOL };
/** Its denial tells what `thread.calls` holds. */
const spy = {
  grant: {
    rules: [
      { when: 'true', outcome: 'forbidden', reason: "{{ thread.calls.map(c, c.tool + ' ' + c.status) }}" },
    ],
  },
};
const REFUSED = { status: 'failed', error: 'It refused.', transient: false };
const LOST = { status: 'unknown', error: 'The reply was lost.' };

function bundleOf({ helper = {}, ...own }) {
  const define = (name, { tools, ...rest }) =>
    pin({ name, budgets: [budget], tools: { ...TOOLS, spy, ...tools }, ...rest }).definition;
  return { definitions: [define('shop', own), define('helper', helper)], budgets: [budget], alerts: [] };
}

async function shop({ sweeps, ...sketch } = {}) {
  const { store, folder } = await temporaryStore();
  const prompts = [];
  const model = { isDown: true };
  async function complete(_config, { messages }) {
    prompts.push(messages);
    const asked = messages.findLastIndex(isPlan);
    const step = messages.slice(asked).filter(({ role }) => role === 'assistant').length;
    const planned = JSON.parse(messages[asked].text)[step] ?? [];
    if (planned === DOWN && model.isDown)
      return { ok: false, model: 'test-model', failure: { kind: 'permanent', message: 'Down.' } };
    const reply = { text: 'Done.', calls: planned === DOWN ? [] : planned, finish: 'complete' };
    return { ok: true, model: 'test-model', reply, charge: CHARGE };
  }
  /** By `tool order`: how its next attempt ends. */
  const next = new Map();
  const made = [];
  async function perform({ name }, { args }) {
    const key = `${name} ${args.order}`;
    const outcome = next.get(key) ?? { status: 'ok', result: args };
    next.delete(key);
    made.push(key);
    return outcome;
  }
  async function ledger(files, starts = sweeps) {
    const { ledger: opened, kit, close } = await inProcess({ store, folder, complete, perform, files });
    if (starts) opened.start();
    onTestFinished(close);
    return (name, request) => kit.ledger.ask(name, request);
  }
  const ask = await ledger();
  const publish = (given) => ask('publish', { bundle: bundleOf(given), actor: ANN });
  await publish(sketch);
  const events = async ({ runId }, type) =>
    (await ask('read_events', { runId, from: 0 })).events.filter((it) => it.type === type);
  const reaches = ({ runId }, field) =>
    until(async () => {
      const summary = await ask('read_summary', { runId });
      return summary[field] && summary;
    });
  const ends = (run) => reaches(run, 'endedAt');
  let count = 0;
  const submit = (steps, fields = { thread: 'ann' }) => {
    const intent = { definition: 'shop', id: `turn-${count++}`, intent: JSON.stringify(steps), ...fields };
    return ask('submit', { intent, actor: ANN });
  };
  const run = async (...given) => ends(await submit(...given));
  const askUndo = ({ runId }, fields) => ask('undo_run', { runId, actor: ANN, ...fields });
  const asks = (it) => until(async () => (await events(it, 'approval_requested')).at(-1));
  return {
    ask,
    askUndo,
    asks,
    ends,
    events,
    made,
    model,
    next,
    prompts,
    publish,
    reaches,
    run,
    submit,
    store,
    secondLedger: (starts) =>
      ledger({ projectionsFile: join(folder, 'p2.db'), wakeupsFile: join(folder, 'w2.db') }, starts),
    undone: async (...given) => ends(await askUndo(...given)),
    repaid: () => made.filter((it) => it.startsWith('repay')).map((it) => it.slice('repay '.length)),
    childOf: async (it) => ({
      runId: (await events(it, 'tool_called')).find((e) => e.childRunId).childRunId,
    }),
    async decide(it, decision, fields) {
      const { approvalId } = await asks(it);
      await ask('decide_approval', { approvalId, actor: BOB, decision: { decision, ...fields } });
    },
    async threadCalls() {
      const [{ reason }] = await events(await run([[{ tool: 'spy', args: {} }]]), 'permission_check');
      return JSON.parse(reason).filter((it) => !it.startsWith('spy'));
    },
    uses: (amount) =>
      vi.waitFor(
        async () =>
          expect((await ask('list_budgets', { order: 'key', limit: 9 })).budgets[0].used).toBe(amount),
        20_000,
      ),
    async replays() {
      const { runs } = await ask('list_runs', { limit: 100 });
      for (const { runId } of runs) expect((await ask('replay_run', { runId })).difference).toBeNull();
    },
  };
}

test.each([{ thread: 'ann' }, {}])(
  'writes are undone newest first, once, with no model: %o',
  async (place) => {
    const it = await shop();
    await it.run([[pay('kept')]], place);
    const failed = await it.run([[pay('a'), look], [pay('b')], DOWN], { ...place, metadata: { ticket: 7 } });
    const asked = it.prompts.length;
    const other = await it.secondLedger();

    const both = await Promise.all([
      it.askUndo(failed),
      other('undo_run', { runId: failed.runId, actor: ANN }),
    ]);
    const undone = await it.ends(both[0]);

    expect([both[1].runId, (await it.askUndo(failed)).runId]).toEqual([undone.runId, undone.runId]);
    expect(undone).toMatchObject({ status: 'completed', undoOf: failed.runId, unmet: [], tokens: 0 });
    expect([undone.intentId === failed.intentId, undone.metadata]).toEqual([false, {}]);
    expect(await it.ends(failed)).toMatchObject({ status: 'failed', undoneBy: undone.runId });
    expect(it.repaid()).toEqual(['b', 'a']);
    expect(it.prompts).toHaveLength(asked);
    await it.uses(10);
    expect((await it.ask('read_usage', {}))[0].runs).toMatchObject({ completed: 1, failed: 1 });
    await expect(it.ask('retry_run', { runId: failed.runId, actor: ANN })).rejects.toThrow('was undone by');
    await it.replays();
  },
);

test('later turns and their rules know of an undo, and the customer is not shown it', async () => {
  const it = await shop();
  const first = await it.run([[pay('a')]]);
  await it.run([[pay('b')]]);
  expect(await it.threadCalls()).toEqual(['pay ok', 'pay ok']);
  expect(await it.threadCalls()).toEqual(['pay ok', 'pay ok']);

  const undone = await it.undone(first);

  expect(await it.threadCalls()).toEqual(['pay undone', 'pay ok', 'repay ok']);
  expect(await it.threadCalls()).toEqual(['pay undone', 'pay ok', 'repay ok']);
  expect(it.prompts.at(-1).filter(({ text }) => /undo/i.test(text) && !text.includes('denied'))).toEqual([
    {
      role: 'user',
      text: '[These earlier calls have been undone, and their effects no longer stand:\n- pay {"order":"a"}]',
    },
  ]);
  const { turns } = await it.ask('read_thread', {
    definition: 'shop',
    thread: 'ann',
    limit: 50,
    order: 'oldest',
  });
  expect([turns.length, turns.some(({ runId }) => runId === undone.runId)]).toEqual([6, false]);
  await it.replays();
});

test.each([
  ['is not listed', { tools: { repay: { grant: null } } }],
  ['is for the customer to confirm', { tools: { repay: { grant: { authority: 'confirm' } } } }],
  ['is in no stage', { tools: { repay: { grant: null } }, workflow: [stage('work', { tools: ['pay'] })] }],
])('staff review an undoing tool that %s', async (_case, sketch) => {
  const it = await shop(sketch);
  const done = await it.run([[pay('a')]]);

  const first = await it.askUndo(done);
  expect(await it.asks(first)).toMatchObject({ kind: 'review', tool: 'repay', args: { order: 'a' } });
  const { approvalId } = await it.asks(first);
  const { leadUp } = await it.ask('read_approval_details', { approvalId, withLeadUp: true });
  expect(leadUp.reasoning).toContain(`of run ${done.runId}: {"order":"a"}`);
  await it.decide(first, 'reject');
  expect(await it.ends(first)).toMatchObject({ status: 'stopped', fault: 'policy' });
  await it.uses(10);

  const second = await it.askUndo(done);
  await it.decide(second, 'approve');
  expect(await it.ends(second)).toMatchObject({ status: 'completed' });
  expect(it.repaid()).toEqual(['a']);
  await it.uses(0);
  await it.replays();
});

test('a halt holds an undo, and only the owner or an admin may ask, once the run has ended', async () => {
  const it = await shop({ sweeps: true, tools: { mail: { grant: { authority: 'review' } } } });
  const waiting = await it.submit([[pay('a')], [mail]]);
  await it.asks(waiting);
  await expect(it.askUndo(waiting)).rejects.toThrow('it has not ended');
  await it.ask('cancel', { runId: waiting.runId, actor: ANN });
  await expect(it.askUndo(waiting, { actor: BOB })).rejects.toThrow('There is no run');
  const { haltId } = await it.ask('place_halt', { halt: { tool: 'repay' }, actor: ANN });

  const undoing = await it.askUndo(waiting);

  expect(await it.reaches(undoing, 'waitingFor')).toMatchObject({ waitingFor: 'halt' });
  await expect(it.askUndo(undoing)).rejects.toThrow('it is itself an undo');
  expect(it.repaid()).toEqual([]);
  await it.ask('lift_halt', { haltId, actor: ANN });
  expect(await it.ends(undoing)).toMatchObject({ status: 'completed' });
});

test('a failure says what still stands, and asking again goes on from there', async () => {
  const it = await shop();
  const done = await it.run([[pay('a')], [pay('b')], [pay('c')]]);
  const [a, b] = await it.events(done, 'tool_called');
  it.next.set('repay b', REFUSED);

  const first = await it.undone(done);

  expect(first).toMatchObject({ status: 'failed', fault: 'tool', outcome: 'repay: It refused.' });
  expect(first.unmet).toEqual(
    [b, a].map(({ callId }) => `pay (${callId}) of run ${done.runId} still stands`),
  );
  await it.uses(20);
  expect(await it.undone(done)).toMatchObject({ status: 'completed', unmet: [] });
  expect(it.repaid()).toEqual(['c', 'b', 'b', 'a']);
  await it.uses(0);
});

test.each(['skip', 'publish'])(
  'a write with no undo stops it, until an operator goes on by %s',
  async (way) => {
    const it = await shop();
    const done = await it.run([[pay('a')], [mail]]);
    const { callId } = (await it.events(done, 'tool_called'))[1];

    const first = await it.undone(done);
    expect(first).toMatchObject({
      status: 'stopped',
      outcome: expect.stringContaining('its tool has no undo'),
    });
    expect([first.unmet.length, it.repaid(), (await it.askUndo(done)).runId]).toEqual([2, [], first.runId]);
    await expect(it.askUndo(done, { skip: ['call_1'] })).rejects.toThrow('made no write "call_1"');

    if (way === 'publish')
      await it.publish({ tools: { mail: { undo: { tool: 'repay', args: { order: 'm' } } } } });
    const second = await it.undone(done, way === 'skip' ? { skip: [callId] } : {});

    expect([second.status, second.unmet.length]).toEqual(['completed', way === 'skip' ? 1 : 0]);
    expect(it.repaid()).toEqual(way === 'skip' ? ['a'] : ['m', 'a']);
    await it.replays();
  },
);

const byArgs = { undo: { tool: 'repay', args: { order: '{{ args.order }}' } }, grant: { spend } };

test.each([
  ['happened', {}, ['b', 'a']],
  ['retry', { force: true }, ['a']],
])('it first waits for the open question about a write: %s', async (decision, fields, repaid) => {
  const it = await shop({ tools: { pay: byArgs } });
  it.next.set('pay b', LOST);
  const doubting = await it.submit([[pay('a')], [pay('b')]]);
  await it.asks(doubting);
  await it.ask('cancel', { runId: doubting.runId, actor: ANN });

  const undoing = await it.askUndo(doubting);
  expect(await it.reaches(undoing, 'waitingFor')).toMatchObject({ waitingFor: 'approval' });
  expect(it.repaid()).toEqual([]);
  await it.decide(doubting, decision, fields);

  expect(await it.ends(undoing)).toMatchObject({ status: 'completed', unmet: [] });
  expect(it.repaid()).toEqual(repaid);
  await it.uses(0);
});

test.each([
  ['happened', {}, 'completed', ['a']],
  ['retry', { force: true }, 'completed', []],
  ['abandon', {}, 'failed', []],
])(
  'it asks anew about an abandoned write, and never makes it: %s',
  async (decision, fields, status, repaid) => {
    const it = await shop({ tools: { pay: byArgs } });
    it.next.set('pay a', LOST);
    const doubting = await it.submit([[pay('a')]]);
    await it.decide(doubting, 'abandon');

    const undoing = await it.askUndo(await it.ends(doubting));
    expect(await it.asks(undoing)).toMatchObject({ kind: 'uncertain', tool: 'pay' });
    await it.decide(undoing, decision, fields);

    expect(await it.ends(undoing)).toMatchObject({ status });
    expect(it.made).toEqual(['pay a', ...repaid.map((order) => `repay ${order}`)]);
    await it.replays();
  },
);

test.each([true, false])('a reconciler settles an undo call that was left in doubt: %s', async (happened) => {
  const it = await shop();
  const done = await it.run([[pay('a')]]);
  it.next.set('repay a', { ...LOST, result: 'oops' });
  const first = await it.ends(await it.askUndo(done));
  expect(first.unmet).toEqual([expect.stringContaining('may still stand')]);
  await it.publish({ tools: { repay: { reconcile: { tool: 'look', args: {}, happened: `${happened}` } } } });

  expect(await it.undone(done)).toMatchObject({ status: 'completed', unmet: [] });

  expect(it.repaid()).toEqual(happened ? ['a'] : ['a', 'a']);
  await it.uses(0);
  expect((await it.threadCalls())[0]).toBe('pay undone');
  await it.replays();
});

test("a child's writes are undone in their place, under its own definition", async () => {
  const it = await shop({
    tools: { delegate: { ...AGENT_TOOL, grant: { spend } } },
    helper: { tools: { repay: { grant: { rules: [{ ...spy.grant.rules[0], outcome: 'review' }] } } } },
  });
  const done = await it.run([[pay('a')], [help([pay('b')])], [pay('c')]]);

  const undoing = await it.askUndo(done);
  expect(await it.reaches(undoing, 'waitingFor')).toMatchObject({ waitingFor: 'approval' });
  const below = { runId: (await it.reaches(await it.childOf(done), 'undoneBy')).undoneBy };
  expect(await it.asks(below)).toMatchObject({
    definition: 'helper',
    reason: '["pay ok","delegate ok","pay ok","pay undone","repay ok"]',
  });
  await it.decide(below, 'approve');

  expect(await it.ends(undoing)).toMatchObject({ status: 'completed', unmet: [] });
  expect(it.repaid()).toEqual(['c', 'b', 'a']);
  expect((await it.threadCalls()).slice(0, 4)).toEqual([
    'pay undone',
    'delegate undone',
    'pay undone',
    'pay undone',
  ]);
  await it.uses(0);
  await it.replays();
});

test('undoing a child and then its parent undoes once, and the thread knows of each', async () => {
  const it = await shop();
  const done = await it.run([[pay('a')], [help([pay('b')])]]);
  await it.threadCalls();

  await it.undone(await it.childOf(done));
  expect(await it.threadCalls()).toEqual(['pay ok', 'delegate ok', 'pay undone', 'repay ok']);
  await it.undone(done);

  expect(it.repaid()).toEqual(['b', 'a']);
  await it.uses(0);
  await it.replays();
});

test("a child's failure stops its parent's undo, and cancelling that cancels the child's", async () => {
  const it = await shop({ helper: { tools: { repay: { grant: null } } } });
  const done = await it.run([[pay('a')], [help([pay('b')])]]);
  const below = async (above) => {
    await it.reaches(above, 'waitingFor');
    return { runId: (await it.events(above, 'undo_delegated'))[0].undoRunId };
  };

  const first = await it.askUndo(done);
  await it.decide(await below(first), 'reject');
  expect(await it.ends(first)).toMatchObject({ status: 'stopped', unmet: { length: 2 } });

  const second = await it.askUndo(done);
  const again = await below(second);
  await it.ask('cancel', { runId: second.runId, actor: ANN });
  expect(await it.ends(again)).toMatchObject({ status: 'cancelled' });
  expect(it.repaid()).toEqual([]);
});

test('undoOn undoes a run or a child that ends so and has written, and no other', async () => {
  const it = await shop({ undoOn: ['failed'], helper: { undoOn: ['failed'] } });
  const undoOf = async (run) => it.ends({ runId: (await it.reaches(run, 'undoneBy')).undoneBy });
  const idle = await it.run([[look], DOWN]);
  const done = await it.run([[pay('a')], [help([pay('b')], DOWN)]]);
  await undoOf(await it.childOf(done));
  const failed = await it.run([[pay('c')], DOWN]);

  expect(await undoOf(failed)).toMatchObject({ status: 'completed', requester: 'ann' });
  expect(it.repaid()).toEqual(['b', 'c']);
  for (const run of [idle, done]) expect(await it.events(run, 'sequel_requested')).toEqual([]);
  expect((await it.threadCalls()).filter((call) => call.startsWith('pay'))).toEqual([
    'pay ok',
    'pay undone',
    'pay undone',
  ]);
  await it.replays();
});

test('undoing a retry undoes the writes that it kept, and undoing a fork only its own', async () => {
  const it = await shop();
  const failed = await it.run([[pay('a')], DOWN]);
  it.model.isDown = false;
  const at = (await it.events(failed, 'run_ended'))[0].seq;
  const fork = await it.ends(
    await it.ask('fork_run', {
      runId: failed.runId,
      fork: { at, id: 'f', live: true },
      anyVersion: false,
      actor: ANN,
    }),
  );
  const retried = await it.ends(await it.ask('retry_run', { runId: failed.runId, actor: ANN }));
  await expect(it.askUndo(failed)).rejects.toThrow(`was retried by run ${retried.runId}`);

  await it.undone(fork);
  expect(it.repaid()).toEqual([]);
  await it.undone(retried);

  expect(it.repaid()).toEqual(['a']);
  expect(await it.threadCalls()).toEqual(['pay undone', 'repay ok']);
  await it.replays();
});

test('the sweep of another ledger starts an undo that was asked for and never started', async () => {
  const it = await shop({ undoOn: ['failed'] });
  const append = it.store.append.bind(it.store);
  const lost = vi.spyOn(it.store, 'append').mockImplementation(async (...given) => {
    if (JSON.stringify(given).includes('undoOf')) throw new Error('The ledger dies here.');
    return append(...given);
  });
  const failed = await it.run([[pay('a')], DOWN]);
  await until(() => lost.mock.settledResults.some(({ type }) => type === 'rejected'));
  lost.mockRestore();

  await it.secondLedger(true);

  await it.ends({ runId: (await it.reaches(failed, 'undoneBy')).undoneBy });
  expect(it.repaid()).toEqual(['a']);
});

test("a parent's undo takes over from its child's, which waits behind it in the thread", async () => {
  const it = await shop({ tools: { repay: { grant: null } } });
  const done = await it.run([[help([pay('a')])], [pay('b')]]);
  const above = await it.askUndo(done);
  await it.asks(above);
  const behind = await it.askUndo(await it.childOf(done));

  await it.decide(above, 'approve');

  expect([(await it.ends(above)).status, (await it.ends(behind)).status]).toEqual(['completed', 'cancelled']);
  expect(it.repaid()).toEqual(['b', 'a']);
});

test("a call that is pending in the thread stays so across a child's undo", async () => {
  const it = await shop({ background: true, tools: { mail: { grant: { authority: 'review' } } } });
  const done = await it.run([[help([pay('a')])]]);
  await it.run([[mail]]);

  await it.undone(await it.childOf(done));

  expect(await it.events(await it.run([]), 'turn_started')).toMatchObject([{ pending: [{ tool: 'mail' }] }]);
});

test("an outside agent's call is undone like a run", async () => {
  const it = await shop({ driver: 'mcp_external', model: {} });
  const intent = { definition: 'shop', id: 'call', intent: 'pay' };
  const done = await it.ends(await it.ask('submit', { intent, actor: ANN, call: pay('a') }));

  expect(await it.undone(done)).toMatchObject({ status: 'completed', outcome: 'Undid pay.' });
  await it.replays();
});

test('an amount returns to the window that it was charged to', async () => {
  const it = await shop({ budgets: [{ ...budget, per: 'day' }] });
  const done = await it.run([[pay('a')]]);
  const [{ holds }] = await it.events(done, 'permission_check');
  vi.useFakeTimers({ toFake: ['Date'], now: Date.now() + 48 * HOUR, shouldAdvanceTime: true });
  onTestFinished(() => vi.useRealTimers());

  const [{ at, returns }] = await it.events(await it.undone(done), 'undo_proposed');

  expect(at.slice(0, 10) > holds[0].window).toBe(true);
  expect(returns).toEqual([{ ...holds[0], holdId: 1 }]);
});

test('replay finds an undo call that does not follow from its write', async () => {
  const it = await shop();
  const undone = await it.undone(await it.run([[pay('a')]]));
  const history = historyOf(it.store, systemClock);
  const [proposed] = await it.events(undone, 'undo_proposed');
  let run;
  for await (const { after } of walkRun(history, undone.runId)) run = after;

  expect(await checkUndoCall(history, run, { ...proposed, args: { order: 'z' } })).toMatchObject({
    kind: 'undo',
    derived: { tool: 'repay', args: { order: 'a' } },
  });
});

test("of a child's undo and its parent's retry, asked for at once, only one starts", async () => {
  const it = await shop();
  const failed = await it.run([[help([pay('a')])], DOWN]);
  const child = await it.childOf(failed);

  const answers = await Promise.allSettled([
    it.askUndo(child),
    it.ask('retry_run', { runId: failed.runId, actor: ANN }),
  ]);

  expect(answers.flatMap(({ reason }) => reason?.refusal.code ?? [])).toEqual(['conflict']);
  await it.ends(answers.find(({ value }) => value).value);
  await it.replays();
});

test('undoOn leaves a retry alone if the write that it kept had no effect, so it can be retried again', async () => {
  const it = await shop({ undoOn: ['failed'] });
  const retry = async ({ runId }) => it.ends(await it.ask('retry_run', { runId, actor: ANN }));
  it.next.set('pay a', REFUSED);
  const second = await retry(await it.run([[pay('a')], DOWN]));
  it.model.isDown = false;

  expect(await retry(second)).toMatchObject({ status: 'completed' });
});

test('a back-test gives back what was undone, and so finds no change under the same definitions', async () => {
  const all = { spend: [{ budget: 'money', amount: '50' }] };
  const tools = { pay: { undo, grant: all }, delegate: { ...AGENT_TOOL, grant: all } };
  const sketch = { tools, helper: { tools } };
  const it = await shop(sketch);
  for (const order of ['a', 'b']) {
    const done = await it.run([[help([pay(order)])]]);
    it.next.set(`repay ${order}`, REFUSED);
    await it.undone(done);
    await it.run([[pay('over the limit')]]);
    await it.undone(done);
    await it.uses(0);
  }
  expect(it.made.filter((call) => call.startsWith('pay'))).toEqual(['pay a', 'pay b']);

  const found = [];
  const note = (call) => found.push(call);
  await backtest(historyOf(it.store, systemClock), bundleOf(sketch), { onChanged: note, onUnjudged: note });

  expect(found).toEqual([]);
});
