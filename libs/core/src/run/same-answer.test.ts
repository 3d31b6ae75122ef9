import { expect, test } from 'vitest';
import { check, checked, containing, ok, performs, reply, runOf, start } from '../testing/index.ts';

const unfit = (text) => reply({ text }, { outputProblem: 'it is not JSON' });
const withOutput = () => runOf({ output: { type: 'object' } }).given(start());
const withCheck = () => runOf({ verify: [check('paid')] }).given(start());
const claimsDone = (found = 'unpaid') => [reply(), checked(false, ok(found))];

test('the third answer in a row that misses `output` in the same words stops the run', () => {
  const run = withOutput().given(performs('look'), unfit('Fine.'), unfit('Fine.'));
  expect(run.state.summary.status).toBe('running');
  expect(run.given(unfit('Fine.')).state.summary).toMatchObject({
    status: 'stopped',
    fault: 'agent',
    unmet: ['output'],
    outcome: containing('the same answer 3 times'),
  });
});

test.each([
  ['nothing', []],
  ['the same call, with the same result,', performs('look')],
])('so does the third that fails a check with %s in between', (_what, between) => {
  const run = withCheck().given(between, claimsDone(), between, claimsDone(), between);
  expect(run.state.summary.status).toBe('running');
  expect(run.given(claimsDone()).state.summary).toMatchObject({ status: 'stopped', unmet: ['paid'] });
});

test.each([
  ['the answer', () => withOutput().given(['a', 'a', 'b', 'b', 'a'].map(unfit))],
  ['what the check found', () => withCheck().given(['3 left', '2 left', '1 left'].flatMap(claimsDone))],
  [
    'the work in between',
    () =>
      withCheck().given(
        [1, 2, 3, 4].flatMap((n) => [...performs({ tool: 'pay', args: { n } }), ...claimsDone()]),
      ),
  ],
])('a run goes on while %s changes', (_what, play) => {
  expect(play().state.summary.status).toBe('running');
});
