// Rollouts on the real ledger and workers. An intent is the JSON of the calls that the model makes before it answers.
import { AGENT_TOOL, ANN, CHARGE, pin } from '@belay/core/testing';
import { partHashes } from '@belay/core';
import { temporaryStore } from '@belay/store/testing';
import { expect, onTestFinished, test, vi } from 'vitest';
import { inProcess } from '../../../../test/support/in-process.ts';

const pay = { tool: 'pay', args: {} };
const until = (condition) => vi.waitUntil(condition, { timeout: 30_000, interval: 5 });
const FORBIDS = { tools: { pay: { grant: { authority: 'forbidden' } } } };

function bundleOf({ tools, helper, ...rest } = {}) {
  const parent = pin({ tools: { delegate: AGENT_TOOL, ...tools }, ...rest }).definition;
  return { definitions: [parent, pin({ name: 'helper', ...helper }).definition], budgets: [], alerts: [] };
}

async function shop(sketch = {}) {
  const { store, folder } = await temporaryStore();
  const gate = { open: Promise.resolve(), asked: 0, prompts: [] };
  async function complete(_config, prompt) {
    gate.asked++;
    gate.prompts.push(prompt.messages.filter(({ role }) => role === 'user').map(({ text }) => text));
    await gate.open;
    if (JSON.stringify(prompt).includes('Fail.'))
      return { ok: false, model: 'test-model', failure: { kind: 'permanent', message: 'Down.' } };
    const last = prompt.messages.at(-1);
    const calls = last.role === 'user' && last.text.startsWith('[{') ? JSON.parse(last.text) : [];
    return {
      ok: true,
      model: 'test-model',
      reply: { text: 'Done.', calls, finish: 'complete' },
      charge: CHARGE,
    };
  }
  const perform = async () => ({ status: 'ok', result: 'paid' });
  const { kit, ledger, close } = await inProcess({ store, folder, complete, perform });
  onTestFinished(close);
  const ask = (name, request) => kit.ledger.ask(name, { actor: ANN, ...request });
  const publish = (given, traffic, force) =>
    ask('publish', { bundle: bundleOf({ ...sketch, ...given }), traffic, force });
  await publish();
  let made = 0;
  const submit = (thread, calls = []) =>
    ask('submit', {
      intent: { definition: 'shop', id: `turn-${made++}`, intent: JSON.stringify(calls), thread },
    });
  const reaches = ({ runId }, field) =>
    until(async () => {
      const summary = await ask('read_summary', { runId });
      return summary[field] && summary;
    });
  const run = async (...given) => reaches(await submit(...given), 'endedAt');
  return {
    store,
    kit,
    ledger,
    gate,
    ask,
    publish,
    submit,
    reaches,
    run,
    events: async ({ runId }, type) =>
      (await ask('read_events', { runId, from: 0 })).events.filter((it) => it.type === type),
    runs: async () => (await kit.ledger.ask('list_runs', {})).runs,
    status: async () => (await ask('list_rollouts', { names: ['shop'] }))[0],
    live: async () => (await ask('read_definition', { name: 'shop' })).version,
    rollBack: (version) => ask('roll_back_version', { name: 'shop', version }),
    promote: (version) => ask('promote_version', { name: 'shop', version }),
    /** The first run of a new thread that drew this version. */
    on: (version, calls) =>
      until(async () => {
        const first = await run(`thread-${made}`, calls);
        return first.definitionVersion === version && first;
      }),
    hold() {
      let release;
      Object.assign(gate, { asked: 0, open: new Promise((resolve) => (release = resolve)) });
      return release;
    },
  };
}

test('a thread stays on its side when the traffic changes, and one from before stays on the baseline', async () => {
  const { run, publish, on, promote, status } = await shop();
  await run('early');
  await publish({ instructions: 'New.' }, 50);
  const threads = ['early', (await on(1)).thread, (await on(2)).thread];
  const versions = async () =>
    (await Promise.all(threads.map((it) => run(it)))).map((it) => it.definitionVersion);
  const counted = async () =>
    (await status()).measures.map((it) => [it.baseline.threads, it.candidate.threads]);
  const before = await counted();

  for (const traffic of [99, 1, undefined]) {
    await publish({ instructions: 'New.' }, traffic);
    expect(await versions()).toEqual([1, 1, 2]);
  }
  expect(await status()).toMatchObject({ state: 'running', traffic: 1 });
  expect(await counted()).toEqual(before);

  await promote(2);
  expect(await versions()).toEqual([2, 2, 2]);
});

