import { expect, test } from 'vitest';
import {
  allow,
  cancel,
  claim,
  command,
  containing,
  given,
  LOST,
  ok,
  person,
  propose,
  reply,
  report,
  review,
  running,
  start,
} from '../testing/index.ts';

const cancelled = {
  type: 'run_ended',
  status: 'cancelled',
  outcome: 'Cancelled by ann.',
  output: null,
  unmet: ['the run was not finished'],
  fault: null,
  unknown: [],
} as const;
const notMade = {
  type: 'tool_result',
  ok: false,
  error: containing('The run ended'),
  cause: 'ended',
} as const;

test('a run ends once', () => {
  given(start()).when(cancel).then(cancelled).when(cancel).thenNothing();
  given(start(), reply()).when(cancel).thenNothing();
});

test('a run that waits for its turn can be cancelled, and then takes none', () => {
  given(start({ thread: 't' }))
    .when(cancel)
    .then(cancelled)
    .when(command({ type: 'start_turn', after: null }))
    .thenNothing();
});

test('a pending approval is withdrawn, and cannot be given', () => {
  given(start(), propose('pay'), review())
    .when(cancel)
    .then('approval_withdrawn', notMade, cancelled)
    .when(person('approve'))
    .thenRefused('conflict');
});

test('a verdict that comes afterwards grants nothing', () => {
  given(start(), propose('pay'), cancel).when(allow()).thenNothing();
});

test('a running read leaves nothing unknown, and its result is dropped', () => {
  given(running('look')).when(cancel).then(notMade, 'cost', cancelled).when(report(ok())).thenNothing();
});

test.each([
  ['a running write', 'pay', []],
  ['an idempotent call between attempts', 'upsert', [report(LOST)]],
])('%s is listed as unknown, and its late result is recorded', (_, tool, steps) => {
  const run = given(running(tool), steps);
  const { callId } = run.call();
  run
    .when(cancel)
    .then('tool_uncertain', 'approval_requested', 'cost', {
      ...cancelled,
      unmet: [...cancelled.unmet, `the effect of ${tool} (${callId}) is unknown`],
      unknown: [{ callId, tool }],
    })
    .when(report(ok('paid')))
    .then('approval_withdrawn', { type: 'tool_result', ok: true, result: 'paid', late: true });
});

test('the conversation has an answer for every call', () => {
  const run = given(start(), propose('look', 'upsert', 'pay'), allow({ call: 0 }), claim({ call: 0 }));
  run.given(report(ok('seen'), { call: 0 }), allow(), claim(), cancel);
  expect(run.answers()).toEqual([
    'seen',
    containing('The run ended'),
    containing('unknown whether it took effect'),
  ]);
});
