import { describe, expect, test } from 'vitest';
import { alertsOf } from '../alerts.ts';
import {
  all,
  allow,
  at,
  cancel,
  childIs,
  claim,
  command,
  containing,
  given,
  hold,
} from '../testing/index.ts';
import { AGENT_TOOL, LOST, MINUTE, ok, pendingApprovals, person, propose } from '../testing/index.ts';
import { reconciled, REFUSED, reply, report, running, runOf, SECOND, settled } from '../testing/index.ts';
import { start, tickAfter, wait, type Scenario, type Step } from '../testing/index.ts';
import { spentOf } from './holds.ts';
import { LEDGER } from './state.ts';

/** A time-out of 10 s, 5 s to report, and the default `settlesWithin`. */
const SETTLES_MS = 15 * SECOND + 5 * MINUTE;
const reconcile = { tool: 'look', args: {}, happened: 'size(result) > 0' };
const held = hold('50');
const uncertain = [...running('pay', { holds: [held] }), report(LOST)];
const unanswered = report({ status: 'unknown', error: 'No reply came.', unanswered: true });
const kinds = (run: Scenario) => run.due().map(({ kind }) => kind);
const spent = (run: Scenario, it = held, purpose = `call ${run.call(0).callId} 1`) =>
  spentOf(run.state, { ...it, runId: 'run', purpose }, run.now);

describe('a reconciler', () => {
  const asked = (sketch = {}) =>
    runOf({ tools: { pay: { reconcile } }, ...sketch }).given(uncertain, wait(15 * SECOND));

  test('that says no is asked again, and its yes settles the call at once', () => {
    asked()
      .when(reconciled(false))
      .then('tool_read', { type: 'tool_settling', until: at(17 * SECOND) })
      .given(wait(2 * SECOND))
      .when(reconciled(true))
      .then('tool_read', 'tool_reconciled', 'tool_result', 'cost');
  });

  test('is believed only in a reading that began after the request could land', () => {
    const run = asked();
    const early = command(reconciled(false)(run)!);
    run
      .given(wait(5 * MINUTE), settled)
      .when(early)
      .thenNothing();
    run.when(reconciled(false)).then('tool_read', { type: 'tool_reconciled', happened: false, retry: true });
  });

  test("uses none of the run's time while it waits", () => {
    const run = asked({ loop: { timeoutMs: MINUTE } });
    while (!kinds(run).includes('settle_call')) {
      run.given(reconciled(false));
      run.now = run.call().phase.readyAt;
    }
    expect(all(run.events, 'tool_read').length).toBeLessThan(20);
    run.given(settled, reconciled(false), allow()).when(claim()).then('tool_called');
  });
});

describe("a person's retry", () => {
  test('waits until the request can no longer land', () => {
    const run = runOf({ loop: { timeoutMs: MINUTE } }).given(uncertain);
    expect(run.events.findLast(({ type }) => type === 'approval_requested').settlesAt).toBe(at(SETTLES_MS));
    run.given(person('retry'), wait(SETTLES_MS - 1));
    expect(kinds(run)).toEqual(['wake']);
    run.when(settled).thenNothing();
    run.when(unanswered).then('tool_unanswered').when(unanswered).thenNothing();
    run.given(wait(1), settled, allow()).when(claim()).then('tool_called');
  });

  test('is asked for again after the wait, if nobody listened for the reply', () => {
    const run = given(uncertain, person('retry'), wait(SETTLES_MS));
    run.when(settled).then('tool_settled', 'approval_requested', 'run_waiting');
    expect([run.due(), spent(run)]).toEqual([[], undefined]);
    run.given(person('retry'), allow()).when(claim()).then('tool_called');
  });

  test('goes at once when it is given after the wait', () => {
    const run = given(uncertain, wait(SETTLES_MS));
    expect(kinds(run)).toEqual(['settle_call']);
    run.given(settled, person('retry'), allow()).when(claim()).then('tool_called');
  });

  test('is dropped when the late reply comes', () => {
    const run = given(uncertain, person('retry'), wait(MINUTE), report(ok('paid')), wait(SETTLES_MS));
    run.when(settled).thenNothing();
    expect(run.answers()).toEqual(['paid']);
  });

  test('goes at once with force, which no other decision takes', () => {
    given(uncertain)
      .when(person('happened', { force: true }))
      .thenRefused('invalid', 'force');
    given(uncertain, person('retry', { force: true }), allow())
      .when(claim())
      .then('tool_called');
  });

  test("of a child waits for the child's write", () => {
    const run = runOf({ tools: { ask: AGENT_TOOL } }).given(start(), propose('ask'), allow());
    const stopped = childIs({ status: 'stopped', inDoubt: true, settlesAt: run.now + MINUTE });
    run.given(claim({ claimant: LEDGER }), stopped, person('retry'));
    expect(kinds(run)).toEqual(['wake']);
    run.given(wait(MINUTE)).when(settled).then('tool_settled', 'approval_requested', 'run_waiting');
    expect(kinds(run.given(person('retry')))).toContain('check_requested');
  });
});

