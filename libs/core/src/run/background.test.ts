import { LIMITS } from '@belay/contracts';
import { expect, test } from 'vitest';
import { contributionOf } from '../conversation/contribution.ts';
import { assemblePrompt } from '../prompt/assemble.ts';
import { compactToFit } from '../prompt/compaction.ts';
import {
  allow,
  ANN,
  cancel,
  check,
  checked,
  claim,
  command,
  hold,
  HOUR,
  LOST,
  MINUTE,
  modelFails,
  ok,
  park,
  performs,
  person,
  propose,
  reply,
  report,
  review,
  runOf,
  start,
  tickAfter,
  unpark,
} from '../testing/index.ts';
import { isIdle } from './due.ts';
import { inheritanceOf, isForkPoint } from './fork.ts';
import { spentOf } from './holds.ts';
import { allCalls, isOver } from './state.ts';
import { withdrawalOutcome } from './withdrawal.ts';

const turn = (pending = []) => command({ type: 'start_turn', after: null, pending });
const runWith = (sketch = {}) => runOf({ background: true, ...sketch });
const begun = (sketch = {}) => runWith(sketch).given(start({ thread: 't' }), turn());
const left = (sketch = {}) => begun(sketch).given(propose('pay'), review());
const ended = (sketch = {}) => left(sketch).given(reply());
const kinds = (run) => run.due().map(({ kind }) => kind);
const withdraw = (run) => ({ type: 'withdraw_call', callId: run.call(0).callId, by: 'later' });
const close = (run) => ({
  type: 'record_result_turn',
  callId: run.call(0).callId,
  closing: { resultRunId: 'next' },
});
const told = (run) => withdrawalOutcome(run.call(0), undefined, 'later');

test('a review lets the model go on, and the call outlives the run', () => {
  const run = begun().given(propose('pay'));
  run.when(review()).then('permission_check', 'approval_requested', 'call_pending', 'cost');
  run.given(reply());
  expect(run.state.summary).toMatchObject({ status: 'completed', pending: [{ tool: 'pay' }] });
  expect([isOver(run.state), isIdle(run.state)]).toEqual([false, true]);
  expect(contributionOf(run.state)).toMatchObject({ isFinal: false, calls: [{ status: 'pending' }] });
});

test('without a thread the call holds its run', () => {
  expect(runWith().given(start(), propose('pay'), review()).state.summary.status).toBe('waiting');
});

test('an approved call is granted, paid for and answered once, and leaves the messages as they were', () => {
  const run = ended();
  const { messages } = run.state;
  const held = { ...hold('5'), purpose: `call ${run.call().callId} 2` };
  run.given(person('approve'), allow({ holds: [hold('5')] }));
  expect(spentOf(run.state, held, run.now)).toBeUndefined();
  run.given(claim(), report(ok('paid')));
  expect(kinds(run)).toContain('start_result_turn');
  run.when(close).then({ type: 'pending_closed', resultRunId: 'next', last: true });
  run.when(close).thenNothing();
  expect([isOver(run.state), spentOf(run.state, held, run.now)]).toEqual([true, '5']);
  expect(run.state.messages).toEqual(messages);
  expect(contributionOf(run.state).calls).toMatchObject([{ status: 'ok', result: 'paid' }]);
});

test('a call that is approved during its turn runs beside the model, and keeps its place among the calls', () => {
  const run = left().given(performs('look'), performs('upsert'), person('approve'));
  expect(kinds(run)).toEqual(['check_requested', 'plan_requested', 'wake']);
  run.given(allow({ call: 0 }), claim({ call: 0 }), report(ok(), { call: 0 }), close, reply());
  expect(allCalls(run.state).map(({ tool, phase }) => `${tool} ${phase.status}`)).toEqual([
    'pay ok',
    'look ok',
    'upsert ok',
  ]);
  expect(run.answers()).toEqual([expect.stringMatching(/^Pending/), 'done', 'done']);
  expect(isOver(run.state)).toBe(true);
});

test('a later write of the step whose rule reads earlier calls is judged once the first is pending', () => {
  const rules = [{ when: 'size(run.calls) > 5', outcome: 'forbidden', reason: 'many' }];
  const run = begun({ tools: { upsert: { grant: { rules } } } }).given(
    propose('pay', 'upsert'),
    review({ call: 0 }),
  );
  expect(kinds(run)).toEqual(['check_requested', 'wake']);
});

