import { claim, containing, lookedUp, LOST, ok, person, propose, report } from '@belay/core/testing';
import { pin, runOf, start, tickAfter, type Scenario } from '@belay/core/testing';
import { expect, test } from 'vitest';
import { judgeEdit } from './edit.ts';
import { judge, judgeStep } from './judge.ts';

const holder = (name, ...roles) => ({
  name,
  keyId: `key_${name}`,
  roles: roles.map((role) => ({ name: role, scopes: [] })),
});
const [SAM, FAY, FRED] = [holder('sam', 'support'), holder('fay', 'finance'), holder('fred', 'finance')];
const BOTH = holder('bea', 'support', 'finance');
const RULES = [
  { when: 'args.amount > 20', outcome: 'review', reason: 'large', by: 'support' },
  { when: 'args.amount > 1000', outcome: 'review', reason: 'very large', by: 'finance', quorum: 2 },
];

const record = (verdicts) => ({
  type: 'record_verdicts',
  verdicts: verdicts.map((it) => ({ ...it, holds: [] })),
});
const guard = ({ state, now }: Scenario) => record(judgeStep(state, now));
const vote = (actor, fields = {}) => person('approve', { actor, ...fields });
const edit = (actor, args) => (run: Scenario) =>
  vote(actor, { args, editVerdict: judgeEdit(run.state, run.call(), args, run.now, undefined, actor) })(run);
const asked = (run: Scenario) => run.events.findLast(({ type }) => type === 'approval_requested');
const phase = (run: Scenario) => run.call().phase.is;

function refund(amount, approvals = {}, grant = {}) {
  const run = runOf({
    tools: { pay: { grant: { rules: RULES, ...grant } } },
    approvals: { expiresInMs: 60_000, separate: false, ...approvals },
  });
  return run.given(start(), propose({ tool: 'pay', args: { amount, to: 'ann' } }));
}

test('every matching rule is met by its own people before the call is granted', () => {
  const run = refund(5000).given(guard);
  expect(asked(run).quorums).toEqual([
    { by: 'support', quorum: 1 },
    { by: 'finance', quorum: 2 },
  ]);
  run.when(vote(FAY)).then('approval_voted').when(vote(FRED)).then('approval_voted');
  run.given(vote(SAM), guard);

  expect(phase(run)).toBe('granted');
  expect(run.events.at(-1).reason).toBe('approved by fay, fred, sam (large; very large)');
});

test('a person with two roles counts for both rules, and once for each', () => {
  const run = refund(5000).given(guard, vote(BOTH));
  run.when(vote(BOTH)).thenNothing();
  run.when(vote(BOTH, { onBehalfOf: 'fred' })).thenNothing();
  run.when(vote({ ...BOTH, keyId: 'key_other' })).thenNothing();
  expect(phase(run.given(vote(FAY), guard))).toBe('granted');
});

test.each([
  [{ name: 'admin', keyId: 'admin' }, 'needs the role support or finance'],
  [holder('lee', 'legal'), 'needs the role support or finance'],
  [{ ...FAY, roles: [{ name: 'finance', scopes: [], definitions: ['other'] }] }, 'needs the role'],
  [holder('ann', 'finance'), 'Whoever asked'],
])('%o has no say', (actor, words) => {
  const run = refund(5000).given(guard);
  run.when(vote(actor)).thenRefused('forbidden', words);
  run.when(person('reject', { actor })).thenRefused('forbidden', words);
  run.when(edit(actor, { amount: 1 })).thenRefused('forbidden', words);
});

test('a quorum with no role takes any two approvers', () => {
  const run = refund(5000, {}, { rules: [{ when: 'true', outcome: 'review', reason: 'all', quorum: 2 }] });
  run
    .given(guard)
    .when(vote(holder('lee')))
    .then('approval_voted');
  expect(phase(run.given(vote(SAM), guard))).toBe('granted');
});

test('one rejection ends it, even by someone who has approved', () => {
  const run = refund(5000).given(guard, vote(FAY), vote(SAM), person('reject', { actor: FAY }));
  expect(run.answers()).toEqual([containing('rejected by a person')]);
  run.when(vote(FRED)).thenRefused('conflict');
});

test('votes do not keep it from expiring', () => {
  const run = refund(5000).given(guard, vote(FAY), tickAfter(60_000));
  expect(run.answers()).toEqual([containing('expired')]);
});

