import { expect, test } from 'vitest';
import { given, propose, start } from '../testing/index.ts';
import { callIdOf } from './state.ts';

const REPLY = ['model_selected', 'prompt_assembled', 'reasoning'];

function checked(fields = {}) {
  const run = given(start());
  const { lastSeq: after } = run.state;
  const verdict = {
    callId: callIdOf(run.state, 1, 0),
    round: 1,
    result: 'allowed',
    reason: 'fine',
    spend: [],
  };
  const verdicts = [{ ...verdict, judgedAt: run.now, judgedOn: after + REPLY.length, ...fields }];
  const command = { type: 'record_checked_answer', report: propose('pay')(run), after, verdicts };
  return { run, command, verdicts };
}

test('a checked answer gives the very events of an answer and then its verdicts, and only once', () => {
  const { run, command, verdicts } = checked();
  run.when(() => command).then(...REPLY, 'permission_check');
  const apart = given(start(), propose('pay'));
  apart.execute({ type: 'record_verdicts', verdicts: verdicts.map((it) => ({ ...it, holds: [] })) });
  expect(run.events).toEqual(apart.events);
  run.when(() => command).thenNothing();
});

test.each([
  ['was given on another state', { judgedOn: 0 }],
  ['spends', { spend: [{ budget: 'money', key: '', amount: '1' }] }],
])('a verdict that %s is left out, and the check is due', (_, fields) => {
  const { run, command } = checked(fields);
  run.when(() => command).then(...REPLY);
  expect(run.due()[0]?.kind).toBe('check_requested');
});
