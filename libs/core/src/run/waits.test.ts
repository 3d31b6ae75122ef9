import { expect, test } from 'vitest';
import {
  AGENT_TOOL,
  allow,
  at,
  childIs,
  claim,
  HOUR,
  park,
  propose,
  runOf,
  start,
  START,
  takeSlot,
  tickAfter,
  wait,
} from '../testing/index.ts';
import { isIdle } from './due.ts';
import { followUps } from './follow-ups.ts';
import { LEDGER, timeoutAt } from './state.ts';

const connection = { kind: 'wait', ms: 72 * HOUR, signal: { event: 'parcel.arrived', key: 'args.order' } };
const tools = { parcel: { effect: 'read', connection }, delegate: AGENT_TOOL };
const found = { id: 'scan', by: 'ann', receivedAt: at(0), data: { kg: 2 }, isOwed: true };
const follow =
  (fields = {}) =>
  (run) => ({ type: 'follow_wait', callId: run.call().callId, key: '7', lookedAt: run.now, ...fields });
const claimed = (tool) => [propose(tool), allow(), claim({ claimant: LEDGER })];
const waiting = () => runOf({ tools }).given(start(), claimed('parcel'), follow());

test('a run that waits is looked at only at the time-out, and uses none of its own', () => {
  const run = waiting();

  expect(run.state.summary).toMatchObject({
    status: 'waiting',
    waitingFor: 'event',
    waits: [{ tool: 'parcel', event: 'parcel.arrived', key: '7', until: at(72 * HOUR) }],
  });
  expect([isIdle(run.state), run.due()]).toEqual([true, [{ kind: 'wake', at: START + 72 * HOUR }]]);
  run
    .given(wait(71 * HOUR))
    .when(follow({ found }))
    .then('wait_ended', 'tool_result', 'run_resumed');
  expect(timeoutAt(run.state) - run.now).toBe(run.state.limits.timeoutMs);
  expect(run.state.summary.waits).toBeUndefined();
});

test('only one of the signal and the time-out answers', () => {
  const [early, late] = [waiting(), waiting()];
  early
    .given(wait(72 * HOUR), follow({ found }))
    .when(follow())
    .thenNothing();
  late
    .given(wait(72 * HOUR), follow())
    .when(follow({ found }))
    .thenNothing();

  expect([early.answers(), late.answers()]).toEqual([
    ['{"arrived":true,"data":{"kg":2}}'],
    ['{"arrived":false}'],
  ]);
});

test('time alone ends no wait for a signal, since one may be stored, and the look is tried until it is made', () => {
  const run = waiting()
    .when(tickAfter(73 * HOUR))
    .thenNothing();

  run.when(follow({ lookedAt: START })).thenNothing();
  expect(run.due()).toMatchObject([{ kind: 'end_wait' }, { kind: 'wake' }]);
});

test('a signal is recorded during a halt, and the run stays parked', () => {
  const run = waiting().given(park).when(follow({ found })).then('wait_ended', 'tool_result');

  expect(run.state.summary.waitingFor).toBe('halt');
});

test('a run gives up its place while it waits', () => {
  const run = runOf({ tools, concurrency: 1 }).given(start(), takeSlot, claimed('parcel'));
  const before = run.state;

  expect(followUps(before, run.given(follow()).state)).toContainEqual({ kind: 'release_slot' });
});

test('the parent of a child that waits is idle too, with its clock stopped', () => {
  const run = runOf({ tools }).given(
    start(),
    claimed('delegate'),
    childIs({ status: 'waiting', waitingFor: 'time' }),
  );

  expect([run.state.summary.waitingFor, isIdle(run.state), timeoutAt(run.state)]).toEqual([
    'time',
    true,
    Infinity,
  ]);
});