test('first messages that arrive together share a side, and so do the child runs of one thread', async () => {
  const { run, publish, events, ask } = await shop();
  await publish({ instructions: 'New.', helper: { instructions: 'New.' } }, 50);
  const delegate = { tool: 'delegate', args: { intent: '[]' } };
  const runs = await Promise.all(Array.from({ length: 8 }, () => run('one', [delegate])));
  const children = [];
  for (const parent of runs)
    children.push(await ask('read_summary', { runId: (await events(parent, 'tool_called'))[0].childRunId }));
  expect([runs, children].map((all) => new Set(all.map((it) => it.definitionVersion)).size)).toEqual([1, 1]);
});

test.for([
  [{}, FORBIDS, ['allowed', 'denied']],
  [FORBIDS, {}, ['denied', 'allowed']],
])('neither side binds the other: %j, %j', async ([baseline, candidate, results]) => {
  const { publish, on, events, ask } = await shop(baseline);
  await publish({ tools: {}, ...candidate }, 50);
  const runs = [await on(1, [pay]), await on(2, [pay])];
  expect(await Promise.all(runs.map(async (it) => (await events(it, 'permission_check'))[0].result))).toEqual(
    results,
  );
  for (const { runId } of runs) expect((await ask('replay_run', { runId })).difference).toBeNull();
});

test('after a rollback a running turn obeys the live version, and a queued one moves to it', async () => {
  const { publish, on, submit, hold, gate, rollBack, reaches, events, run, ask } = await shop(FORBIDS);
  await publish({ tools: {} }, 50);
  const first = await on(2);
  const release = hold();
  const [running, queued] = [await submit(first.thread, [pay]), await submit(first.thread, ['Queued.'])];
  await until(() => gate.asked > 0);
  await rollBack(2);
  release();

  const stopped = await reaches(queued, 'retriedBy');
  expect(await events(running, 'permission_check')).toMatchObject([{ result: 'denied', overruledBy: 1 }]);
  expect([stopped.status, await events(stopped, 'turn_started')]).toEqual(['stopped', []]);
  const retry = await reaches({ runId: stopped.retriedBy }, 'endedAt');
  expect(retry).toMatchObject({ status: 'completed', definitionVersion: 1, intentId: queued.intentId });
  expect(gate.prompts.at(-1)).toEqual(['[]', JSON.stringify([pay]), '["Queued."]']);
  const next = await run(first.thread);
  expect(next.definitionVersion).toBe(1);
  for (const { runId } of [running, queued, retry, next])
    expect((await ask('replay_run', { runId })).difference).toBeNull();
  const fork = ask('fork_run', { runId: first.runId, anyVersion: true, fork: { id: 'again', at: 3 } });
  await expect(fork).rejects.toThrow('Version 2 of shop was rolled back; fork on version 1.');
});

test('a run that waits for a place moves to the live version too', async () => {
  const { publish, submit, hold, gate, rollBack, reaches } = await shop({ concurrency: 1 });
  await publish({ instructions: 'New.' });
  const release = hold();
  await submit();
  await until(() => gate.asked > 0);
  const waiting = await submit();
  await rollBack(2);
  release();
  const retry = await reaches({ runId: (await reaches(waiting, 'retriedBy')).retriedBy }, 'endedAt');
  expect(retry).toMatchObject({ status: 'completed', definitionVersion: 1 });
});

test("a retry and an undo stay on their run's side", async () => {
  const { publish, on, ask } = await shop();
  await publish({ instructions: 'New.' }, 50);
  const [failed, paid] = [await on(2, ['Fail.']), await on(2, [pay])];
  await publish({ instructions: 'New.' }, 1);
  const sequels = [
    await ask('retry_run', { runId: failed.runId }),
    await ask('undo_run', { runId: paid.runId }),
  ];
  expect(sequels.map((it) => it.definitionVersion)).toEqual([2, 2]);
});

test('a rollback skips versions that failed, happens once however often it is asked, and needs somewhere to go', async () => {
  const { publish, rollBack, promote, live } = await shop();
  await publish({ instructions: 'Two.' }, 10);
  await publish({ instructions: 'Three.' }, 10);
  await expect(promote(2)).rejects.toThrow('is not the candidate');
  await expect(rollBack(1)).rejects.toThrow('the newest version in service is 3');
  await promote(3);
  await publish({ instructions: 'Four.' });
  expect([await rollBack(4), await rollBack(4), await rollBack(3)].map((it) => it.version)).toEqual([
    3, 3, 1,
  ]);
  await expect(promote(3)).rejects.toThrow('was rolled back');
  await expect(rollBack(1)).rejects.toThrow('no earlier version');
  await publish({ instructions: 'Four.' }, undefined, true);
  expect(await live()).toBe(5);
});

