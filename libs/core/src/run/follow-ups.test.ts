import { expect, test } from 'vitest';
import {
  AGENT_TOOL,
  allow,
  ANN,
  cancel,
  claim,
  claimModel,
  command,
  hold,
  ok,
  propose,
  reply,
  report,
  review,
  running,
  runOf,
  start,
  takeSlot,
} from '../testing/index.ts';
import { childRunIdOf } from './children.ts';
import { followUps, newlyDue } from './follow-ups.ts';
import { LEDGER } from './state.ts';

const after = (run, step) => followUps(run.state, run.given(step).state);
const kindsAfter = (run, step) => after(run, step).map(({ kind }) => kind);
const finish = reply({ text: 'Done.' });

test('nothing follows the steps of a run that shares nothing', () => {
  const run = runOf().given(start());
  for (const step of [propose('pay'), allow(), claim(), report(ok()), finish])
    expect(after(run, step)).toEqual([]);
  expect(run.state.summary.status).toBe('completed');
});

test('work is aborted when a run is cut short', () => {
  expect(kindsAfter(runOf().given(start()), cancel)).toEqual(['abort_work']);
});

test("a call's holds are settled when it ends, and not again", () => {
  const holds = [hold('5')];
  const run = runOf().given(running('pay', { holds }));
  expect(after(run, report(ok()))).toEqual([{ kind: 'settle_holds', holds }]);
  expect(after(run, finish)).toEqual([]);
});

test("a model call's hold is settled with its answer", () => {
  const run = runOf({ model: { use: 'default', budget: 'model' } }).given(start(), claimModel(hold('1')));
  expect(after(run, finish)).toEqual([{ kind: 'settle_holds', holds: [hold('1')] }]);
});

test('a place is released when its run waits or ends, and kept while it works', () => {
  const working = () => runOf({ concurrency: 1 }).given(start(), takeSlot);
  expect(after(working(), propose('pay'))).toEqual([]);
  expect(kindsAfter(working().given(propose('pay')), review())).toEqual(['release_slot']);
  expect(kindsAfter(working(), finish)).toEqual(['release_slot']);
});

test("a thread's turn passes at the run's end, and not for a result that comes later", () => {
  const run = runOf().given(
    start({ thread: 't' }),
    command({ type: 'start_turn', after: null }),
    propose('pay'),
    allow(),
    claim(),
  );
  expect(kindsAfter(run, cancel)).toEqual(['abort_work', 'pass_turn']);
  expect(after(run, report(ok()))).toEqual([]);
});

test('a child reports each change of its status, and nothing else', () => {
  const parent = { runId: 'parent', callId: 'call', depth: 1 };
  const run = runOf().given(
    command({
      type: 'start',
      intent: { definition: 'shop', intent: 'Help.', id: 'intent-1' },
      actor: ANN,
      parent,
    }),
  );
  expect(after(run, propose('pay'))).toEqual([]);
  expect(kindsAfter(run, review())).toEqual(['report_to_parent']);
});

test('a parent that ends has its children checked', () => {
  const run = runOf({ tools: { ask: AGENT_TOOL } }).given(
    start(),
    propose('ask'),
    allow(),
    claim({ claimant: LEDGER }),
  );
  const runId = childRunIdOf(run.state, run.call());
  expect(after(run, cancel)).toEqual([{ kind: 'abort_work' }, { kind: 'check_child', runId }]);
});

function startedBy(run, step) {
  const before = run.state;
  const work = run
    .given(step)
    .due()
    .filter(({ kind }) => kind !== 'wake');
  return newlyDue(work, before, run.state).map(({ kind, callId }) => [kind, callId]);
}

test('a call is started once, and not again at each event of the call beside it', () => {
  const run = runOf({ tools: { ask: AGENT_TOOL } }).given(start(), propose('ask', 'pay'), allow({ call: 0 }));
  const [ask, pay] = [run.call(0).callId, run.call(1).callId];
  expect(startedBy(run, claim({ call: 0, claimant: LEDGER }))).toEqual([['follow_own', ask]]);
  expect(startedBy(run, allow({ call: 1 }))).toEqual([['execution_requested', pay]]);
});