test("an edit leaves only the editor's vote, on a new approval", () => {
  const run = refund(5000).given(guard, vote(FAY), vote(SAM), edit(FRED, { amount: 4000 }), guard);

  expect(asked(run)).toMatchObject({ args: { amount: 4000 }, votes: [{ by: 'fred' }] });
  run.when(vote(FAY, { approval: 1 })).thenRefused('conflict');
  run.when(vote(FRED)).thenNothing().when(vote(FAY)).then('approval_voted');
  expect(phase(run.given(vote(SAM), guard))).toBe('granted');
});

test('48 edited to 4,800 needs finance, and edited to 40 needs nobody else', () => {
  const raised = refund(48).given(guard, edit(SAM, { amount: 4800 }));
  expect(raised.events.findLast(({ type }) => type === 'approval_decided').needsMore).toBe(true);
  expect(asked(raised.given(guard)).quorums).toContainEqual({ by: 'finance', quorum: 2 });
  expect(phase(raised.given(vote(FAY), vote(FRED), guard))).toBe('granted');

  const lowered = refund(48).given(guard, edit(SAM, { amount: 40 }));
  expect(lowered.events.some(({ needsMore }) => needsMore)).toBe(false);
  expect(phase(lowered.given(guard))).toBe('granted');
});

test('a requester who edits a plain review into a quorum has cast no vote', () => {
  const run = refund(5, {}, { authority: 'review' }).given(guard);
  run.given(edit(holder('ann', 'support'), { amount: 50 }), guard);
  expect([phase(run), asked(run).votes]).toEqual(['reviewing', undefined]);
});

test("under separate, an edit is not even the editor's vote", () => {
  const run = refund(48, { separate: true }).given(guard, edit(SAM, { amount: 40 }), guard);
  run.when(vote(SAM)).thenRefused('forbidden', 'whoever edited');
  expect(phase(run.given(vote(BOTH), guard))).toBe('granted');
});

test.each([
  [['amount'], { amount: 48, to: 'eve' }, 'Only amount can be edited, and this changes to'],
  [['amount'], { amount: 40 }, 'this changes to'],
  [['amount'], { amount: 48, to: 'ann', fee: 1 }, 'this changes fee'],
  [[], { amount: 40, to: 'ann' }, 'cannot be edited'],
])('with edit: %j, %j is refused', (fields, args, words) => {
  const run = refund(48, { edit: fields }).given(guard);
  expect(asked(run).editable).toEqual(fields);
  run.when(edit(SAM, args)).thenRefused('unprocessable', words);
  run.given(edit(SAM, { amount: fields.length > 0 ? 40 : 48, to: 'ann' }), guard);
  expect(phase(run)).toBe('granted');
});

test('an approval is not enough once a fresh lookup makes a stricter rule match', () => {
  const lookup = [{ name: 'risky', tool: 'look', args: {} }];
  const run = refund(48, {}, { lookup, rules: [RULES[0], { ...RULES[1], when: 'lookup.risky' }] });
  const finds = (risky) => [guard, lookedUp(ok(risky)), guard];
  run.given(finds(false), vote(SAM), finds(true));

  expect([phase(run), asked(run).votes]).toMatchObject(['reviewing', [{ by: 'sam' }]]);
  expect(phase(run.given(vote(FAY), vote(FRED), finds(true)))).toBe('granted');
});

test("a later version's quorum binds a run on an older one", () => {
  const successor = { ...pin({ tools: { pay: { grant: { rules: RULES } } } }), version: 2 };
  const ledger = (it: Scenario) => record([judge(it.state, it.call(), it.now, { successor })]);
  const run = refund(5000, {}, { rules: [] }).given(ledger);

  expect(asked(run)).toMatchObject({ reason: containing('by version 2 of shop'), quorums: { length: 2 } });
  expect(phase(run.given(vote(BOTH), vote(FAY), ledger))).toBe('granted');
});

test('a retry of an unknown effect needs the quorum again', () => {
  const run = refund(5000).given(guard, vote(BOTH), vote(FAY), guard, claim(), report(LOST));
  run.given(person('retry', { force: true }), guard);

  expect(asked(run)).toMatchObject({ kind: 'review', reason: containing('an earlier attempt') });
  expect(asked(run).votes).toBeUndefined();
  expect(phase(run.given(vote(BOTH), vote(FAY), guard))).toBe('granted');
});
