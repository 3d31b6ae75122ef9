import { expect, test } from 'vitest';
import { allow, cancel, claim, given, ok, performs, propose, report, start, wait } from '../testing/index.ts';
import { writesOf } from './writes.ts';

const toolsOf = ({ state }) =>
  writesOf(state.summary.runId, new Map([[state.summary.runId, state]])).map(({ ref }) => ref.tool);

test('a later step is newer, though the clock went back', () => {
  const run = given(start(), performs('pay'), performs('look'), wait(-5000), performs('upsert'), cancel);
  expect(toolsOf(run)).toEqual(['upsert', 'pay']);
});

test('within a step, the call that was made last is the newest', () => {
  const run = given(start(), propose('pay', 'upsert'), allow({ call: 0 }), allow({ call: 1 }));
  run.given(claim({ call: 1 }), report(ok(), { call: 1 }), wait(5));
  run.given(claim({ call: 0 }), report(ok(), { call: 0 }), cancel);
  expect(toolsOf(run)).toEqual(['pay', 'upsert']);
});
