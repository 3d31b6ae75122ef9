import { expect, test } from 'vitest';
import {
  allow,
  at,
  BUSY,
  cancel,
  claim,
  deny,
  given,
  MINUTE,
  ok,
  park,
  person,
  propose,
  REFUSED,
  report,
  review,
  running,
  start,
  tickAfter,
  wait,
} from '../testing/index.ts';

const granted = [start(), propose('pay'), allow()];

test('a claim carries the arguments as judged, and a deadline 5 seconds after the time-out', () => {
  given(start(), propose({ tool: 'pay', args: { to: 'eve' } }), allow({ args: { to: 'ann' } }))
    .when(claim())
    .then({
      type: 'tool_called',
      tool: 'pay',
      args: { to: 'ann' },
      attempt: 1,
      claimant: 'executor-1',
      deadline: at(15_000),
    });
});

test.each([
  ['is not judged', [start(), propose('pay')]],
  ['was denied', [start(), propose('pay'), deny()]],
  ['waits for approval', [start(), propose('pay'), review()]],
  ['is approved, but not judged again', [start(), propose('pay'), review(), person('approve')]],
  ['is running', running('pay')],
  ['is answered', [...running('pay'), report(ok())]],
  ['has a grant a minute old', [...granted, wait(MINUTE)]],
  ['is of a parked run', [...granted, park]],
  ['is of a cancelled run', [...granted, cancel]],
  ['is of a run that is out of time', [start(), propose('pay'), wait(15 * MINUTE - 1), allow(), wait(1)]],
])('a call that %s cannot be claimed', (_, steps) => {
  given(steps).when(claim()).thenRefused('conflict', 'no live grant');
});

test('only the next attempt can be claimed', () => {
  given(granted)
    .when(claim({ attempt: 2 }))
    .thenRefused('conflict');
  given(running('pay'), report(BUSY))
    .when(claim({ attempt: 1 }))
    .thenRefused('conflict');
});

test('a claim may be sent again, but only by its claimant', () => {
  given(running('pay'))
    .when(claim({ attempt: 1 }))
    .thenNothing()
    .when(claim({ attempt: 1, claimant: 'executor-2' }))
    .thenRefused('conflict');
});

test('only the claimant can report, and only its first report counts', () => {
  given(running('pay'))
    .when(report(ok(), { claimant: 'executor-2' }))
    .thenRefused('conflict', 'was not claimed by executor-2')
    .when(report(ok('paid')))
    .then({ type: 'tool_result', ok: true, result: 'paid', attempt: 1 }, 'cost')
    .when(report(REFUSED))
    .thenNothing();
});

test('a grant unclaimed for a minute goes through the guard again', () => {
  given(granted)
    .when(tickAfter(MINUTE - 1))
    .thenNothing()
    .when(tickAfter(1))
    .then('grant_lapsed')
    .given(allow())
    .when(claim())
    .then('tool_called');
});

test('parallel calls are answered together, in the order of the calls', () => {
  const run = given(
    start(),
    propose('look', 'pay'),
    allow({ call: 0 }),
    allow(),
    claim({ call: 0 }),
    claim(),
  );
  expect(run.given(report(ok('second'))).answers()).toEqual([]);
  expect(run.given(report(ok('first'), { call: 0 })).answers()).toEqual(['first', 'second']);
});
