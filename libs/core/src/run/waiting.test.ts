import { expect, test } from 'vitest';
import {
  allow,
  claim,
  command,
  given,
  HOUR,
  LOST,
  MINUTE,
  ok,
  park,
  person,
  propose,
  report,
  review,
  start,
  tickAfter,
  unpark,
  wait,
} from '../testing/index.ts';

test('a run waits only once nothing in it can move by itself', () => {
  given(start(), propose('look', 'pay'), allow({ call: 0 }))
    .when(review())
    .then('permission_check', 'approval_requested')
    .given(claim({ call: 0 }))
    .when(report(ok(), { call: 0 }))
    .then('tool_result', 'cost', { type: 'run_waiting', waitingFor: 'approval' });
});

test('its totals are right while it waits, and the step is not billed again', () => {
  const run = given(start(), propose('pay'), review());
  expect(run.state.summary).toMatchObject({
    status: 'waiting',
    waitingFor: 'approval',
    tokens: 100,
    usd: 0.01,
  });
  expect(run.given(person('reject')).state.summary).toMatchObject({
    status: 'running',
    waitingFor: null,
    tokens: 100,
  });
});

test.each([
  ['an approval', [propose('pay'), review()], person('reject')],
  ['an unknown effect', [propose('pay'), allow(), claim(), report(LOST)], person('happened')],
  ['a halt', [park], unpark],
  [
    'an approval and a halt',
    [propose('pay'), review(), wait(HOUR), park, wait(HOUR), unpark],
    person('reject'),
  ],
])('time spent waiting for %s does not count toward the time-out', (_, waits, resume) => {
  given(start(), wait(10 * MINUTE), waits, wait(5 * HOUR), resume)
    .when(tickAfter(5 * MINUTE - 1))
    .thenNothing()
    .when(tickAfter(1))
    .then('run_ended');
});

test('the clock of a run in a thread starts with its turn', () => {
  given(start({ thread: 't' }), wait(HOUR), command({ type: 'start_turn', after: null }))
    .when(tickAfter(15 * MINUTE - 1))
    .thenNothing()
    .when(tickAfter(1))
    .then('run_ended');
});
