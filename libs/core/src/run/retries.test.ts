import { expect, test } from 'vitest';
import {
  at,
  BUSY,
  claim,
  claimRetry,
  given,
  HOUR,
  LOST,
  MINUTE,
  REFUSED,
  report,
  running,
  tickAfter,
  wait,
} from '../testing/index.ts';

const TOOLS = ['look', 'upsert', 'pay'];
const sure = { type: 'tool_attempt_failed', error: 'It is busy.', effect: 'none' } as const;
const unsure = { type: 'tool_attempt_failed', error: 'The reply was lost.', effect: 'unknown' } as const;
const failure = (error: string) => ({ type: 'tool_result', ok: false, error, cause: 'failed' }) as const;

test.each(TOOLS)(
  'a transient sure failure of %s is retried with backoff, and then goes to the model',
  (tool) => {
    given(running(tool))
      .when(report(BUSY))
      .then({ ...sure, retryAt: at(250) })
      .given(wait(256), claim())
      .when(report(BUSY))
      .then({ ...sure, retryAt: at(756) })
      .given(wait(512), claim())
      .when(report(BUSY))
      .then(sure, failure('It is busy.'), 'cost');
  },
);

test.each(TOOLS)('a permanent failure of %s goes to the model at once', (tool) => {
  given(running(tool)).when(report(REFUSED)).then('tool_attempt_failed', failure('It refused.'), 'cost');
});

test('a read with no reply is retried, and is in the end an ordinary failure', () => {
  given(running('look'), report(LOST), claimRetry, report(LOST), claimRetry)
    .when(report(LOST))
    .then(unsure, failure('The reply was lost.'), 'cost');
});

test('an idempotent call with no reply is retried, and is in the end uncertain', () => {
  given(running('upsert'))
    .when(report(LOST))
    .then({ ...unsure, retryAt: at(250) })
    .given(claimRetry, report(LOST), claimRetry)
    .when(report(LOST))
    .then(unsure, 'tool_uncertain', 'approval_requested', 'cost', 'run_waiting');
});

test('a write with no reply is never retried', () => {
  given(running('pay'))
    .when(report(LOST))
    .then(unsure, 'tool_uncertain', 'approval_requested', 'cost', 'run_waiting')
    .when(claim())
    .thenRefused('conflict');
});

test('Retry-After is honoured, unless it outlasts the run', () => {
  given(running('pay'))
    .when(report({ ...BUSY, retryAfterMs: 9000 }))
    .then({ ...sure, retryAt: at(9000) });
  given(running('pay'))
    .when(report({ ...BUSY, retryAfterMs: HOUR }))
    .then(sure, 'tool_result', 'cost');
});

test('a retry after a pause longer than a grant lives goes through the guard again', () => {
  const run = given(running('pay'), report({ ...BUSY, retryAfterMs: 10 * MINUTE }))
    .when(tickAfter(10 * MINUTE - 1))
    .thenNothing()
    .when(claim())
    .thenRefused('conflict')
    .given(wait(1))
    .when(claim())
    .thenRefused('conflict')
    .when(tickAfter(0))
    .then('grant_lapsed');
  expect(run.due()[0]?.kind).toBe('check_requested');
});
