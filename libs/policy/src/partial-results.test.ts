// A result that was not kept whole proves nothing, so nothing may pass on what is left of it.
import {
  check,
  checked,
  lookedUp,
  needs,
  LOST,
  ok,
  performs,
  propose,
  reconciled,
} from '@belay/core/testing';
import { reply, report, running, runOf, start, wait } from '@belay/core/testing';
import { TOO_LARGE } from '@belay/contracts';
import { expect, test } from 'vitest';
import { judge } from './judge.ts';

const look = { effect: 'read' };
const LONG = `${'a'.repeat(150_000)} FRAUD ${'z'.repeat(150_000)}`;
const forbidding = (when) => ({ rules: [{ when, outcome: 'forbidden', reason: 'It is flagged.' }] });

function verdictAfter(result, when, judging = {}) {
  const run = runOf({ tools: { look, pay: { grant: forbidding(when) } } });
  const { state, now } = run.given(start(), performs('look', result), propose('pay'));
  return judge(state, state.calls[0], now, judging);
}

test.for([
  [LONG, "run.calls.exists(c, c.result.contains('FRAUD'))"],
  [{ flagged: true, LONG }, 'run.calls.exists(c, has(c.result.flagged))'],
  [{ flagged: true, LONG }, 'run.calls.exists(c, c.?result.?flagged.orValue(false))'],
  [{ flagged: true, LONG }, 'run.calls.exists(c, type(c.result) == map && c.result.flagged)'],
  [TOO_LARGE, "run.calls[0].result.contains('FRAUD')"],
])('a rule that reads such a result denies the call (%#)', ([result, when]) => {
  expect(verdictAfter(result, when)).toMatchObject({
    result: 'denied',
    reason: expect.stringContaining('the result of look is too large'),
  });
});

test.for([
  "run.calls.filter(c, c.status == 'ok').size() > 1",
  "size(run.calls + run.calls) > 2 || run.calls.exists(c, c.tool == 'pay' && c.result.flagged)",
])('a rule that does not read it is judged as ever: %s', (when) => {
  expect(verdictAfter(LONG, when).result).toBe('allowed');
});

test('a verdict of 0.1.0 replays on the excerpt', () => {
  const when = "run.calls.exists(c, c.result.contains('FRAUD'))";
  expect(verdictAfter(LONG, when, { guardVersion: 1 }).result).toBe('allowed');
});

test('a lookup that was too large to keep denies the call', () => {
  const grant = {
    ...forbidding("lookup.notes.contains('FRAUD')"),
    lookup: [{ name: 'notes', tool: 'look', args: {} }],
  };
  const { state, now } = runOf({ tools: { look, pay: { grant } } }).given(
    start(),
    propose('pay'),
    needs('notes'),
    lookedUp(ok(TOO_LARGE)),
  );

  expect(judge(state, state.calls[0], now)).toMatchObject({
    result: 'denied',
    reason: `the lookup notes failed: ${TOO_LARGE}`,
  });
});

test('a reading that was too large to keep passes no check, and has no write sent again', () => {
  const read = { tool: 'look', args: {} };
  const checking = runOf({ tools: { look }, verify: [check('clean', { read })] });
  checking.given(start(), reply(), checked(true, ok(TOO_LARGE)));
  const lost = runOf({ tools: { look, pay: { reconcile: { ...read, happened: "result.contains('7')" } } } });
  lost.given(running('pay'), report(LOST), wait(15_000), reconciled(false, ok(TOO_LARGE)));

  expect([checking.state.review.unmet, lost.state.calls[0].phase.is]).toEqual([['clean'], 'uncertain']);
});
