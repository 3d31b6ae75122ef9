import { expect, test } from 'vitest';
import {
  command,
  HOUR,
  person,
  propose,
  review,
  runOf,
  start,
  takeSlot,
  tickAfter,
} from '../testing/index.ts';

const kinds = (run) => run.due().map(({ kind }) => kind);

test('without a place a run does nothing, and its clock stands still', () => {
  const run = runOf({ concurrency: 1 }).given(start()).when(tickAfter(HOUR)).thenNothing();
  expect(kinds(run)).toEqual(['take_slot', 'wake']);
  expect(kinds(run.given(takeSlot))).toEqual(['plan_requested', 'wake']);
});

test("a run asks for a place only once it has its thread's turn", () => {
  const run = runOf({ concurrency: 1 })
    .given(start({ thread: 't' }))
    .when(takeSlot)
    .thenNothing();
  expect(kinds(run.given(command({ type: 'start_turn', after: null })))).toEqual(['take_slot', 'wake']);
});

test('a run that waits gives up its place, and its old ticket gets it no other', () => {
  const run = runOf({ concurrency: 1 }).given(start(), takeSlot, propose('pay'), review());
  run.when(takeSlot).thenNothing();
  run
    .given(person('approve'))
    .when(command({ type: 'take_slot', ticket: 0 }))
    .thenNothing();
  expect(kinds(run)).toEqual(['take_slot', 'wake']);
  expect(kinds(run.given(takeSlot))).toEqual(['check_requested', 'wake']);
});
