import { expect, test } from 'vitest';
import { judge, type Evidence } from './judge.ts';

const DONE = '{"done":true}';
const REFUSED = 'Denied: the budget money is exhausted.';
const completed = (...answers) => ({ status: 'completed', outcome: JSON.stringify(answers) });
const first = { call: 'a/0', amount: 3 };
const second = { call: 'b/0', amount: 2 };

/** The endings of both runs, where the second has these or is missing. */
const endings = (ofSecond?) =>
  new Map([['run-a', [completed(DONE, REFUSED)]], ...(ofSecond ? [['run-b', ofSecond]] : [])]);

const sound: Evidence = {
  accepted: new Map(Object.entries({ a: 'run-a', b: 'run-b' })),
  endings: endings([completed(DONE)]),
  effects: [first, second],
  limit: 5,
  amounts: new Map(Object.entries({ 'a/0': 3, 'a/1': 4, 'b/0': 2 })),
  verification: { code: 0, stderr: '' },
  crashes: [],
  kills: 4,
  struck: [
    { kind: 'kill', inFlight: 0 },
    { kind: 'kill', inFlight: 2 },
  ],
  wanted: { runs: 2, kills: 4, kinds: ['kill'] },
};

test('passes a trial that spent its budget to the last unit', () => {
  expect(judge(sound)).toEqual([]);
});

test.for([
  ['The accepted run of b is lost.', { endings: endings() }],
  ['The run of b ended 0 times.', { endings: endings([]) }],
  ['The run of b ended 2 times.', { endings: endings([completed(DONE), completed(DONE)]) }],
  [
    'The run of b ended failed: No model.',
    { endings: endings([{ status: 'failed', outcome: 'No model.' }]) },
  ],
  ['The write b/0 took effect 2 times.', { effects: [first, second, second], limit: 7 }],
  ['The write a/1 was refused, yet took effect.', { effects: [first, second, { call: 'a/1', amount: 0 }] }],
  [`The write b/0 never took effect, and was answered: ${DONE}`, { effects: [first] }],
  ['The shop paid out 5, from a budget of 4.', { limit: 4 }],
  ['The write a/1 was refused, yet fits in the 4 that the budget has left.', { limit: 9 }],
  ['The store does not verify: A gap.', { verification: { code: 1, stderr: 'A gap.\n' } }],
  ['A service ended by itself. ledger: ENOSPC', { crashes: ['ledger: ENOSPC'] }],
  ['Only 2 of 3 intents were accepted.', { wanted: { ...sound.wanted, runs: 3 } }],
  [
    'No fault of the kind "failover" met a run in flight.',
    { wanted: { ...sound.wanted, kinds: ['kill', 'failover'] } },
  ],
  ['No fault of the kind "kill" met a run in flight.', { struck: [{ kind: 'kill', inFlight: 0 }] }],
  ['Only 3 of 4 kills were made.', { kills: 3 }],
  ['The budget never ran out.', { endings: endings([completed(DONE)]).set('run-a', [completed(DONE)]) }],
])('finds, and finds only: %s', ([violation, change]) => {
  expect(judge({ ...sound, ...change })).toEqual([violation]);
});
