import { precedentsToPass } from '@belay/core';
import {
  AGENT_TOOL,
  allow,
  ANN,
  childIs,
  claim,
  command,
  containing,
  given,
  HOUR,
} from '@belay/core/testing';
import { person, propose, report, review, running, runOf, start, tickAfter } from '@belay/core/testing';
import { expect, test } from 'vitest';
import { judge } from './judge.ts';

const pay = (amount) => ({ tool: 'pay', args: { amount } });
const verdictOn = ({ state, now }) => judge(state, state.calls[0], now);
const asking = [start(), propose(pay(50)), review()];
const CASES = [
  ['rejected', [...asking, person('reject', { note: 'Not today.' })], 'denied', 'Not today.'],
  ['left to expire', [...asking, tickAfter(24 * HOUR)], 'denied', 'expired'],
  [
    'left in doubt',
    [...running(pay(50)), report({ status: 'unknown', error: 'No.', result: 'No.' })],
    'review',
    'may have',
  ],
] as const;

function childOf({ state }) {
  const parent = { runId: 'parent', callId: 'call', depth: 1, precedents: precedentsToPass(state) };
  const intent = { definition: 'shop', intent: 'Do it.', id: 'child' };
  return given(command({ type: 'start', intent, actor: ANN, parent }));
}

function parentOf({ state }) {
  const ended = (run) => ({ ...childIs()(run), precedents: precedentsToPass(state) });
  const run = runOf({ tools: { helper: AGENT_TOOL } });
  return run.given(start(), propose('helper'), allow(), claim({ claimant: 'ledger' }), ended);
}

test.each(CASES)(
  'a call that was %s binds its run, its parent and later children',
  (_, steps, result, why) => {
    const first = () => given(...steps);
    for (const related of [
      first,
      () => childOf(first()),
      () => parentOf(first()),
      () => childOf(parentOf(first())),
    ]) {
      expect(verdictOn(related().given(propose(pay(50))))).toMatchObject({ result, reason: containing(why) });
      expect(verdictOn(related().given(propose(pay(51)))).result).toBe('allowed');
    }
  },
);
