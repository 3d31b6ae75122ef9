import { describe, expect, test } from 'vitest';
import {
  allow,
  ANN,
  at,
  claim,
  containing,
  deny,
  given,
  HOUR,
  LOST,
  ok,
  person,
  propose,
  report,
  review,
  runOf,
  start,
  tickAfter,
  wait,
} from '../testing/index.ts';

const pay = { tool: 'pay', args: { amount: 10 } };
const pending = [start(), propose(pay), review()];
const byBob = { type: 'approval_decided', decision: 'approve', by: 'bob', keyId: 'key_bob' } as const;

test('a review asks a person about the exact call, until it expires', () => {
  given(start(), propose(pay))
    .when(review())
    .then(
      'permission_check',
      {
        type: 'approval_requested',
        kind: 'review',
        args: { amount: 10 },
        reason: 'too much',
        expiresAt: at(24 * HOUR),
      },
      'cost',
      { type: 'run_waiting', waitingFor: 'approval' },
    );
});

test('an approved call goes through the guard again, which may still deny it', () => {
  given(pending)
    .when(person('approve'))
    .then(byBob, 'run_resumed')
    .when(deny())
    .then('permission_check', 'tool_result');
});

test('the model reads a rejection and its note', () => {
  expect(given(pending, person('reject', { note: 'Not today.' })).answers()).toEqual([
    'Error: This call was rejected by a person. Their note: Not today.',
  ]);
});

test('the first decision wins, and only its own resend is not refused', () => {
  given(pending, person('approve', { requestId: 'one' }))
    .when(person('approve', { requestId: 'one' }))
    .thenNothing()
    .when(person('approve', { requestId: 'two' }))
    .thenRefused('conflict', 'already decided');
});

test('an approval never lands on a newer call', () => {
  given(pending, person('reject'), propose(pay), review())
    .when(person('approve', { approval: 1 }))
    .thenRefused('conflict')
    .when(person('approve', { approval: 3 }))
    .thenRefused('not_found');
});

test('two calls are decided independently, in any order', () => {
  const run = given(start(), propose(pay, pay), review({ call: 0 }), review());
  run.given(
    person('approve', { approval: 2 }),
    allow(),
    claim(),
    report(ok('paid')),
    person('reject', { approval: 1 }),
  );
  expect(run.answers()).toEqual([containing('rejected'), 'paid']);
});

test('expiry rejects, and no decision counts from then on, swept or not', () => {
  given(pending, wait(24 * HOUR))
    .when(person('approve'))
    .thenRefused('conflict', 'expired')
    .when(tickAfter(0))
    .then(
      { type: 'approval_decided', decision: 'reject', by: null },
      { type: 'tool_result', ok: false, error: containing('expired'), cause: 'denied' },
      'run_resumed',
    );
});

test('a decision must fit the approval', () => {
  given(pending)
    .when(person('happened'))
    .thenRefused('invalid', 'approve, reject')
    .when(person('reject', { args: {} }))
    .thenRefused('invalid', 'only when approving');
});

describe('an edit', () => {
  const bound = () =>
    runOf({ tools: { pay: { grant: { bind: { to: 'input.to' } } } } }).given(
      start(),
      propose(pay),
      review({ args: { amount: 10, to: 'ann' } }),
    );

  test('is what the tool gets, and the model is told', () => {
    const run = given(pending, person('approve', { args: { amount: 5 }, note: 'Half.' }), allow())
      .when(claim())
      .then({ type: 'tool_called', args: { amount: 5 }, deadline: at(15_000) })
      .given(report(ok('paid')));
    expect(run.answers()).toEqual([
      `[The approver edited the arguments. The call went on with {"amount":5}.]\n[The approver's note: Half.]\npaid`,
    ]);
  });

  test('that changes nothing is none', () => {
    bound()
      .when(person('approve', { args: { amount: 10 } }))
      .then(byBob, 'run_resumed');
  });

  test('keeps the bound arguments', () => {
    bound()
      .when(person('approve', { args: { amount: 5 } }))
      .then({ ...byBob, args: { amount: 5, to: 'ann' } }, 'run_resumed');
  });

  test.each(['eve', '\ud83d'])('cannot change one to %j', (to) => {
    bound()
      .when(person('approve', { args: { amount: 10, to } }))
      .thenRefused('unprocessable', 'to is bound');
  });
});

describe('with `separate`', () => {
  const forCarol = () =>
    runOf({ approvals: { expiresInMs: HOUR, separate: true } }).given(
      start({ onBehalfOf: 'carol' }),
      propose(pay),
    );

  test.each([
    ['the requesting key', { actor: ANN }],
    ['the person it was asked for', { actor: { name: 'carol', keyId: 'key_carol' } }],
    ['a key that speaks for that person', { onBehalfOf: 'carol' }],
  ])('%s may reject, but not approve or retry', (_, who) => {
    forCarol()
      .given(review())
      .when(person('approve', who))
      .thenRefused('forbidden')
      .when(person('reject', who))
      .then('approval_decided', 'tool_result', 'run_resumed');
    forCarol().given(allow(), claim(), report(LOST)).when(person('retry', who)).thenRefused('forbidden');
  });

  test('someone else may approve', () => {
    forCarol().given(review()).when(person('approve')).then(byBob, 'run_resumed');
  });
});
