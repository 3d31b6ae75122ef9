// What `select` keeps from the model reaches no model by another way, and stays in the log.
import { expect, test } from 'vitest';
import { assemblePrompt } from '../prompt/assemble.ts';
import { check, checked, ok, reconciled, reply, report, running, runOf } from '../testing/index.ts';
import { LOST, start, wait } from '../testing/index.ts';

const WHOLE = { id: 'ref-7', card: '4242' };
const SELECTED = { ...ok(WHOLE), selected: 'ref-7' };
const select = 'result.id';
const promptOf = (run) => JSON.stringify(assemblePrompt(run.state, []).messages);
const logged = (run, type) => run.events.findLast((event) => event.type === type);

test('a failed check quotes the selection', () => {
  const read = { tool: 'look', args: {} };
  const run = runOf({ tools: { look: { effect: 'read', select } }, verify: [check('paid', { read })] });
  run.given(start(), reply(), checked(false, SELECTED));

  expect(promptOf(run)).toContain('ref-7');
  expect(promptOf(run)).not.toContain('4242');
  expect(logged(run, 'verification').result).toEqual(WHOLE);
});

test("a reconciler's reading does not stand in for a result that has a select", () => {
  const reconcile = { tool: 'look', args: {}, happened: 'true' };
  const run = runOf({ tools: { look: { effect: 'read' }, pay: { reconcile, select } } });
  run.given(running('pay'), report(LOST), wait(15_000), reconciled(true, ok(WHOLE)));

  expect(promptOf(run)).toContain('took effect');
  expect(promptOf(run)).not.toContain('4242');
  expect(logged(run, 'tool_result').result.found).toEqual(WHOLE);
});

test('the outcome of a hand-off, which a parent or a later turn reads, quotes the selection', () => {
  const run = runOf({ tools: { pay: { select, grant: { ends: 'handoff' } } } });
  run.given(running('pay'), report(SELECTED));

  expect(run.state.summary.outcome).toBe('Handed off through pay: ref-7');
});

test('the log keeps a result that failedWhen took for a failure', () => {
  const failure = { status: 'failed', error: 'It failed: ref-7', transient: false, withheld: WHOLE };
  const run = runOf({ tools: { pay: { select } } }).given(running('pay'), report(failure));

  expect(promptOf(run)).not.toContain('4242');
  expect(logged(run, 'tool_attempt_failed').withheld).toEqual(WHOLE);
});
