import { expect, test } from 'vitest';
import {
  allow,
  check,
  checked,
  claim,
  containing,
  lookedUp,
  MINUTE,
  ok,
  performs,
  propose,
  REFUSED,
  reply,
  report,
  runOf,
  start,
  tickAfter,
} from '../testing/index.ts';

const PAID = { verify: [check('paid')] };
const output = { type: 'object' };
const misfit = reply({}, { outputProblem: 'it is not JSON' });
const fitting = reply({ text: '{}' }, { output: { a: 1 } });

test('an answer completes the run only once its checks have passed', () => {
  const run = runOf(PAID).given(start(), reply());
  expect(run.state.summary.status).toBe('running');
  run.when(checked(false, ok({ balance: 5 }))).then('verification', {
    type: 'correction_sent',
    unmet: ['paid'],
    text: expect.stringMatching(/"paid" failed. It expects: result.fine\n<data .*\n{"balance":5}/),
  });
  run.given(performs('pay'), reply(), checked(true));
  expect(run.state.summary).toMatchObject({ status: 'completed', outcome: 'Done.', unmet: [] });
});

test.each([
  ['that fails', checked(false)],
  ['whose read fails', checked(true, REFUSED)],
  ['with no finding', lookedUp(ok())],
])('a check %s is unmet when the limits run out', (_title, finding) => {
  const run = runOf({ ...PAID, loop: { maxSteps: 1 } }).given(start(), reply(), finding);
  expect(run.state.summary).toMatchObject({ status: 'stopped', unmet: ['paid'], fault: 'agent' });
});

test('a check whose condition does not hold has passed', () => {
  const run = runOf(PAID).given(start(), reply(), lookedUp(ok(null), { skipped: true }));
  expect(run.state.summary.status).toBe('completed');
});

test('a time-out says which checks were never made', () => {
  const run = runOf(PAID).given(start(), reply(), tickAfter(15 * MINUTE));
  expect(run.state.summary).toMatchObject({
    fault: 'tool',
    unmet: ['finish within loop.timeout', 'paid (not checked)'],
  });
});

test('a check at each step is made again at the end, and a finding from before is of no use then', () => {
  const run = runOf({ verify: [check('safe', { at: 'step' }), check('paid')] }).given(
    start(),
    performs('pay'),
  );
  const early = checked(true)(run)!;
  expect(run.due()).toMatchObject([{ name: 'safe' }, { kind: 'wake' }]);
  run
    .given(() => early, reply())
    .when(() => early)
    .thenNothing();
  expect(run.due()).toMatchObject([{ name: 'safe' }, { name: 'paid' }, { kind: 'wake' }]);
});

test('onFail: stop gives no second chance', () => {
  const run = runOf({ verify: [check('safe', { at: 'step', onFail: 'stop' })] });
  run.given(start(), performs('pay')).when(checked(false)).then('verification', 'run_ended');
  expect(run.state.summary).toMatchObject({ status: 'stopped', unmet: ['safe'] });
});

test('what is unmet stays so until it is met, and no longer', () => {
  const run = runOf({ ...PAID, output }).given(start(), fitting, checked(false), misfit);
  expect(run.state.review.unmet).toEqual(['paid', 'output']);
  run.given(fitting, tickAfter(15 * MINUTE));
  expect(run.state.summary.unmet).toEqual(['paid']);
});

test('one_shot makes a second call for its output schema, and for nothing else', () => {
  const oneShot = (more = {}) => runOf({ driver: 'one_shot', output, ...more }).given(start());
  expect(oneShot().given(misfit, fitting).state.summary).toMatchObject({
    status: 'completed',
    output: { a: 1 },
  });
  expect(oneShot().given(misfit, misfit).state.summary).toMatchObject({
    status: 'stopped',
    unmet: ['output'],
    output: null,
  });
  expect(oneShot(PAID).given(fitting, checked(false)).state.summary).toMatchObject({
    status: 'stopped',
    unmet: ['paid'],
  });
});

test('a hand-off ends the run once the calls beside it are answered, and only if it succeeded', () => {
  const run = runOf({ tools: { transfer: { grant: { ends: 'handoff' } } } });
  run.given(start(), propose('transfer'), allow(), claim(), report(REFUSED));
  run.given(propose('pay', 'transfer'), allow({ call: 1 }), allow(), claim({ call: 1 }), claim());
  run.when(report(ok('ticket 7'))).then('tool_result');
  run.given(report(ok(), { call: 1 }));
  expect(run.state.summary).toMatchObject({
    status: 'handed_off',
    outcome: containing('ticket 7'),
    fault: null,
  });
});
