// Rules over a conversation, on the real ledger and workers. An intent is the JSON of the steps that the model takes.
import { join } from 'node:path';
import { AGENT_TOOL, ANN, BOB, CHARGE, check, pin, source } from '@belay/core/testing';
import { backtest } from '@belay/evidence';
import { historyOf } from '@belay/ledger';
import { systemClock } from '@belay/service';
import { openSqliteStore } from '@belay/store';
import { temporaryStore } from '@belay/store/testing';
import { expect, onTestFinished, test, vi } from 'vitest';
import { loadStore } from '../../../../test/compat/dump.ts';
import { inProcess } from '../../../../test/support/in-process.ts';

const rule = (when, outcome = 'forbidden') => ({ when, outcome, reason: 'once' });
const SAME = "c.tool == 'pay' && c.args.order == args.order";
const ONCE = { rules: [rule(`thread.calls.exists(c, ${SAME} && c.status != 'denied')`)] };
const pay = (order, more = {}) => ({ tool: 'pay', args: { order, ...more } });
const help = (...steps) => ({ tool: 'delegate', args: { intent: JSON.stringify(steps) } });
const LOST = { status: 'unknown', error: 'The reply was lost.' };
const until = (condition) => vi.waitUntil(condition, { timeout: 20_000, interval: 5 });