describe('an attempt that succeeds after it was ruled out', () => {
  const second = [...uncertain, person('retry', { force: true }), allow({ holds: [held] }), claim()];
  const charge = hold('50', 1);
  const firstLands: Step = (run) => ({ ...report(ok('first'), { attempt: 1 })(run), holds: [charge] });
  const charged = (run: Scenario) => [spent(run), spent(run, charge, `late ${run.call(0).callId} 1`)];

  test('is recorded only with a hold of its own', () => {
    given(second)
      .when(report(ok(), { attempt: 1 }))
      .thenNothing();
  });

  test('keeps the run from going on until the other reports, and the repeat is told', () => {
    const run = given(second, firstLands);
    expect(kinds(run)).toEqual(['wake']);
    run
      .when(report(ok('second')))
      .then('tool_result', 'effect_repeated')
      .given(reply());

    expect(run.state.summary).toMatchObject({ status: 'completed', unmet: [containing('more than once')] });
    expect(run.events.flatMap(alertsOf).map(({ type }) => type)).toContain('effect_repeated');
    expect(charged(run)).toEqual(['50', '50']);
  });

  test('is a repeat after the end too', () => {
    const run = given(second, report(ok('second')), reply(), firstLands);
    expect(run.state.summary.unmet).toEqual([containing('more than once')]);
    expect(charged(run)).toEqual(['50', '50']);
  });

  test('is charged once if the other surely fails', () => {
    const run = given(second, firstLands, report(REFUSED), reply());
    expect([run.state.summary.unmet, charged(run)]).toEqual([[], ['0', '50']]);
  });

  test('lets the run go on if the other never reports', () => {
    const run = given(second, firstLands);
    run.when(tickAfter(15 * SECOND)).then('tool_attempt_failed', 'tool_uncertain');
    expect([kinds(run)[0], charged(run)]).toEqual(['plan_requested', ['50', '50']]);
  });
});

test('an error from a write that may have acted is read by the model, stays spent, and starts no fallback', () => {
  const run = runOf({ tools: { pay: { fallback: 'upsert' } } }).given(running('pay', { holds: [held] }));
  run
    .when(report({ status: 'unknown', error: 'No mail server.', result: 'No mail server.' }))
    .then('tool_attempt_failed', 'tool_result', 'cost');
  expect(run.answers()).toEqual([expect.stringMatching(/No mail server.*unknown whether/s)]);
  expect([spent(run), run.call().phase.status]).toEqual(['50', 'unknown']);
});

describe('a question about a write', () => {
  test.each([
    ['was asked', {}, uncertain],
    ['is running', {}, running('pay', { holds: [held] })],
    ['is with its reconciler', { reconcile }, uncertain],
    ['waits to be retried', {}, [...uncertain, person('retry')]],
  ])('that %s outlives its run, and keeps its hold', (_, pay, steps) => {
    const run = runOf({ tools: { pay } }).given(steps, cancel);
    expect(pendingApprovals(run.events)).toMatchObject([{ kind: 'uncertain' }]);
    expect(spent(run)).toBeUndefined();
  });

  test.each([
    ['happened', '50'],
    ['abandon', '50'],
    ['retry', '0'],
  ])('takes %s after the end, which makes no call and spends %s', (decision, amount) => {
    const run = given(uncertain, cancel, wait(SETTLES_MS), person(decision));
    expect([run.due(), spent(run), pendingApprovals(run.events)]).toEqual([[], amount, []]);
    run.when(claim()).thenRefused('conflict').when(person(decision)).thenRefused('conflict');
  });

  test('frees nothing after the end while the request may still land', () => {
    expect(spent(given(uncertain, cancel, person('retry'), wait(SETTLES_MS)))).toBe('50');
    expect(spent(given(uncertain, cancel, person('retry', { force: true })))).toBe('0');
  });

  test.each([
    [ok(), '50'],
    [REFUSED, '0'],
  ])('is withdrawn after the end by a late %j', (outcome, amount) => {
    const run = given(uncertain, cancel).when(report(outcome)).then('approval_withdrawn', 'tool_result');
    expect(spent(run)).toBe(amount);
  });
});