test('an expiry is a result, and a halt stops an approved call', () => {
  expect(kinds(ended().given(tickAfter(24 * HOUR)))).toContain('start_result_turn');
  const run = ended().given(person('approve'), allow(), park);
  run.when(claim()).thenRefused('conflict');
  run.given(unpark, claim());
});

test('an unknown effect stays pending until a person has looked, and holds up no check', () => {
  const run = begun({ verify: [check('paid')] }).given(
    propose('pay'),
    allow(),
    claim(),
    report(LOST),
    reply(),
    checked(true),
  );
  run.when(withdraw).thenNothing();
  expect(told(run)).toMatchObject({
    status: 'failed',
    error: expect.stringContaining('may have taken effect'),
  });
  expect(kinds(run.given(person('abandon')))).toContain('start_result_turn');
});

test('of a withdrawal and an approval, the first wins', () => {
  const withdrawn = ended();
  withdrawn.when(withdraw).then('approval_withdrawn', 'tool_result', 'pending_closed');
  withdrawn.when(person('approve')).thenRefused('conflict');
  const approved = ended().given(person('approve'));
  approved.when(withdraw).thenNothing();
  expect([told(withdrawn).status, told(approved).error]).toEqual([
    'ok',
    expect.stringContaining('has been approved'),
  ]);
  expect(contributionOf(withdrawn.state).calls).toMatchObject([{ status: 'denied' }]);
});

test.for([
  ['is cancelled', cancel],
  ['fails', modelFails({ kind: 'setup' })],
])('a turn that %s takes its pending call with it', ([, step]) => {
  const run = left().given(step);
  run.when(person('approve')).thenRefused('conflict');
  expect(isOver(run.state)).toBe(true);
});

test('a stop that comes just after the answer leaves its pending call alone', () => {
  const stop = command({ type: 'cancel', reason: 'Stopped.', unlessEnded: true });
  ended().when(stop).thenNothing();
  expect(isOver(left().given(stop).state)).toBe(true);
});

test('cancelling after the end asks about a call that is under way', () => {
  const run = ended().given(person('approve'), allow(), claim());
  run.when(cancel).then('tool_uncertain', 'approval_requested', 'pending_stopped', 'pending_closed');
  run.when(person('happened')).then('approval_decided', 'tool_result');
});

test('a pending call that nobody performs reaches a time-out of its own, which is a result', () => {
  const run = ended().given(person('approve'), tickAfter(15 * MINUTE));
  expect(run.call().phase.message.text).toContain('time limit');
  expect(kinds(run)).toContain('start_result_turn');
});

test('a call holds the thread once too many are pending, or too many results have followed one another', () => {
  const earlier = Array.from({ length: LIMITS.pendingCalls }, (_, index) => ({
    runId: 'r',
    callId: `c${index}`,
    tool: 'pay',
    args: '{}',
    hashes: [],
  }));
  const resultOf = { runId: 'r', callId: 'c', tool: 'pay', depth: LIMITS.resultTurns };
  const intent = { definition: 'shop', intent: 'A result.', id: 'intent-1', thread: 't' };
  const crowded = runWith().given(start({ thread: 't' }), turn(earlier));
  const deep = runWith().given(command({ type: 'start', intent, actor: ANN, resultOf }), turn());
  for (const run of [crowded, deep])
    expect(run.given(propose('pay'), review()).state.summary.status).toBe('waiting');
  expect(contributionOf(deep.state).message).toBeUndefined();
});

test('a compaction leaves the model knowing what is pending', () => {
  const run = left().given(
    ...[1, 2, 3].map((it) => performs({ tool: 'look', args: { it } }, 'word '.repeat(2000))),
  );
  const compaction = compactToFit(run.state, [], 4000);
  run.given(command({ type: 'record_compaction', step: 5, compactions: 0, compaction }));
  const { messages } = assemblePrompt(run.state, []);
  expect(messages.filter(({ text }) => text.startsWith('Pending.'))).toEqual([]);
  expect(messages[0].text).toContain(`${run.call(0).callId}: pay`);
});

test('a fork sees a pending call of its origin, and does not get its approval', () => {
  const { state } = left();
  expect(isForkPoint(state)).toBe(true);
  expect(inheritanceOf(runWith().state, state).calls).toEqual([
    { tool: 'pay', args: {}, status: 'pending', result: null },
  ]);
});
