import { runIdOf, type ModelCall } from '@belay/contracts';
import { describe, expect, it } from 'vitest';
import { HOUR, MINUTE, type Sketch } from '../testing/definition.ts';
import { at, containing, given, runOf, type Scenario, type Step } from '../testing/scenario.ts';
import * as step from '../testing/steps.ts';
import { clientAnswer } from './external-answer.ts';
import { reviewSignature } from './external.ts';

const { allow, claim, deny, ok, person, report, review } = step;

const surface = (sketch: Sketch = {}) => runOf({ driver: 'mcp_external', model: {}, models: [], ...sketch });

function asks(call: Partial<ModelCall> = {}, actor = step.ANN): Step {
  const intent = { definition: 'shop', id: 'intent-1', intent: 'a call' };
  return step.command({ type: 'start', intent, actor, call: { tool: 'pay', args: { amount: 5 }, ...call } });
}

const answerOf = (run: Scenario) => clientAnswer(run.state, run.call(), run.events);
const signatureOf = (run: Scenario) => reviewSignature(run.state, run.now);
const dueKinds = (run: Scenario) => run.due().map(({ kind }) => kind);

describe('a call from outside', () => {
  it('goes to the guard, never to a model, and its answer ends the run', () => {
    const run = surface()
      .when(asks())
      .then('run_started', 'user_intent', { type: 'mcp_tool_call', args: { amount: 5 } }, 'context_loaded');
    expect(dueKinds(run)).toEqual(['check_requested', 'wake']);

    run.given(allow(), claim());
    expect(answerOf(run)).toMatchObject({ status: 'pending', waitingFor: 'result' });
    run.when(report(ok(7))).then('tool_result', 'run_ended');

    expect(answerOf(run)).toEqual({ status: 'executed', runId: run.state.summary.runId, result: 7 });
    expect(run.state.summary).toMatchObject({ status: 'completed', fault: null, unmet: [], usd: 0 });
  });

  it.each([
    ['bad arguments', [asks({ invalid: 'No amount.' })], 'failed', 'agent', 'refused', 'No amount.'],
    ['a denial', [asks(), deny()], 'stopped', 'policy', 'refused', 'no consent'],
    ['a rejection', [asks(), review(), person('reject')], 'stopped', 'policy', 'refused', 'by a person'],
    ['an expiry', [asks(), review(), step.tickAfter(24 * HOUR)], 'stopped', 'policy', 'refused', 'expired'],
    ['a cancellation', [asks(), review(), step.cancel], 'cancelled', null, 'refused', 'Cancelled'],
    ['no worker', [asks(), step.tickAfter(15 * MINUTE)], 'stopped', 'runtime', 'failed', 'a worker'],
    [
      'a failure',
      [asks(), allow(), claim(), report(step.REFUSED)],
      'failed',
      'tool',
      'failed',
      'It refused.',
    ],
    [
      'an abandoned write',
      [asks(), allow(), claim(), report(step.LOST), person('abandon')],
      'failed',
      'tool',
      'failed',
      'unknown whether',
    ],
    [
      'a write cut off',
      [asks(), allow(), claim(), step.cancel],
      'cancelled',
      null,
      'failed',
      'unknown whether',
    ],
  ])('ends honestly after %s', (_what, steps, status, fault, answered, words) => {
    const run = surface().given(steps);

    expect(run.state.summary).toMatchObject({ status, fault });
    expect(answerOf(run)).toMatchObject({ status: answered, reason: containing(words) });
  });

  it('is executed after all when its result comes after the end', () => {
    const run = surface().given(asks(), allow(), claim(), step.cancel, report(ok(7)));

    expect(answerOf(run)).toMatchObject({ status: 'executed', result: 7 });
  });

  it.each([
    [[review()], { waitingFor: 'approval', reason: containing('too much'), expiresAt: at(24 * HOUR) }],
    [[step.park], { waitingFor: 'halt' }],
    [[allow(), claim(), report(step.LOST)], { waitingFor: 'confirmation', approvalId: containing('-1') }],
  ])('says what it waits for (%#)', (steps, wait) => {
    expect(answerOf(surface().given(asks(), steps))).toMatchObject({ status: 'pending', ...wait });
  });

  it('is refused where a model drives, as an intent is where none does', () => {
    given().when(asks()).thenRefused('invalid', 'takes intents');
    surface().when(step.start()).thenRefused('invalid', '/api/mcp');
  });

  it('may be sent again, but not with other arguments', () => {
    const run = surface().given(asks());

    run.when(asks()).thenNothing();
    run.when(asks({ args: { amount: 6 } })).thenRefused('conflict');
    run.when(asks({ tool: 'upsert' })).thenRefused('conflict');
  });
});

describe('with a context source', () => {
  const source = { name: 'plan', tool: 'look', args: {}, optional: false, maxTokens: 100 };
  const grounded = () => surface({ context: [{ ...source, kind: 'tool', refresh: 'never' }] });

  it('the guard waits for it', () => {
    const run = grounded().given(asks());
    expect(dueKinds(run)).toEqual(['read_requested', 'wake']);

    run.when(step.lookedUp(ok('gold'))).then('source_read', 'context_loaded');
    expect(dueKinds(run)).toEqual(['check_requested', 'wake']);
  });

  it('the call fails untried if it cannot be read', () => {
    const run = grounded().given(asks(), step.lookedUp(step.REFUSED));

    expect(answerOf(run)).toMatchObject({ status: 'failed', reason: containing('source plan') });
  });

  it('bad arguments are answered without reading it', () => {
    grounded()
      .when(asks({ invalid: 'No amount.' }))
      .then('run_started', 'user_intent', 'mcp_tool_call', 'tool_result', 'run_ended');
  });
});

describe('a shared review', () => {
  const first = signatureOf(surface().given(asks()));

  it('ends the second run, with no approval of its own', () => {
    const into = runIdOf('shop', 'first');

    surface()
      .given(asks())
      .when(review({ sharedWith: into }))
      .then('permission_check', { type: 'mcp_call_merged', into }, 'tool_result', 'run_ended');
  });

  it('needs the same key, tool and arguments', () => {
    const others = [asks({}, step.BOB), asks({ tool: 'upsert' }), asks({ args: { amount: 6 } })];

    expect(new Set([first, ...others.map((other) => signatureOf(surface().given(other)))]).size).toBe(4);
    expect(signatureOf(surface().given(asks(), review()))).toBe(first);
  });

  it.each([
    ['approved', [review(), person('approve')]],
    ['rejected', [review(), person('reject')]],
    ['past its expiry', [review(), step.wait(24 * HOUR)]],
    ['allowed outright', [allow()]],
  ])('is not held by a call that is %s', (_what, steps) => {
    expect(signatureOf(surface().given(asks(), steps))).toBeUndefined();
  });

  it("is never a model's", () => {
    expect(signatureOf(given(step.start(), step.propose('pay'), review()))).toBeUndefined();
  });
});
