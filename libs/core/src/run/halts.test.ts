import { expect, test } from 'vitest';
import {
  allow,
  claim,
  command,
  given,
  MINUTE,
  ok,
  park,
  person,
  propose,
  report,
  review,
  running,
  start,
  START,
  tickAfter,
  unpark,
} from '../testing/index.ts';

test('a parked run waits, with nothing due but a look at its halt', () => {
  const run = given(start())
    .when(park)
    .then(
      { type: 'run_parked', haltId: 'halt_1', reason: 'bob halted everything.' },
      { type: 'run_waiting', waitingFor: 'halt' },
    )
    .when(park)
    .thenNothing();
  expect(run.due()).toEqual([
    { kind: 'check_halt', haltId: 'halt_1' },
    { kind: 'wake', at: START + 2000 },
  ]);
});

test('only the end of its own halt lets it go on', () => {
  given(start(), park)
    .when(command({ type: 'unpark', haltId: 'halt_2' }))
    .thenNothing()
    .when(unpark)
    .then('run_unparked', 'run_resumed')
    .when(unpark)
    .thenNothing();
});

test('a call that is running finishes, and only then does the run wait', () => {
  given(running('pay'))
    .when(park)
    .then('run_parked')
    .when(report(ok()))
    .then('tool_result', 'cost', 'run_waiting');
});

test('a grant does not outlive a long halt', () => {
  given(start(), propose('pay'), allow(), park)
    .when(tickAfter(MINUTE))
    .then('grant_lapsed')
    .given(unpark)
    .when(claim())
    .thenRefused('conflict');
});

test('a verdict on what was looked up before the halt is stale', () => {
  given(start(), propose('pay'), park, unpark)
    .when(allow({ round: 1 }))
    .thenNothing();
});

test('an approval given during a halt starts nothing', () => {
  const run = given(start(), propose('pay'), review(), park).when(person('approve')).then('approval_decided');
  expect(run.due().map(({ kind }) => kind)).toEqual(['check_halt', 'wake']);
});

test('after the halt, a run goes back to waiting for its approval', () => {
  given(start(), propose('pay'), review(), park)
    .when(unpark)
    .then('run_unparked', { type: 'run_waiting', waitingFor: 'approval' });
});
