import { describe, expect, test } from 'vitest';
import {
  allow,
  BUSY,
  cancel,
  claim,
  claimModel,
  deny,
  given,
  hold,
  LOST,
  MINUTE,
  ok,
  park,
  person,
  propose,
  REFUSED,
  reply,
  report,
  review,
  running,
  runOf,
  start,
  START,
  tickAfter,
  unpark,
  wait,
  type Scenario,
} from '../testing/index.ts';
import { callPurpose, modelPurpose, spentOf } from './holds.ts';

const TEN = hold('10');
const OPEN = undefined;
const paid = allow({ holds: [TEN] });

describe('a hold for a call', () => {
  const spent = (run: Scenario, held = TEN, round = 1) =>
    spentOf(
      run.state,
      { ...held, runId: '', purpose: callPurpose({ callId: run.call(0).callId, round }) },
      run.now,
    );

  test.each([
    ['its verdict may still be recorded', [], OPEN],
    ['it is granted', [paid], OPEN],
    ['it is running', [paid, claim()], OPEN],
    ['it waits for a retry', [paid, claim(), report(BUSY)], OPEN],
    ['its effect is unknown', [paid, claim(), report(LOST)], OPEN],
    ['its grant has lapsed', [paid, tickAfter(MINUTE)], OPEN],
    ['it succeeded', [paid, claim(), report(ok())], '10'],
    ['a person found that it happened', [paid, claim(), report(LOST), person('happened')], '10'],
    ['a person abandoned it', [paid, claim(), report(LOST), person('abandon')], '10'],
    ['the run was cancelled while it ran', [paid, claim(), cancel], OPEN],
    ['it surely failed', [paid, claim(), report(REFUSED)], '0'],
    [
      'it was ruled out, and its retry denied',
      [paid, claim(), report(LOST), person('retry', { force: true }), deny()],
      '0',
    ],
    ['the run was cancelled before its claim', [paid, cancel], '0'],
    ['the run was cancelled before its verdict', [cancel], '0'],
    ['another verdict was recorded', [deny()], '0'],
    ['a halt made its verdict stale', [park, unpark], '0'],
    ['a new grant took another hold', [paid, tickAfter(MINUTE), allow({ holds: [hold('10', 1)] })], '0'],
  ])('where %s', (_, steps, expected) => {
    expect(spent(given(start(), propose('pay'), steps))).toBe(expected);
  });

  test('is kept through an unknown, a new grant and a sure failure', () => {
    const run = given(start(), propose('upsert'), paid, claim(), report(LOST), tickAfter(MINUTE));
    run.given(allow({ holds: [hold('10', 1)] }), claim(), report(REFUSED));
    expect(spent(run)).toBe(OPEN);
    expect(spent(run.given(cancel, person('abandon')))).toBe('10');
  });

  test('is freed when a fallback takes over', () => {
    const run = runOf({ tools: { pay: { fallback: 'upsert' } } });
    expect(spent(run.given(running('pay', { holds: [TEN] }), report(REFUSED)))).toBe('0');
  });

  test('is not freed by a state that has not reached its round, or its call', () => {
    expect(spent(given(start(), propose('pay'), review()), TEN, 2)).toBe(OPEN);
    const purpose = callPurpose({ callId: 'call_later', round: 1 });
    expect(spentOf(given(start()).state, { ...TEN, runId: '', purpose }, START)).toBe(OPEN);
  });
});

test.each([
  ['it may still be claimed', [], OPEN],
  ['the call is in flight', [claimModel(TEN)], OPEN],
  ['the run was cancelled with the call in flight', [claimModel(TEN), cancel], OPEN],
  ['the call was answered', [claimModel(TEN), reply()], '0.01'],
  ['its planner never reported', [claimModel(TEN), wait(65_001)], '10'],
  ['the step went by without it', [propose('look')], '0'],
  ['the run ended without it', [cancel], '0'],
  ['a halt overtook its claim', [park], '0'],
])('a hold for a model call where %s', (_, steps, expected) => {
  const { state, now } = given(start(), steps);
  expect(spentOf(state, { ...TEN, runId: '', purpose: modelPurpose({ step: 1, round: 0 }) }, now)).toBe(
    expected,
  );
});