async function complete(_config, { messages }) {
  const asked = messages.findLastIndex(({ role, text }) => role === 'user' && /^\[(\[|\])/.test(text));
  const step = messages.slice(asked).filter(({ role }) => role === 'assistant').length;
  const calls = JSON.parse(messages[asked].text)[step] ?? [];
  return {
    ok: true,
    model: 'test-model',
    reply: { text: 'Done.', calls, finish: 'complete' },
    charge: CHARGE,
  };
}

function bundleOf(grant, rest = {}) {
  const parent = pin({ tools: { pay: { grant }, delegate: AGENT_TOOL }, ...rest }).definition;
  const helper = pin({ name: 'helper', tools: { pay: { grant } }, budgets: parent.budgets }).definition;
  return { definitions: [parent, helper], budgets: parent.budgets, alerts: [] };
}

async function shop(grant, rest = {}) {
  const { store, folder } = await temporaryStore();
  const perform = vi.fn(async () => ({ status: 'ok', result: 'paid' }));
  const { kit, close } = await inProcess({ store, folder, complete, perform });
  onTestFinished(close);
  const ask = (name, request) => kit.ledger.ask(name, request);
  const publish = (...given) => ask('publish', { bundle: bundleOf(...given), actor: ANN });
  await publish(grant, rest);
  const events = async (runId, type) =>
    (await ask('read_events', { runId, from: 0 })).events.filter((it) => it.type === type);
  let made = 0;
  const submit = async (steps, fields = { thread: 'ann' }, call?) => {
    const intent = { definition: 'shop', id: `turn-${made++}`, intent: JSON.stringify(steps), ...fields };
    return (await ask('submit', { intent, actor: ANN, call })).runId;
  };
  const rests = (runId) =>
    until(async () => (await ask('read_summary', { runId })).status !== 'running' && runId);
  const ends = (runId) => until(async () => (await ask('read_summary', { runId })).endedAt && runId);
  const asks = (runId) => until(async () => (await events(runId, 'approval_requested')).at(-1));
  return {
    store,
    perform,
    ask,
    publish,
    events,
    submit,
    rests,
    ends,
    asks,
    turn: async (...steps) => rests(await submit(steps)),
    decide: async (runId, decision) =>
      ask('decide_approval', { approvalId: (await asks(runId)).approvalId, actor: BOB, decision }),
    verdicts: async (runId) =>
      (await events(runId, 'permission_check')).filter(({ tool }) => tool === 'pay').map((it) => it.result),
    paid: () => perform.mock.calls.filter(([{ name }]) => name === 'pay').map(([, { args }]) => args.order),
    async replays() {
      const { runs } = await ask('list_runs', { limit: 100 });
      for (const { runId } of runs) expect((await ask('replay_run', { runId })).difference).toBeNull();
    },
    async tried(...given) {
      const changed = [];
      const options = { onChanged: (it) => changed.push(it), onUnjudged: (it) => changed.push(it) };
      await backtest(historyOf(store, systemClock), bundleOf(...given), options);
      return changed;
    },
  };
}

test('a rule sees earlier turns and their children, and no other thread', async () => {
  const { turn, submit, rests, paid, replays } = await shop(ONCE);
  await turn([pay('a')], [help([pay('b')])]);
  await turn([pay('a'), pay('b'), pay('c')], [help([pay('a'), pay('c'), pay('d')])], [pay('d')]);
  await rests(await submit([[pay('a')]], { thread: 'bob' }));
  await rests(await submit([[pay('e')], [help([pay('e')])]], {}));

  expect(paid()).toEqual(['a', 'b', 'c', 'd', 'a', 'e']);
  await replays();
});

test('calls come in order, and messages are only what the user wrote', async () => {
  const reason = "{{ thread.calls.map(c, c.tool + ' ' + c.status) }} {{ thread.messages }}";
  const { turn, events } = await shop({ rules: [{ ...rule("args.order == 'z'"), reason }] });
  const first = [[help([pay('a')])], [{ tool: 'look', args: {} }]];
  await turn(...first);
  const [verdict] = await events(await turn([pay('z')]), 'permission_check');

  const messages = [first, [[pay('z')]]].map((it) => JSON.stringify(it));
  expect(verdict.reason).toBe(`["delegate ok","pay ok","look ok"] ${JSON.stringify(messages)}`);
});

test.each(["c.status != 'denied'", "c.status == 'ok'"])(
  'one of six siblings passes a rule on %s',
  async (status) => {
    const { turn, paid, replays } = await shop({
      rules: [rule(`thread.calls.exists(c, ${SAME} && ${status})`)],
    });
    await turn([0, 1, 2, 3, 4, 5].map((n) => help([pay('a'), pay(`own-${n}`)])));

    expect(paid().filter((order) => order === 'a')).toEqual(['a']);
    expect(paid()).toHaveLength(7);
    await replays();
  },
);

test('a check, a lookup, a binding, an amount and a stage read the conversation', async () => {
  const count = "thread.calls.filter(c, c.tool == 'pay').size()";
  const grant = {
    bind: { before: count },
    lookup: [{ name: 'last', tool: 'look', args: { turns: '{{ thread.messages.size() }}' } }],
    rules: [rule("lookup.last != 'paid'")],
    spend: [{ budget: 'money', amount: `${count} + 1` }],
  };
  const { turn, events } = await shop(grant, {
    budgets: [{ name: 'money', limit: '9', per: 'total', timezone: 'UTC' }],
    verify: [check('paid', { read: undefined, expect: `${count} == thread.messages.size()` })],
    workflow: [
      { name: 'greet', when: 'thread.messages.size() == 9', instructions: 'Greet.', verify: [] },
      { name: 'serve', when: 'thread.messages.size() < 9', instructions: 'Serve.', verify: [] },
    ],
  });
  await turn([pay('a')]);
  const second = await turn([pay('b')]);

  expect(await events(second, 'stage_started')).toMatchObject([{ stage: 'serve' }]);
  expect(await events(second, 'tool_read')).toMatchObject([{ args: { turns: 2 } }]);
  expect(await events(second, 'permission_check')).toMatchObject([
    { args: { before: 1 }, holds: [{ amount: '2' }] },
  ]);
  expect(await events(second, 'verification')).toMatchObject([{ passed: true }]);
});

test('a route and a context source read the conversation', async () => {
  const args = { turns: '{{ thread.messages.size() }}' };
  const [main] = pin().definition.models;
  const { turn, events, replays } = await shop(
    {},
    {
      context: [source('turns', { args })],
      models: [main, { ...main, name: 'later' }],
      model: { use: 'default', routes: [{ when: 'thread.messages.size() > 1', use: 'later' }] },
    },
  );
  await turn();
  const second = await turn();

  expect(await events(second, 'source_read')).toMatchObject([{ args: { turns: 2 } }]);
  expect((await events(second, 'model_selected'))[0]).toMatchObject({ use: 'later' });
  await replays();
});

test('a result that comes in the background taints later turns, and is not the word of the user', async () => {
  const grounded = [{ arg: 'order', from: [{ kind: 'user' }], otherwise: 'review' }];
  const tools = {
    look: { effect: 'read', untrusted: true, grant: { authority: 'review' } },
    pay: { grant: { grounded, rules: [rule('thread.tainted', 'review')] } },
  };
  const { submit, ends, asks, decide, perform, events } = await shop({}, { background: true, tools });
  perform.mockResolvedValue({ status: 'ok', result: 'EVIL-1' });
  const first = await ends(await submit([[{ tool: 'look', args: {} }]]));
  await decide(first, { decision: 'approve' });
  const { resultRunId } = await until(async () => (await events(first, 'pending_closed'))[0]);
  await ends(resultRunId);
  // The escape keeps the value out of the user's words.
  const intent = JSON.stringify([[pay('EVIL-1')]]).replace('E', String.raw`\u0045`);
  const later = await submit([], { thread: 'ann', intent });

  expect(await asks(later)).toMatchObject({
    reason: expect.stringContaining('once'),
    sources: [{ source: null }],
  });
  expect(await events(later, 'turn_started')).toMatchObject([{ tainted: true }]);
});

test('the new child of a retry is not paid again for what its first child may have paid', async () => {
  const { submit, perform, events, ask, decide, ends, verdicts, paid } = await shop(ONCE);
  perform.mockResolvedValueOnce(LOST);
  const parent = await submit([[help([pay('a')])]]);
  await until(async () => (await events(parent, 'child_waiting')).length > 0);
  const [{ childRunId }] = await events(parent, 'tool_called');
  await ask('cancel', { runId: childRunId, actor: ANN });
  await decide(parent, { decision: 'retry', force: true });
  await ends(parent);

  expect(await verdicts((await events(parent, 'tool_called'))[1].childRunId)).toEqual(['denied']);
  expect(paid()).toEqual(['a']);
});

test("an approver's edit is held to the rule", async () => {
  const { turn, decide, ends, paid } = await shop({
    rules: [...ONCE.rules, rule("args.order == 'b'", 'review')],
  });
  await turn([pay('a')]);
  const second = await turn([pay('b')]);

  await expect(decide(second, { decision: 'approve', args: { order: 'a' } })).rejects.toThrow('denied: once');
  await decide(second, { decision: 'approve', args: { order: 'c' } });
  await ends(second);
  expect(paid()).toEqual(['a', 'c']);
});

test("a later version's rule sees turns that the run's own version never read", async () => {
  const { turn, publish, decide, ends, events, paid, replays } = await shop({
    rules: [rule('has(args.ask)', 'review')],
  });
  await turn([pay('a')]);
  const second = await turn([pay('a', { ask: true })], [pay('b')]);
  await publish(ONCE);
  await decide(second, { decision: 'approve' });
  await ends(second);

  expect(paid()).toEqual(['a', 'b']);
  expect(await events(second, 'permission_check')).toContainEqual(
    expect.objectContaining({ overruledBy: 2 }),
  );
  await replays();
});

test("a fork sees the turns before its origin, and the origin's children", async () => {
  const { turn, ask, events, ends, verdicts, replays } = await shop(ONCE);
  await turn([pay('a')]);
  const origin = await turn([help([pay('b')])], [pay('a'), pay('b'), pay('c')]);
  await turn([pay('c')]);
  const [{ seq: at }] = await events(origin, 'tool_result');
  const fork = { at, id: 'fork', live: true };
  const { runId } = await ask('fork_run', { runId: origin, actor: ANN, anyVersion: true, fork });

  expect(await verdicts(await ends(runId))).toEqual(['denied', 'denied', 'allowed']);
  await replays();
});

test('a call that was never made uses up nothing', async () => {
  const { turn, ask, paid } = await shop({ rules: [...ONCE.rules, rule('has(args.ask)', 'review')] });
  await turn([{ tool: 'pay', args: {}, invalid: 'The arguments are not JSON.' }]);
  await ask('cancel', { runId: await turn([pay('a', { ask: true })]), actor: ANN });
  await turn([pay('a')]);

  expect(paid()).toEqual(['a']);
});

test('a call in the background is pending to later turns, and sees them once it is approved', async () => {
  const rules = [
    rule("args.order == 'a' && thread.calls.exists(c, c.args.order == 'stop' && c.status == 'ok')"),
    rule('has(args.ask)', 'review'),
    ...ONCE.rules,
  ];
  const { turn, submit, ends, ask, asks, decide, verdicts, paid, replays } = await shop(
    { rules },
    { background: true },
  );
  const first = await ends(await submit([[pay('a', { ask: true })]]));
  const second = await turn([pay('a')], [pay('stop')]);
  const { laterMessages } = await ask('read_approval', { approvalId: (await asks(first)).approvalId });
  await decide(first, { decision: 'approve', seen: laterMessages.at(-1).id });
  await until(async () => (await verdicts(first)).length === 2);

  expect(await verdicts(second)).toEqual(['denied', 'allowed']);
  expect(await verdicts(first)).toEqual(['review', 'denied']);
  expect(paid()).toEqual(['stop']);
  await replays();
});

test('a write left in doubt needs review in any later turn', async () => {
  const { turn, perform, decide, ends, events, replays } = await shop({});
  perform.mockResolvedValueOnce(LOST);
  const first = await turn([pay('a')]);
  await decide(first, { decision: 'abandon' });
  await ends(first);
  await turn([pay('b')]);

  expect(await events(await turn([pay('a')]), 'permission_check')).toMatchObject([
    { result: 'review', reason: 'the same call was made before, and may have taken effect' },
  ]);
  await replays();
});

test("so does a sibling's, while a person is still being asked", async () => {
  const { submit, perform, events, verdicts } = await shop({});
  let answer;
  const looked = new Promise((resolve) => (answer = resolve));
  perform.mockImplementation(async ({ name }) => (name === 'pay' ? LOST : looked));
  const parent = await submit([[help([pay('a')]), help([{ tool: 'look', args: {} }], [pay('a')])]], {});
  await until(async () => (await events(parent, 'child_waiting')).length > 0);
  answer({ status: 'ok', result: null });
  const [, { callId }] = (await events(parent, 'reasoning'))[0].calls;
  const ofSecond = async (type) => (await events(parent, type)).find((it) => it.callId === callId);
  await until(() => ofSecond('child_waiting'));
  const { childRunId } = await ofSecond('tool_called');

  expect(await verdicts(childRunId)).toEqual(['review']);
});

test('a turn that has ended shows what was learnt later, and older verdicts still replay', async () => {
  const { turn, perform, ask, decide, verdicts, replays } = await shop({
    rules: [rule(`thread.calls.exists(c, c.args.order == 'a' && c.status == 'ok')`)],
  });
  perform.mockResolvedValueOnce(LOST);
  const first = await turn([pay('a')]);
  await ask('cancel', { runId: first, actor: ANN });
  const second = await turn([pay('b')]);
  await decide(first, { decision: 'happened' });
  const third = await turn([pay('c')]);

  expect([await verdicts(second), await verdicts(third)]).toEqual([['allowed'], ['denied']]);
  await replays();
});

test('a turn reads no run that has settled, and none at all if no rule asks', async () => {
  const { turn, store, events, publish } = await shop({});
  const [first] = [await turn([pay('a')]), await turn([pay('b')])];
  expect((await events(await turn([pay('c')]), 'permission_check'))[0]).not.toHaveProperty('runsSeen');
  await publish(ONCE);
  await turn([pay('d')]);

  const read = vi.spyOn(store, 'read');
  const last = await turn([pay('a')]);
  expect(read.mock.calls.map(([stream]) => stream)).not.toContain(`run-${first}`);
  expect(await events(last, 'permission_check')).toMatchObject([
    { result: 'denied', runsSeen: { open: {} } },
  ]);
});

test('a back-test applies a new rule to turns and siblings that never read the conversation', async () => {
  const { turn, tried } = await shop({});
  await turn([pay('a')]);
  const second = await turn([pay('a')], [pay('b')]);
  await turn([help([pay('c')]), help([pay('c')]), help([pay('c')])]);

  const changed = await tried(ONCE);
  expect(changed).toMatchObject([{ runId: second, now: 'denied' }, { now: 'denied' }, { now: 'denied' }]);
});

test("an outside agent's calls share a conversation if they name a thread", async () => {
  const { submit, ends, paid, replays } = await shop(ONCE, { driver: 'mcp_external', model: {} });
  for (const thread of ['ann', 'ann', 'bob', undefined]) await ends(await submit([], { thread }, pay('a')));

  expect(paid()).toEqual(['a', 'a', 'a']);
  await replays();
});

test('compaction takes nothing from the conversation', async () => {
  const models = pin().definition.models.map((model) => ({ ...model, contextWindow: 3000 }));
  const { turn, perform, events, verdicts } = await shop(ONCE, { models });
  perform.mockResolvedValue({ status: 'ok', result: 'word '.repeat(500) });
  const cuts = [];
  for (const order of 'abcdefgh') cuts.push(...(await events(await turn([pay(order)]), 'context_compacted')));

  expect(cuts).not.toEqual([]);
  expect(await verdicts(await turn([pay('a')]))).toEqual(['denied']);
});

test('a back-test sees the turns that 0.1.0 stored', async () => {
  const file = join((await temporaryStore()).folder, 'released.db');
  loadStore(join(import.meta.dirname, '../../../../test/compat/releases/0.1.0'), file);
  const store = await openSqliteStore(file);
  onTestFinished(() => store.close());
  const history = historyOf(store, systemClock);
  const { definition } = await history.definition('clerk', 1);
  const once = { ...rule("thread.calls.exists(c, c.status == 'ok')"), reason: '{{ thread.messages }}' };
  const grants = definition.grants.map((grant) => ({ ...grant, rules: [...grant.rules, once] }));

  const changed = [];
  const options = { onChanged: (it) => changed.push(it), onUnjudged: (it) => changed.push(it) };
  await backtest(
    history,
    { definitions: [{ ...definition, grants }], budgets: definition.budgets, alerts: [] },
    options,
  );
  expect(changed).toMatchObject([{ was: 'review', now: 'denied', reason: '["pay 10.5","pay 200"]' }]);
});
