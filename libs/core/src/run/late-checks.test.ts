import { expect, test } from 'vitest';
import { allow, at, cancel, check, checked, claim, command, LOST, MINUTE, ok } from '../testing/index.ts';
import { performs, person, reply, report, running, runOf, SECOND, wait } from '../testing/index.ts';
import { AGENT_TOOL, childIs, propose, start, type Scenario } from '../testing/index.ts';
import { LEDGER } from './state.ts';

/** A time-out of 10 s, 5 s to report, and the default `settlesWithin`. */
const SETTLES_MS = 15 * SECOND + 5 * MINUTE;
const CHECKED = { verify: [check('paid')], loop: { timeoutMs: MINUTE } };
const uncertain = [...running('pay'), report(LOST)];
const abandoned = [...uncertain, person('abandon')];
const forced = [...uncertain, person('retry', { force: true }), allow(), claim(), report(ok())];
const kinds = (run: Scenario) => run.due().map(({ kind }) => kind);

test.each([
  ['was abandoned', abandoned],
  ['was abandoned in an earlier step', [...abandoned, performs('look')].flat()],
  ['was retried by force', forced],
])("the last checks wait for a write that %s, and use none of the run's time", (_, steps) => {
  const run = runOf(CHECKED).given(steps, reply());
  expect(run.events.at(-1)).toMatchObject({ type: 'tool_settling', tool: 'pay', until: at(SETTLES_MS) });
  expect(kinds(run.given(wait(SETTLES_MS - 1)))).toEqual(['wake']);

  // A ledger that has restarted may wait longer.
  const [{ kind, ...which }] = run.given(wait(5 * MINUTE)).due();
  run.when(command({ type: kind, ...which })).then('tool_settled');
  expect(run.given(checked(true)).state.summary.status).toBe('completed');
});

test.each(['completed', 'stopped'] as const)('they wait for a write that a %s child abandoned', (status) => {
  const run = runOf({ ...CHECKED, tools: { ask: AGENT_TOOL } }).given(start(), propose('ask'), allow());
  run.given(claim({ claimant: LEDGER }), childIs({ status, settlesAt: run.now + MINUTE }), reply());
  expect(kinds(run)).toEqual(['wake']);
  expect(kinds(run.given(wait(MINUTE)))).toContain('settle_call');
});

test('a late reply ends the wait', () => {
  const run = runOf(CHECKED).given(abandoned, reply(), wait(2 * MINUTE));
  const { callId } = run.state.pastSteps[0][0];
  const { claimant } = run.events.find(({ type }) => type === 'tool_called');
  run.given(command({ type: 'record_outcome', callId, attempt: 1, claimant, outcome: ok() }), checked(true));
  expect(run.state.summary.status).toBe('completed');
});

test('nothing settles once the run has ended', () => {
  const run = runOf(CHECKED).given(abandoned, reply(), cancel, wait(SETTLES_MS));
  const { callId } = run.state.pastSteps[0][0];
  run.when(command({ type: 'settle_call', callId, attempt: 1 })).thenNothing();
});

test.each([
  ['a person has confirmed', [...uncertain, person('happened')]],
  ['ended with an error', [...running('pay'), report({ status: 'unknown', error: 'No.', result: 'No.' })]],
  ['is deduplicated', [...running('upsert'), report(LOST), wait(5 * SECOND), claim(), report(ok())]],
])('they do not wait for a write that %s', (_, steps) => {
  expect(kinds(runOf(CHECKED).given(steps, reply()))).toContain('read_requested');
});

test('a run whose checks read nothing, or that has none, is not delayed', () => {
  const ofOutput = runOf({ verify: [check('polite', { read: undefined })] }).given(abandoned, reply());
  expect(kinds(ofOutput)).toContain('read_requested');
  expect(runOf({}).given(abandoned, reply()).state.summary.status).toBe('completed');
});