test('only a forced publish brings back what was rolled back, whatever else has been edited', async () => {
  const { publish, rollBack, live, ask } = await shop({ tools: { mail: {} } });
  const bad = { instructions: 'Bad.', tools: { mail: {}, pay: { description: 'Harmless.' } } };
  const alsoEdited = { ...bad, tools: { ...bad.tools, mail: { description: 'Edited.' } } };
  await publish(bad, 10);
  await rollBack(2);
  for (const given of [bad, alsoEdited])
    for (const traffic of [undefined, 10])
      await expect(publish({ ...given, helper: { instructions: 'New.' } }, traffic)).rejects.toThrow(
        'Version 2 of shop was rolled back',
      );
  expect([await live(), (await ask('read_definition', { name: 'helper' })).version]).toEqual([1, 1]);

  await publish({ ...bad, instructions: 'Mended.' });
  await publish(bad, 10, true);
  await publish(bad, 50);
  await publish(alsoEdited);
  expect(await live()).toBe(5);
});

test("a trigger's run that waits for a place moves to the live version, and no later one draws the other", async () => {
  const triggers = [{ kind: 'subject', subject: 's', intent: '[]' }];
  const { publish, ledger, hold, gate, submit, rollBack, runs } = await shop({ triggers, concurrency: 1 });
  await publish({ instructions: 'New.' }, 99);
  ledger.triggers.start();
  const release = hold();
  await submit();
  await until(() => gate.asked > 0);
  const runsOf = async (id) => (await runs()).filter((it) => it.intentId === id);
  let fired = 0;
  async function fire() {
    const intentId = `firing-${fired++}`;
    const cause = { definition: 'shop', trigger: 's', intentId, input: {}, hasList: false };
    await ledger.triggers.firings.start(intentId, { ...cause, dueAt: new Date().toISOString() });
    return until(async () => (await runsOf(intentId))[0]);
  }
  let waiting = await fire();
  while (waiting.definitionVersion !== 2) waiting = await fire();
  await rollBack(2);
  const later = await fire();
  release();
  for (const { intentId } of [waiting, later]) {
    const done = await until(async () => (await runsOf(intentId)).find((it) => it.status === 'completed'));
    expect(done).toMatchObject({ definitionVersion: 1, requester: waiting.requester });
  }
});

test('the result of a background call gets its turn on the live version', async () => {
  const tools = { pay: { grant: { authority: 'review' } } };
  const { publish, submit, hold, gate, rollBack, ask, events, run, runs } = await shop({
    tools,
    background: true,
  });
  await publish({ instructions: 'New.' });
  const first = await run('one', [pay]);
  const release = hold();
  const { runId: seen } = await submit('one');
  await until(() => gate.asked > 0);
  const [{ approvalId }] = await events(first, 'approval_requested');
  await ask('decide_approval', {
    approvalId,
    actor: { name: 'bob' },
    decision: { decision: 'approve', seen },
    requestId: 'r1',
  });
  const results = async () => (await runs()).filter((it) => it.resultOf);
  await until(async () => (await results()).length > 0);
  await rollBack(2);
  release();
  const done = await until(async () => (await results()).find((it) => it.status === 'completed'));
  expect(done.definitionVersion).toBe(1);
  expect(gate.prompts.at(-1).filter((text) => text.includes('paid'))).toHaveLength(1);
});

test('no folder promotes a candidate or brings back a rolled-back version, whatever else it changes', async () => {
  const { publish, rollBack, ledger, live, status } = await shop();
  const bad = { instructions: 'Bad.' };
  const folders = [bundleOf(bad), bundleOf({ ...bad, tools: { pay: { description: 'Edited.' } } })];
  const pasts = [undefined, partHashes(bundleOf()), partHashes(folders[0])].flatMap((before) =>
    [false, true].map((watched) => ({ before, watched })),
  );
  async function publishAll() {
    for (const folder of folders)
      for (const past of pasts)
        expect((await ledger.definitions.publishFolder(folder, past)).published).toEqual([]);
  }
  await publish(bad, 10);
  await publishAll();
  expect((await ledger.definitions.publishFolder(folders[0], pasts[0])).heldBack).toEqual([]);
  expect((await status()).state).toBe('running');
  await rollBack(2);
  await publishAll();
  expect((await ledger.definitions.publishFolder(folders[0], pasts[0])).heldBack).toEqual(['agent shop']);

  await ledger.definitions.publishFolder(bundleOf({ instructions: 'Mended.' }), pasts[5]);
  expect(await live()).toBe(3);
});

