import { ANN, BOB, claim, command, containing, ok, person, propose, report } from '@belay/core/testing';
import { runOf, start, tickAfter, type Scenario } from '@belay/core/testing';
import { expect, test } from 'vitest';
import { judgeStep } from './judge.ts';

const guard = ({ state, now }: Scenario) => ({
  type: 'record_verdicts',
  verdicts: judgeStep(state, now).map((it) => ({ ...it, holds: [] })),
});
const pay = (amount) => propose({ tool: 'pay', args: { amount } });
const confirm = person('approve', { actor: ANN });
const asked = (run: Scenario) =>
  run.events
    .filter(({ type }) => type === 'approval_requested')
    .map(({ kind, args }) => `${kind} ${args.amount}`);
const phase = (run: Scenario) => run.call().phase.is;
const message = (messageId) => command({ type: 'note_message', messageId });
const LARGE = { when: 'args.amount > 200', outcome: 'review', reason: 'large' };
const shop = (grant = {}, fields = {}) =>
  runOf({ tools: { pay: { grant: { authority: 'confirm', rules: [LARGE], ...grant } } }, ...fields });

test('only the requester confirms, even under separate, and cannot edit', () => {
  const run = shop({}, { approvals: { expiresInMs: 1000, separate: true } }).given(start(), pay(50), guard);
  run.when(person('approve')).thenRefused('forbidden', 'Only the customer');
  run.when(person('reject', { actor: { ...BOB, name: ANN.name } })).thenRefused('forbidden');
  run.when(person('approve', { actor: ANN, args: { amount: 60 } })).thenRefused('invalid', 'as it is');
  run.given(confirm, guard);

  expect([asked(run), phase(run)]).toEqual([['confirm 50'], 'granted']);
  expect(run.events.at(-1).reason).toContain('confirmed by the customer');
});

test.each([
  ['a rule', {}, {}],
  ['autonomy', { rules: [] }, { autonomy: 'propose' }],
  ['authority', { authority: 'review', rules: [{ ...LARGE, outcome: 'confirm' }] }, {}],
])('it comes before the review that %s asks for, and does not replace it', (_what, grant, fields) => {
  const run = shop(grant, fields).given(start(), pay(500), guard, confirm, guard);
  expect(asked(run)).toEqual(['confirm 500', 'review 500']);
  expect(phase(run.given(person('approve'), guard))).toBe('granted');
});

test('nobody confirms a call that is forbidden', () => {
  const run = shop({ rules: [{ ...LARGE, outcome: 'forbidden' }] }).given(start(), pay(500), guard);
  expect([asked(run), run.answers()]).toEqual([[], [containing('denied: large')]]);
});

test('the customer confirms an edit by staff, who are not asked again', () => {
  const run = shop().given(start(), pay(500), guard, confirm, guard);
  run.given(person('approve', { args: { amount: 300 } }), guard, confirm, guard);
  expect([asked(run), phase(run)]).toEqual([['confirm 500', 'review 500', 'confirm 300'], 'granted']);
});

test('a confirmation covers one call, and not the same call again', () => {
  const run = shop().given(start(), pay(50), guard, confirm, guard, claim(), report(ok()), pay(50), guard);
  expect(asked(run)).toEqual(['confirm 50', 'confirm 50']);
});

test('a customer who declines is not asked again in that turn', () => {
  const run = shop().given(start(), pay(50), guard, person('reject', { actor: ANN }), pay(50), guard);
  expect(run.answers()).toEqual([containing('customer declined'), containing('already rejected')]);
});

test('it expires', () => {
  const run = shop().given(start(), pay(50), guard, tickAfter(24 * 3_600_000));
  expect(run.answers()).toEqual([containing('did not confirm it in time')]);
});

test.each([
  [{ actor: { name: 'trigger' } }],
  [{ parent: { runId: 'a', callId: 'b', depth: 1, via: 'mcp' } }],
])('a run started with %j has no customer to ask', (origin) => {
  const run = shop().given((it) => ({ ...start()(it), ...origin }), pay(50), guard);
  expect([asked(run), run.answers()]).toEqual([[], [containing('no customer to ask')]]);
});

test('a new message withdraws it, and the model is told', () => {
  const run = shop().given(start(), pay(50), guard, message('next'));
  expect(run.answers()).toEqual([containing('wrote a new message instead')]);
  run.when(confirm).thenRefused('conflict');
});

test('a message that arrives while a decision is on its way is not passed by it', () => {
  const run = shop().given(start(), pay(500), guard, confirm, guard, message('first'));
  const approve = (seen, ...known) => person('approve', { seen, later: { newest: known.at(-1), known } });
  run.when(message('first')).thenNothing();
  run.when(approve(undefined)).thenRefused('conflict', 'laterMessages');
  run.when(approve(undefined, 'first')).thenRefused('conflict');
  run.given(message('second')).when(approve('first', 'first')).thenRefused('conflict');
  run.when(approve('first', 'first', 'second')).thenRefused('conflict');
  expect(phase(run.given(approve('second', 'first', 'second'), guard))).toBe('granted');
});
