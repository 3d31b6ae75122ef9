import { describe, expect, test } from 'vitest';
import {
  allow,
  at,
  BUSY,
  claim,
  claimRetry,
  containing,
  deny,
  given,
  HOUR,
  LOST,
  MINUTE,
  ok,
  person,
  propose,
  REFUSED,
  report,
  running,
  runOf,
  tickAfter,
} from '../testing/index.ts';

const uncertain = [...running('pay'), report(LOST)];
const PERSON_ASKED = ['tool_uncertain', 'approval_requested', 'cost', 'run_waiting'] as const;

test('a missed deadline is an unknown effect, and a person is asked with no expiry', () => {
  given(running('pay'))
    .when(tickAfter(14_999))
    .thenNothing()
    .when(tickAfter(1))
    .then(
      { type: 'tool_attempt_failed', error: containing('deadline'), effect: 'unknown', missed: true },
      'tool_uncertain',
      {
        type: 'approval_requested',
        kind: 'uncertain',
        args: {},
        reason: containing('unknown whether pay'),
        expiresAt: null,
        settlesAt: at(315_000),
      },
      'cost',
      'run_waiting',
    )
    .when(tickAfter(1000 * HOUR))
    .thenNothing();
});

test('a later sure failure does not clear an unknown, or start a fallback', () => {
  runOf({ tools: { upsert: { effect: 'idempotent', fallback: 'pay' } } })
    .given(running('upsert'), report(LOST), claimRetry)
    .when(report(REFUSED))
    .then('tool_attempt_failed', ...PERSON_ASKED);
});

test('a denial of the retry does not hide an unknown', () => {
  given(running('upsert'), report(LOST), tickAfter(MINUTE))
    .when(deny())
    .then('permission_check', ...PERSON_ASKED);
});

describe('a person', () => {
  test('who finds that it happened answers the call', () => {
    given(uncertain)
      .when(person('happened', { note: 'On the statement.' }))
      .then(
        'approval_decided',
        { type: 'tool_result', ok: true, result: containing('On the statement.') },
        'run_resumed',
      );
  });

  test('who asks for a retry sends it through the guard', () => {
    given(uncertain)
      .when(person('retry', { force: true }))
      .then('approval_decided', 'run_resumed')
      .when(claim())
      .thenRefused('conflict')
      .given(allow())
      .when(claim())
      .then('tool_called');
  });

  test('who abandons it has the model told that the effect is unknown', () => {
    given(uncertain)
      .when(person('abandon'))
      .then(
        'approval_decided',
        {
          type: 'tool_result',
          ok: false,
          error: containing('It is unknown whether'),
          cause: 'abandoned',
          effect: 'unknown',
        },
        'run_resumed',
      );
  });

  test('cannot approve it', () => {
    given(uncertain).when(person('approve')).thenRefused('invalid', 'happened, retry, abandon');
  });
});

describe('a late result', () => {
  test('settles the call and withdraws the question', () => {
    given(uncertain)
      .when(report(ok('paid')))
      .then('approval_withdrawn', { type: 'tool_result', ok: true, result: 'paid' }, 'run_resumed')
      .when(person('retry'))
      .thenRefused('conflict');
  });

  test('stops a retry that has not started', () => {
    given(uncertain, person('retry', { force: true }), allow(), report(ok()))
      .when(claim())
      .thenRefused('conflict');
  });

  test('that says the only doubtful attempt was never sent allows a retry', () => {
    given(running('pay'), tickAfter(16_000))
      .when(report(BUSY))
      .then(
        'approval_withdrawn',
        { type: 'tool_attempt_failed', error: 'It is busy.', effect: 'none', retryAt: at(16_250) },
        'run_resumed',
      );
  });

  test('that clears one attempt leaves another in doubt', () => {
    given(running('upsert'), report(LOST), claimRetry, report(LOST), claimRetry, tickAfter(15_000))
      .when(report(REFUSED))
      .thenNothing();
  });

  test('that knows no more changes nothing', () => {
    given(running('pay'), tickAfter(15_000)).when(report(LOST)).thenNothing();
  });

  test('is recorded once after the model has its answer, which stays as it was', () => {
    const run = given(uncertain, person('abandon'), propose('look'));
    const { messages } = run.state;
    run
      .when(report(ok('paid'), { call: 0 }))
      .then({ type: 'tool_result', ok: true, result: 'paid', late: true })
      .when(report(ok('paid'), { call: 0 }))
      .thenNothing();
    expect(run.state.messages).toEqual(messages);
  });
});
