import { LIMITS } from '@belay/contracts';
import { expect, test } from 'vitest';
import {
  allow,
  claim,
  claimRetry,
  given,
  ok,
  propose,
  report,
  runOf,
  SECOND,
  start,
  tickAfter,
  type Step,
} from '../testing/index.ts';

const CRASHED = { status: 'failed', fault: 'runtime', unmet: ['work that a worker can survive'] };
const retake =
  (takeId: string): Step =>
  (run) => ({ type: 'retake', taskId: run.due()[0].id, takeId });
const retakes = (name: string) =>
  Array.from({ length: LIMITS.crashes - 1 }, (_, index) => retake(name + index));

test('work that keeps being started anew ends its run; a resend and other work do not count', () => {
  const run = given(start(), retakes('plan')).when(retake('plan0')).thenNothing();
  run.given(propose('look'), retakes('check'));
  expect(run.state.summary.status).toBe('running');
  expect(run.given(retake('last')).state.summary).toMatchObject(CRASHED);
});

test('a tool whose executor keeps going silent ends the run, unless it has worked since', () => {
  const silences = Array.from({ length: LIMITS.crashes - 1 }, () => [
    tickAfter(15 * SECOND),
    claimRetry,
  ]).flat();
  const run = runOf({ tools: { look: { effect: 'read', attempts: 100 } } }).given(start());
  run.given(propose('look'), allow(), claim(), silences, report(ok()));
  run.given(propose('look'), allow(), claim(), silences);
  expect(run.given(tickAfter(15 * SECOND)).state.summary).toMatchObject(CRASHED);
});
