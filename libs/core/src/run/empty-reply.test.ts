import { expect, test } from 'vitest';
import { allow, claim, deny, given, ok, performs, reply, report, runOf, start } from '../testing/index.ts';

const empty = reply({ text: ' \n' });
const saidBesideCall = reply({ text: 'I have refunded you.', calls: [{ tool: 'pay', args: {} }] });
const FAILED = { status: 'failed', fault: 'model', unmet: ['an answer from the model'] };

test.each(['loop', 'one_shot'] as const)('after an empty reply, a %s run asks once more', (driver) => {
  const run = runOf({ driver }).given(start(), empty);
  expect(run.state.messages.at(-1)?.text).toContain('empty');
  expect(run.given(reply()).state.summary).toMatchObject({
    status: 'completed',
    outcome: 'Done.',
    unmet: [],
  });
});

test('two in a row fail the run', () => {
  expect(given(start(), empty, empty).state.summary).toMatchObject(FAILED);
});

test('two with a call between them do not', () => {
  expect(given(start(), empty, performs('look'), empty).state.summary.status).toBe('running');
});

test('a model that has nothing to add is taken at what it said beside its last call', () => {
  const run = given(start(), saidBesideCall, allow(), claim(), report(ok()), empty, empty);
  expect(run.state.summary).toMatchObject({ status: 'completed', outcome: 'I have refunded you.' });
});

test('but not if that call did not succeed', () => {
  expect(given(start(), saidBesideCall, deny(), empty, empty).state.summary).toMatchObject(FAILED);
});

test('an empty reply is no `output`, even where the schema takes any string', () => {
  const blank = reply({ text: '' }, { output: '' });
  const run = runOf({ output: { type: 'string' } });
  run.given(start(), saidBesideCall, allow(), claim(), report(ok()), blank, blank);
  expect(run.state.summary).toMatchObject(FAILED);
});
