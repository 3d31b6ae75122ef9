import { expect, test } from 'vitest';
import {
  cancel,
  claimModel,
  command,
  hold,
  MINUTE,
  park,
  propose,
  runOf,
  start,
  wait,
} from '../testing/index.ts';
import { followUps } from './follow-ups.ts';
import { modelPurpose, spentOf } from './holds.ts';

const queueUp = command({ type: 'await_budget', step: 1, round: 0, amount: '0.5' });
const endWait = (round = 1) => command({ type: 'end_budget_wait', round });
const started = () => runOf({ model: { use: 'default', budget: 'money' } }).given(start());
const kindsDue = (run) => run.due().map(({ kind }) => kind);

test('a run that waits for budget has no work for a planner, and then a new task', () => {
  const run = started();
  const [before] = run.due();
  run.when(queueUp).then({ type: 'budget_awaited', budget: 'money', amount: '0.5' });
  run.when(queueUp).thenNothing();
  run.when(command({ type: 'await_budget', step: 1, round: 1, amount: '0.5' })).thenNothing();
  expect(kindsDue(run)).toEqual(['await_budget', 'wake']);

  run.when(endWait(0)).thenNothing();
  run.when(endWait()).then('budget_wait_ended');
  run.when(endWait()).thenNothing();
  const [after] = run.due();
  expect(after).toEqual({ ...before, id: `${before.id}-after-1` });
  expect(run.given(claimModel(hold('0.5'))).due()[0]).toEqual(after);
});

test.each([
  ['cancelled', cancel],
  ['halted', park],
])('a run that is %s after its turn has come moves the line on', (_, step) => {
  const run = started().given(queueUp, endWait());
  const before = run.state;
  expect(followUps(before, run.given(step).state)).toContainEqual({
    kind: 'move_budget_line',
    budget: 'money',
  });
});

test('the wait counts toward the time-out', () => {
  expect(kindsDue(started().given(queueUp, wait(15 * MINUTE)))).toEqual(['tick']);
});

test.each([
  ['is cancelled', cancel],
  ['is halted', park],
  ['gets a reply from an earlier planner', propose('look')],
])('a run that %s leaves the line, and frees what was held for it', (_, step) => {
  const run = started().given(queueUp);
  const held = { ...hold('0.5'), runId: 'run', purpose: modelPurpose({ step: 1, round: 1 }) };
  expect(spentOf(run.state, held, 0)).toBeUndefined();
  run.given(step).when(endWait()).thenNothing();
  expect(kindsDue(run)).not.toContain('await_budget');
  expect(spentOf(run.state, held, 0)).toBe('0');
});