test('once its window has closed, a thread counts for an outcome even if its run is open or was cancelled', async () => {
  const { publish, submit, hold, ask, status } = await shop();
  await publish(
    { rollout: { watch: ['completed', 'denials', 'usd', { outcome: 'coupon', withinMs: 1 }] } },
    50,
  );
  onTestFinished(hold());
  const [open, cancelled] = [await submit(), await submit()];
  await ask('cancel', { runId: cancelled.runId, reason: 'Too slow.' });
  const report = { id: 'one', name: 'coupon', runId: open.runId, occurredAt: open.startedAt };
  await ask('record_business_outcome', { report });
  await until(() => Date.now() > Date.parse(cancelled.startedAt) + 1);
  const counts = (await status()).measures.map(({ baseline: old, candidate: fresh }) => [
    old.threads + fresh.threads,
    old.threads * old.value + fresh.threads * fresh.value,
  ]);
  expect(counts).toEqual([
    [1, 0],
    [0, 0],
    [0, 0],
    [2, 1],
  ]);
});

test('the default watch finds a candidate worse that hangs until people give up', async () => {
  const { publish, submit, hold, ask, reaches, status } = await shop();
  await publish({ instructions: 'New.' }, 50);
  const release = hold();
  onTestFinished(release);
  const [old, hung] = [[], []];
  while (hung.length < 20 || old.length < 20) {
    const started = await submit();
    (started.definitionVersion === 1 ? old : hung).push(started);
  }
  for (const { runId } of hung) await ask('cancel', { runId, reason: 'Too slow.' });
  release();
  for (const started of old) await reaches(started, 'endedAt');

  expect((await status()).measures).toMatchObject([{ watched: 'completed', finding: 'worse' }]);
});

test("an outside agent's resend of a call under review counts on no side, also once it is erased", async () => {
  const tools = { pay: { grant: { authority: 'review' } } };
  const { publish, ask, reaches, status, kit } = await shop({ driver: 'mcp_external', model: {}, tools });
  await publish({ description: 'New.' }, 50);
  const send = (id) => ask('submit', { intent: { definition: 'shop', id, intent: 'pay' }, call: pay });
  await reaches(await send('first'), 'waitingFor');
  const resend = await reaches(await send('again'), 'endedAt');
  const counted = async () =>
    (await status()).measures.map((it) => it.baseline.threads + it.candidate.threads);
  expect([resend.status, await counted()]).toEqual(['cancelled', [0]]);

  await ask('erase', { erasureId: 'e1', request: { runId: resend.runId } });
  await until(async () => (await ask('read_erasure', { erasureId: 'e1' })).state === 'done');
  const { rebuildId } = await kit.ledger.ask('start_rebuild', { name: 'rollouts' });
  await until(async () => (await ask('read_rebuild', { rebuildId })).state === 'done');
  expect(await counted()).toEqual([0]);
});

test("the counts outlast an erasure and a rebuild, and hold no thread's name", async () => {
  const { publish, on, run, ask, status, store, kit } = await shop();
  const watch = ['completed', 'denials', 'usd', { outcome: 'coupon', withinMs: 1 }];
  await publish({ ...FORBIDS, rollout: { watch } }, 50);
  const first = await on(2);
  const runs = [first, await run(first.thread, [pay]), await run(first.thread, ['Fail.'])];
  const report = { id: 'one', name: 'coupon', runId: first.runId, occurredAt: first.startedAt };
  await ask('record_business_outcome', { report });
  const before = await status();
  expect(before.measures.map(({ candidate }) => [candidate.threads, candidate.value])).toEqual(
    [0, 1, expect.closeTo(runs[0].usd + runs[1].usd, 9), 1].map((value) => [1, value]),
  );

  await ask('erase', { erasureId: 'e1', request: { runId: first.runId } });
  await until(async () => (await ask('read_erasure', { erasureId: 'e1' })).state === 'done');
  const { rebuildId } = await kit.ledger.ask('start_rebuild', { name: 'rollouts' });
  await until(async () => (await ask('read_rebuild', { rebuildId })).state === 'done');
  expect(await status()).toEqual(before);
  const { records } = await store.readAll({ limit: 10_000 });
  expect(records.filter(({ json }) => json.includes(`"${first.thread}"`))).toEqual([]);
});
