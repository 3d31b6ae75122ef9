import { assemblePrompt, promptHash } from '@belay/core';
import { ANN, claim, ok, pin, report, runOf, Scenario, start, type Sketch } from '@belay/core/testing';
import { judgeStep } from '@belay/policy';
import { expect, test } from 'vitest';
import { findForkPoint } from './fork-point.ts';
import { Replayer } from './replay/replayer.ts';
import { guard, historyOf, pay, plan, read } from './testing/runs.ts';

const pays = (amount: number) => [plan(pay(amount)), guard(), claim(), report(ok())];
const seqOf = (run: Scenario, type: string) => run.events.findLast((event) => event.type === type)!.seq;
const texts = ({ state }: Scenario) => assemblePrompt(state, []).messages.map(({ text }) => text);
const stages = (...names: string[]): Sketch => ({
  workflow: names.map((name) => ({ name, instructions: name, verify: [] })),
});
const source = (name: string, refresh: 'never' | 'step' = 'never') =>
  ({ kind: 'tool', name, tool: 'look', args: {}, optional: false, maxTokens: 99, refresh }) as const;

async function forking(run: Scenario, at: number, pinned = run.state.pinned) {
  const { origin, intent } = await findForkPoint(historyOf(run), { runId: run.state.summary.runId, at });
  const fork = new Scenario(pinned, `fork of ${run.state.summary.runId}`);
  const command = {
    intent: { definition: 'shop', id: 'fork', intent },
    actor: ANN,
    fork: { origin, seq: at },
  };
  return Object.assign(fork, { decided: fork.execute({ type: 'start', ...command }) });
}

test.for([
  ['run_started', 1],
  ['tool_called', 3],
  ['tool_result', 5],
  ['run_ended', 5],
] as const)('a fork at the last %s has %i messages, and asks the model next', async ([type, messages]) => {
  const run = runOf().given(start(), pays(1), pays(2), plan());
  const fork = await forking(run, seqOf(run, type));

  expect(texts(fork)).toEqual(texts(run).slice(0, messages));
  expect(fork.due()).toMatchObject([{ kind: 'plan_requested', step: 1 }, { kind: 'wake' }]);
  expect(JSON.stringify(fork.events)).not.toContain(run.call(0).callId);
});

test('rules see what the origin did, also through a fork of a fork', async () => {
  const rules = [
    { when: "run.calls.exists(c, c.status == 'ok')", outcome: 'forbidden', reason: 'paid' } as const,
  ];
  const run = runOf({ tools: { pay: { grant: { rules } } } }).given(start(), pays(1));
  const fork = (await forking(await forking(run, seqOf(run, 'tool_result')), 0)).given(plan(pay(1)));

  expect(judgeStep(fork.state, fork.now)).toMatchObject([{ result: 'denied', reason: 'paid' }]);
});

test('context is as it was shown, and only what is stale or new is read', async () => {
  const context = [source('live', 'step')];
  const run = runOf({ context }).given(start(), read({}, 'first'), pays(1), read({}, 'second'));
  const reads = (fork: Scenario) =>
    fork.due().flatMap((work) => (work.kind === 'read_requested' ? work.name : []));

  const fresh = await forking(run, seqOf(run, 'source_read'));
  expect([texts(fresh), reads(fresh)]).toEqual([texts(run), []]);
  expect(reads(await forking(run, seqOf(run, 'tool_result')))).toEqual(['live']);
  const wider = await forking(run, seqOf(run, 'source_read'), pin({ context: [...context, source('more')] }));
  expect(reads(wider)).toEqual(['more']);
  expect(texts(wider.given(read({}, 'added')))[0]).toMatch(/second[^]*added/);
});

test('the stage is found by name, and a version without it is refused', async () => {
  const run = runOf(stages('one', 'two')).given(start(), plan());
  const at = seqOf(run, 'stage_started');

  expect(promptHash(assemblePrompt((await forking(run, at)).state, []))).toBe(
    promptHash(assemblePrompt(run.state, [])),
  );
  expect(
    (await forking(run, at, pin(stages('two', 'three')))).given(plan()).state.workflow.current?.name,
  ).toBe('three');
  expect((await forking(run, at, pin(stages('one')))).decided).toMatchObject({
    message: expect.stringContaining('has no stage two'),
  });
});

test('a conversation too large for one event is inherited whole, and replays', async () => {
  const run = runOf().given(
    start(),
    plan(pay(1, { note: 'x'.repeat(300_000) })),
    guard(),
    claim(),
    report(ok()),
  );
  const fork = (await forking(run, seqOf(run, 'tool_result'))).given(plan());

  expect(fork.state.messages[1]).toHaveProperty('calls.0.args.note.length', 300_000);
  expect(await new Replayer(historyOf(fork)).replay(fork.state.summary.runId)).toMatchObject({
    prompts: 1,
    difference: null,
  });
});
