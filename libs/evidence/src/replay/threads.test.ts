// Threads whose turns are planned as the planner does it, and then replayed from their events.
import { refuse, RefusedError } from '@belay/contracts';
import {
  assemblePrompt,
  compactAfterOverflow,
  compactToFit,
  promptHash,
  threadHistory,
  withCarried,
  type RunState,
} from '@belay/core';
import {
  ANN,
  claim,
  command,
  modelFails,
  ok,
  reply,
  report,
  pin,
  Scenario,
  start,
} from '@belay/core/testing';
import { expect, test } from 'vitest';
import { findForkPoint } from '../fork-point.ts';
import { guard, historyOf } from '../testing/runs.ts';
import { Replayer } from './replayer.ts';

const words = (count: number) => 'word '.repeat(count);
const idOf = (run: Scenario) => run.state.summary.runId;

class Thread {
  readonly runs: Scenario[] = [];
  /** Of the latest model call. */
  runsRead = 0;
  texts: string[] = [];
  window: number | undefined;
  erased: Scenario | undefined;

  constructor(window?: number) {
    this.window = window;
  }

  begin(definition = {}): Scenario {
    const [number, before] = [this.runs.length, this.runs.at(-1)];
    const run = new Scenario(pin(definition), `turn-${number}`).given(
      start({ intent: `Question ${number}.`, id: `turn-${number}`, thread: 't' }),
      command({ type: 'start_turn', after: before ? idOf(before) : null }),
    );
    this.runs.push(run);
    return run;
  }

  async view(state: RunState) {
    this.runsRead = 0;
    const history = await threadHistory(state, async (runId) => {
      this.runsRead++;
      if (this.erased && runId === idOf(this.erased)) throw new RefusedError(refuse('gone', 'Erased.'));
      return this.runs.find((it) => idOf(it) === runId)!.state;
    });
    return [withCarried(state, history), history.earlier] as const;
  }

  async plan(run: Scenario, calls = []): Promise<void> {
    const compaction = compactToFit(...(await this.view(run.state)), this.window);
    const { step, context } = run.state;
    if (compaction)
      run.given(
        command({ type: 'record_compaction', step: step + 1, compactions: context.compactions, compaction }),
      );
    const prompt = assemblePrompt(...(await this.view(run.state)));
    this.texts = prompt.messages.map(({ text }) => text);
    const answered = prompt.messages.flatMap((it) => (it.role === 'tool' ? it.callId : []));
    expect(answered).toEqual(
      prompt.messages.flatMap((it) => (it.role === 'assistant' ? it.calls.map(({ callId }) => callId) : [])),
    );
    run.given(reply({ calls }, { promptHash: promptHash(prompt) }));
  }

  /** A turn with a call for each size of result. */
  async turn(sizes: number[], run = this.begin()): Promise<Scenario> {
    for (const [label, size] of sizes.entries()) {
      await this.plan(run, [{ tool: 'look', args: { label } }]);
      run.given(guard(), claim(), report(ok(words(size))));
    }
    await this.plan(run);
    return run;
  }

  async differences() {
    const replayer = new Replayer(historyOf(...this.runs));
    const reports = await Promise.all(this.runs.map((run) => replayer.replay(idOf(run))));
    expect(reports.map(({ prompts }) => prompts)).not.toContain(0);
    return reports.flatMap(({ difference }) => difference ?? []);
  }
}

test('a turn reads only the runs that its prompt holds, and the digest counts those before', async () => {
  const thread = new Thread(4000);
  const reads: number[] = [];
  for (let turn = 0; turn < 40; turn++) {
    await thread.turn([700]);
    reads.push(thread.runsRead);
  }
  expect(Math.max(...reads.slice(10))).toBeLessThanOrEqual(Math.max(...reads.slice(0, 10)));
  const kept = thread.texts.filter((text) => text === words(700)).length;
  expect(thread.texts[0]).toContain(`Calls made: look x${40 - kept}\n`);
  expect(thread.texts[0]).toContain(`[${40 * 4 - thread.texts.length} earlier messages`);
  expect(await thread.differences()).toEqual([]);
});

