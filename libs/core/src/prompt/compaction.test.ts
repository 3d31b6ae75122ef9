import type { Message } from '@belay/contracts';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import {
  allow,
  claim,
  containing,
  given,
  lookedUp,
  modelFails,
  ok,
  performs,
  propose,
  reply,
  report,
  runOf,
  source,
  start,
  type Step,
} from '../testing/index.ts';
import { assemblePrompt } from './assemble.ts';
import { compactAfterOverflow, compactToFit } from './compaction.ts';
import { promptTokens } from './tokens.ts';

const WINDOW = 4000;
const words = (count: number) => 'word '.repeat(count);
const texts = (run) => assemblePrompt(run.state, []).messages.map(({ text }) => text);

/** What the planner does before a model call. */
const fit =
  (earlier: Message[] = []): Step =>
  ({ state }) => {
    const compaction = compactToFit(state, earlier, WINDOW);
    return (
      compaction && {
        type: 'record_compaction',
        step: state.step + 1,
        compactions: state.context.compactions,
        compaction,
      }
    );
  };

/** One step, with a call for each size of result. */
function parallel(sizes: number[], label = 0): Step[] {
  const answers = sizes.flatMap((size, index) => {
    const call = index - sizes.length;
    return [allow({ call }), claim({ call }), report(ok(words(size)), { call })];
  });
  return [propose(...sizes.map(() => ({ tool: 'look', args: { label } }))), ...answers];
}

function expectWholeGroups(messages: readonly Message[]): void {
  const expected = messages.flatMap((it) => {
    if (it.role === 'tool') return [];
    return it.role === 'user' ? 'user' : ['assistant', ...it.calls.map(({ callId }) => callId)];
  });
  expect(messages.map((it) => (it.role === 'tool' ? it.callId : it.role))).toEqual(expected);
}

test('in any conversation, cuts fall between whole groups, the task stays, and the prompt fits', () => {
  const sizes = fc.array(fc.constantFrom(1, 40, 40, 300, 6000), { minLength: 1, maxLength: 10 });
  const steps = fc.array(sizes, { maxLength: 5 });
  const cuts = new Set<string>();
  const property = fc.property(steps, steps, (before, own) => {
    const past = given(start({ intent: 'Before.', id: 'past' }), (run) => void (run.now += 1));
    const earlier = before.length > 0 ? [...past.given(...before.map(parallel), reply()).state.messages] : [];
    const run = runOf({ context: [source('a')] }).given(
      (it) => void (it.now += 5),
      start(),
      lookedUp(ok('Facts.')),
    );
    let last: readonly Message[] = [];
    for (const step of [[], ...own.map(parallel)]) {
      const { compactions } = run.given(step).state;
      const prompt = assemblePrompt(run.given(fit(earlier)).state, earlier);
      expectWholeGroups(prompt.messages);
      expect(promptTokens(prompt)).toBeLessThanOrEqual(WINDOW * 0.85);
      expect(prompt.messages.map(({ text }) => text)).toEqual(
        expect.arrayContaining([containing('Facts.'), 'Do it.']),
      );
      if (step.length > 0) expect(prompt.messages.at(-1)).toMatchObject({ callId: run.call().callId });
      if (run.state.context.compactions === compactions)
        expect(prompt.messages.slice(0, last.length)).toEqual(last);
      last = prompt.messages;
      const { dropped = 0, clip } = run.state.context.compaction ?? {};
      if (dropped > 0) cuts.add(dropped < earlier.length ? 'in the thread' : clip ? 'clipped' : 'in the run');
    }
  });
  fc.assert(property, { seed: 1, numRuns: 40 });
  expect(cuts).toEqual(new Set(['in the thread', 'clipped', 'in the run']));
});

test('the digest counts every call that was dropped, and is marked as data', () => {
  const run = given(start(), performs('pay'), parallel(Array(10).fill(300)), parallel([300]), fit());
  expect(texts(run)).toEqual([
    'Do it.',
    expect.stringMatching(/<data kind="history".*\nCalls made: pay x1, look x10\n/),
    '',
    words(300),
  ]);
});

test('unread results share the room, and short ones stay whole', () => {
  const run = given(start(), parallel([5, 6000]), fit());
  expect(texts(run)).toEqual(['Do it.', '', words(5), containing('[Truncated:')]);
});

test('a cut allows for a source that has grown since the start', () => {
  const run = runOf({ context: [source('a', { refresh: 'step' })] }).given(start(), lookedUp(ok('Short.')));
  run.given(parallel([900]), lookedUp(ok(words(2000))), parallel([900], 1), lookedUp(ok(words(2000))), fit());
  expect(run.state.context.compaction!.tokensAfter).toBe(promptTokens(assemblePrompt(run.state, [])));
});

test('an answer to the prompt from before a cut is paid for, and not used', () => {
  given(start(), parallel([6000]), fit())
    .when(reply({}, { compactions: 0 }))
    .then('cost');
});

test('overflows cut again and again without using up retries, until no cut helps', () => {
  const overflow: Step = (run) =>
    modelFails({ kind: 'overflow' }, { compaction: compactAfterOverflow(run.state, []) })(run);
  const run = given(start(), parallel([6000]))
    .when(overflow)
    .then('model_failed', 'context_compacted');
  for (let tries = 0; tries < 20 && run.due().length > 0; tries++) run.given(overflow);
  expect(run.state.context.compactions).toBeGreaterThan(3);
  expect(run.state.summary).toMatchObject({ status: 'failed', fault: 'model' });
});
