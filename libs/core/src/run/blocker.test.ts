import { expect, test } from 'vitest';
import {
  allow,
  BUSY,
  cancel,
  command,
  given,
  lookedUp,
  modelFails,
  pin,
  propose,
  report,
  review,
  running,
  runOf,
  source,
  start,
  takeSlot,
} from '../testing/index.ts';
import { blockerOf } from './blocker.ts';

const why = (run, missingWorker?) => blockerOf(run.state, run.now, missingWorker);
const models = [{ ...pin().definition.models[0], attempts: 4, untilTimeout: true as const }];

test('a run that moves, waits for a person or has ended is not blocked', () => {
  expect(why(given(start()))).toBeNull();
  expect(why(given(start(), propose('pay'), review()), () => 'guard')).toBeNull();
  expect(why(given(start({ thread: 't' }), cancel))).toBeNull();
});

test('a run names its thread, then its place, and nothing once it has both', () => {
  const run = runOf({ concurrency: 2 }).given(start({ thread: 't' }));
  expect(why(run)?.kind).toBe('thread');
  run.given(command({ type: 'start_turn', after: null }));
  expect(why(run)).toEqual({ kind: 'concurrency', detail: expect.stringContaining('concurrency 2') });
  expect(why(run.given(takeSlot))).toBeNull();
});

test('a run names the budget that it waits for', () => {
  const run = runOf({ model: { use: 'default', budget: 'money' } });
  run.given(start(), command({ type: 'await_budget', step: 1, round: 0, amount: '0.5' }));
  expect(why(run)).toEqual({ kind: 'budget', detail: expect.stringContaining('money') });
});

test('a run names a model that is down, during its next try too, until it answers', () => {
  const run = runOf({ models }).given(start(), modelFails({ status: 503 }));
  expect(why(run)).toEqual({ kind: 'model', detail: expect.stringContaining('The next try is at') });
  run.now = run.state.model.readyAt;
  expect(why(run)).toEqual({ kind: 'model', detail: expect.stringContaining('being tried again') });
  expect(why(run.given(propose('look')))).toBeNull();
});

test('a run names a context source that is down, and a tool between its attempts', () => {
  const tools = { look: { effect: 'read', untilTimeout: true } } as const;
  const reading = runOf({ tools, context: [source('member')] }).given(start(), lookedUp(BUSY));
  expect(why(reading)).toEqual({ kind: 'tool', detail: expect.stringMatching(/member.*It is busy/) });
  const calling = given(running('look'), report(BUSY));
  expect(why(calling)).toEqual({ kind: 'tool', detail: expect.stringContaining('look failed') });
});

test('a run names the pool that has no worker, but not once a worker has claimed the call', () => {
  const sketch = { tools: { pay: { effect: 'write', pool: 'payments' } } } as const;
  const missing = ({ pool }) => (pool === 'payments' ? 'tool-executor' : undefined);
  expect(why(runOf(sketch).given(start(), propose('pay'), allow()), missing)).toEqual({
    kind: 'worker',
    detail: 'No tool-executor is running for the pool payments.',
  });
  expect(why(runOf(sketch).given(running('pay')), missing)).toBeNull();
});