test('after cuts of every kind, each message is either in the prompt or counted in its digest', async () => {
  const thread = new Thread(4000);
  let said = 0;
  for (const sizes of [
    [900, 900, 900, 900, 900],
    [],
    [6000],
    [10],
    [1500, 1500, 10],
    [6000, 6000],
    [],
    [2000],
    [],
  ]) {
    said += (await thread.turn(sizes)).state.messages.length;
    const [, leftOut] = /^\[(\d+) earlier/.exec(thread.texts.find((text) => text.startsWith('['))!)!;
    // The prompt holds the digest, and lacks the last reply.
    expect(Number(leftOut) + thread.texts.length).toBe(said);
    if (thread.runs.length === 2) expect(thread.texts).toContain('Question 0.');
  }
  expect(await thread.differences()).toEqual([]);
});

test('the limit that an overflow taught holds for later turns, until the models change', async () => {
  const thread = new Thread();
  for (let turn = 0; turn < 5; turn++) await thread.turn([700]);
  const refused = thread.begin();
  const compaction = compactAfterOverflow(...(await thread.view(refused.state)));
  await thread.turn([], refused.given(modelFails({ kind: 'overflow' }, { compaction })));
  for (let turn = 0; turn < 10; turn++) await thread.turn([700]);
  const later = thread.runs.slice(6).flatMap(({ state }) => state.context.compaction ?? []);
  expect(later.length).toBeGreaterThan(1);
  expect(new Set(later.map(({ reason, limit }) => `${reason} ${limit}`))).toEqual(
    new Set([`window ${compaction!.limit}`]),
  );

  const models = refused.state.pinned.definition.models.map((it) => ({ ...it, model: 'larger' }));
  const run = await thread.turn([5000], thread.begin({ models }));
  expect(run.state.context.compactions).toBe(0);
});

test('a fork begins with the prompt that its origin had, with the digest of the thread', async () => {
  const thread = new Thread(4000);
  for (let turn = 0; turn < 8; turn++) await thread.turn([700]);
  const origin = await thread.turn([]);
  const at = origin.events.findIndex(({ type }) => type === 'context_loaded');
  const point = await findForkPoint(historyOf(...thread.runs), { runId: idOf(origin), at });
  const fork = new Scenario(pin(), 'fork').given(
    command({
      type: 'start',
      intent: { definition: 'shop', id: 'fork', intent: point.intent },
      actor: ANN,
      fork: { origin: point.origin, seq: at },
    }),
  );
  const texts = assemblePrompt(...(await thread.view(fork.state))).messages.map(({ text }) => text);
  expect([texts, origin.state.context.compactions]).toEqual([thread.texts, 0]);
  expect(texts[0]).toContain('earlier messages were left out');
});

test('a thread is not cut at 1,000 runs, except for a turn that 0.1.0 started', async () => {
  const thread = new Thread();
  await thread.turn([]);
  const { state } = thread.begin();
  const read = async (runId: string) => ({
    after: runId === '1' ? null : String(Number(runId) - 1),
    messages: [{ role: 'user', text: runId }],
    context: {},
  });
  const firstSeen = async (run) => (await threadHistory({ ...run, after: '1200' }, read)).earlier[0].text;
  expect([await firstSeen(state), await firstSeen({ ...state, wholeThread: undefined })]).toEqual([
    '1',
    '201',
  ]);
});

test('a turn that has made a cut keeps its messages when an earlier turn expires', async () => {
  const thread = new Thread(4000);
  const oldest = await thread.turn([700, 700]);
  await thread.turn([700]);
  const run = thread.begin();
  for (const size of [700, 700, 10]) {
    await thread.plan(run, [{ tool: 'look', args: { size } }]);
    run.given(guard(), claim(), report(ok(words(size))));
  }
  const before = assemblePrompt(...(await thread.view(run.state)));
  expect(run.state.context.compaction?.dropped).toBeGreaterThan(oldest.state.messages.length);

  thread.erased = oldest;

  expect(assemblePrompt(...(await thread.view(run.state)))).toEqual(before);
});
