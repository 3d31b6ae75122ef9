import { expect, test } from 'vitest';
import {
  AGENT_TOOL,
  allow,
  cancel,
  childIs,
  claim,
  containing,
  HOUR,
  person,
  propose,
  reply,
  runOf,
  start,
  tickAfter,
  wait,
  ANN,
  command,
} from '../testing/index.ts';
import { allowanceFor } from './children.ts';
import { LEDGER } from './state.ts';

const started = (call?: number) => [allow({ call }), claim({ call, claimant: LEDGER })];
const parent = (loop = {}) =>
  runOf({ tools: { ask: AGENT_TOOL }, loop }).given(start(), propose('ask'), started());
const waits = (waitingFor) => childIs({ status: 'waiting', waitingFor });

test('only the ledger starts a child, and it needs no executor to report', () => {
  const run = runOf({ tools: { ask: AGENT_TOOL } }).given(start(), propose('ask'), allow());
  expect(run.due()).toMatchObject([{ kind: 'claim_own' }, { kind: 'wake' }]);
  run.when(claim()).thenRefused('conflict', 'cannot perform');
  run
    .given(claim({ claimant: LEDGER }))
    .when(tickAfter(HOUR / 10))
    .thenNothing();
  expect(run.due()).toMatchObject([{ kind: 'follow_own' }, { kind: 'wake' }]);
});

test("a child's outcome answers the call, and its cost counts once", () => {
  const done = childIs({ tokens: 50, usd: 0.5, output: { a: 1 } });
  const run = parent().given(done).when(done).thenNothing();
  expect(JSON.parse(run.answers()[0])).toMatchObject({
    status: 'completed',
    outcome: 'Helped.',
    output: { a: 1 },
  });
  expect(run.state.summary).toMatchObject({ tokens: 150, usd: 0.51 });
  expect(parent({ maxTokens: 150 }).given(done).state.summary.unmet).toEqual([
    'finish within loop.maxTokens',
  ]);
});

test('a child that did not finish is an error that the model reads', () => {
  const run = parent().given(childIs({ status: 'stopped', unmet: ['paid'] }));
  expect(run.answers()).toEqual([expect.stringMatching(/^Error: .* ended stopped: .* Unmet: paid$/)]);
});

test('children that run side by side share what their parent has left, which tightens their own limits', () => {
  const run = runOf({ tools: { ask: AGENT_TOOL }, loop: { maxTokens: 500, maxUsd: 1.01 } });
  const allowance = allowanceFor(run.given(start(), propose('ask', 'ask', 'look')).state, run.call(0));
  expect(allowance).toEqual({ maxTokens: 200, maxUsd: 0.5, timeoutMs: HOUR });

  const intent = { definition: 'shop', intent: 'Help.', id: 'c' };
  const child = runOf({ loop: { maxUsd: 0.1 } }).given(
    command({ type: 'start', intent, actor: ANN, allowance }),
  );
  expect(child.state.limits).toMatchObject({ maxTokens: 200, maxUsd: 0.1, timeoutMs: HOUR / 4 });
});

test.each(['approval', 'halt'])(
  'a parent waits as its child does for %s, and its clock stops',
  (waitingFor) => {
    const run = parent()
      .when(waits(waitingFor))
      .then('child_waiting', 'cost', { type: 'run_waiting', waitingFor });
    expect(run.given(wait(48 * HOUR)).due()).toMatchObject([{ kind: 'follow_own' }, { kind: 'wake' }]);
    expect(run.given(childIs(), reply()).state.summary.status).toBe('completed');
  },
);

test('a parent that ends first lists the call as unknown, and still records what the child cost', () => {
  const run = parent().given(cancel);
  expect(run.state).toMatchObject({
    endedInDoubt: true,
    summary: { unmet: [expect.anything(), containing('ask')] },
  });
  run.when(childIs({ status: 'cancelled', tokens: 7, inDoubt: true })).then('cost', 'tool_result');
  expect(run.state.summary.tokens).toBe(107);
});

test('a child that ends over an unknown effect needs a person, whose retry starts another child', () => {
  const run = parent();
  const first = childIs({ status: 'stopped', inDoubt: true })(run)!;
  run
    .when(() => first)
    .then('cost', 'tool_attempt_failed', 'tool_uncertain', 'approval_requested', 'cost', 'run_waiting');
  run
    .given(person('retry'), started())
    .when(() => first)
    .thenNothing();
  const children = run.events.flatMap((it) => (it.type === 'tool_called' ? it.childRunId : []));
  expect(new Set(children).size).toBe(2);
  expect(run.given(childIs()).answers()).toEqual([containing(children[1]!)]);
});
