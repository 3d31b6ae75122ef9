import { expect, test } from 'vitest';
import {
  allow,
  at,
  claim,
  command,
  containing,
  LOST,
  ok,
  reconciled,
  REFUSED,
  report,
  running,
  runOf,
  settled,
  START,
  wait,
  type ToolSketch,
} from '../testing/index.ts';

const reconcile = { tool: 'look', args: {}, happened: 'size(result) > 0' };
const lost = (pay: ToolSketch = {}) =>
  runOf({ tools: { pay: { reconcile, ...pay } } }).given(running('pay'), report(LOST));
const pastDeadline = wait(15_000);
const pastSettling = [wait(315_000), settled];

test('the reconciler is asked at the deadline, and no earlier reading counts', () => {
  const run = lost();
  expect(run.events.at(-1)).toMatchObject({ type: 'tool_uncertain', reconcileAt: at(15_000) });
  expect(run.given(wait(14_999)).due()).toEqual([{ kind: 'wake', at: START + 15_000 }]);
  run.when(reconciled(false)).thenNothing();
  expect(run.given(wait(1)).due()[0]).toMatchObject({
    kind: 'read_requested',
    purpose: 'reconcile',
    tool: 'look',
  });
});

test('an effect that is found answers the call', () => {
  lost()
    .given(pastDeadline)
    .when(reconciled(true, ok(['receipt'])))
    .then(
      'tool_read',
      { type: 'tool_reconciled', happened: true, retry: false },
      { type: 'tool_result', ok: true, result: { note: containing('took effect'), found: ['receipt'] } },
      'cost',
    );
});

test('an effect that is not found is tried again, through the guard', () => {
  lost()
    .given(pastSettling)
    .when(reconciled(false))
    .then('tool_read', { type: 'tool_reconciled', happened: false, retry: true })
    .when(claim())
    .thenRefused('conflict')
    .given(allow())
    .when(claim())
    .then('tool_called');
});

test('a reading about the first attempt says nothing of the second', () => {
  const run = lost().given(pastSettling);
  const first = command(reconciled(false)(run)!);
  run.given(first, allow(), claim(), report(LOST), pastSettling).when(first).thenNothing();
});

test('with no attempt left, an effect that is not found is a sure failure', () => {
  lost({ attempts: 1, fallback: 'upsert' })
    .given(pastSettling)
    .when(reconciled(false))
    .then('tool_read', { type: 'tool_reconciled', happened: false, retry: false }, 'fallback_selected');
});

test.each([
  ['fails', reconciled(false, REFUSED)],
  ['cannot read its result', reconciled(undefined)],
])('a person is asked if the reconciler %s', (_, reading) => {
  lost().given(pastDeadline).when(reading).then('tool_read', 'approval_requested', 'cost', 'run_waiting');
});

test('a late result goes before the reconciler', () => {
  lost().given(pastDeadline, report(ok())).when(reconciled(false)).thenNothing();
});
