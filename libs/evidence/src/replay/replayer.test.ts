import { claim, ok, person, pin, report, runOf, start, wait, HOUR, type Scenario } from '@belay/core/testing';
import { expect, test } from 'vitest';
import { forge, guard, historyOf, pay, plan } from '../testing/runs.ts';
import { Replayer } from './replayer.ts';

const rule = (when: string, outcome: 'review' | 'forbidden' = 'review') => ({ when, outcome, reason: when });
const shop = (grant: object) => runOf({ tools: { pay: { grant } } });
const replay = (run: Scenario, history = historyOf(run)) =>
  new Replayer(history).replay(run.state.summary.runId);
const SPENDS = { spend: [{ budget: 'money', amount: 'args.amount' }] };
const paid = () => shop(SPENDS).given(start(), plan(pay(5)), guard(), claim(), report(ok()), plan());

test('an untouched run agrees in every event, prompt and verdict', async () => {
  const run = paid();
  expect(await replay(run)).toMatchObject({
    events: run.events.length,
    prompts: 2,
    verdicts: 1,
    difference: null,
  });
});

test('a verdict is judged at its own time, and with the calls beside it as the guard had them', async () => {
  const rules = [
    rule('now.hour > 12', 'forbidden'),
    rule("run.calls.exists(c, c.status == 'ok')", 'forbidden'),
  ];
  const run = shop({ authority: 'review', rules });
  run.given(
    start(),
    plan({ tool: 'look', args: {} }, pay(5)),
    guard(),
    claim({ call: 0 }),
    person('approve'),
  );
  const late = guard({ seen: run.state })(run)!;
  run.given(report(ok(), { call: 0 }), wait(HOUR / 10), () => late);

  expect(run.events.findLast(({ type }) => type === 'permission_check')).toMatchObject({ result: 'allowed' });
  expect(await replay(run)).toMatchObject({ verdicts: 3, difference: null });
});

test("a budget's denial stands, but only for a call that spends from it", async () => {
  const denied = (exhausted: string) => shop(SPENDS).given(start(), plan(pay(5)), guard({ exhausted }));
  expect((await replay(denied('money'))).difference).toBeNull();
  expect((await replay(denied('other'))).difference).toMatchObject({ kind: 'verdict' });
});

test('fields that were too large for their events are read back', async () => {
  const run = shop({}).given(
    start({ intent: 'x'.repeat(300_000) }),
    plan(pay(1, { note: 'y'.repeat(300_000) })),
    guard(),
  );
  expect(run.contents.size).toBe(2);
  expect(await replay(run)).toMatchObject({ prompts: 1, verdicts: 1, difference: null });
});

test.for([
  ['an edited event', (events) => (events[1].intent = 'Other.'), 1, 'does not match its hash'],
  ['a dropped event', (events) => events.splice(3, 1), 3, 'is missing'],
  ['an event of no known shape', (events) => delete events[2].sources, 2, 'is not a valid event'],
] as const)('%s is named', async ([, damage, seq, words]) => {
  const run = paid();
  damage(run.events);
  expect((await replay(run)).difference).toEqual({
    seq,
    kind: 'log',
    message: expect.stringContaining(words),
  });
});

test.for([
  ['user_intent', { intent: 'Other.' }, 'prompt', 'step 1'],
  ['tool_result', { result: 'other' }, 'prompt', 'step 2'],
  ['permission_check', { reason: 'other' }, 'verdict', 'its reason'],
  ['permission_check', { holds: [] }, 'verdict', 'its spend'],
  ['permission_check', { judgedOn: 0 }, 'verdict', 'answers no call'],
] as const)('a forged %s with %o is found, though its chain holds', async ([type, fields, kind, words]) => {
  const run = paid();
  forge(run, type, fields);
  expect((await replay(run)).difference).toMatchObject({ kind, message: expect.stringContaining(words) });
});

test('a denial turned into a grant is shown both ways', async () => {
  const run = shop({ authority: 'forbidden' }).given(start(), plan(pay(5)), guard());
  const seq = forge(run, 'permission_check', { result: 'allowed' });
  expect((await replay(run)).difference).toMatchObject({
    seq,
    recorded: { result: 'allowed' },
    derived: { result: 'denied' },
  });
});

test('a definition that was changed in the store is found', async () => {
  const run = paid();
  const history = { ...historyOf(run), definition: async () => pin({ autonomy: 'observe' }) };
  expect((await replay(run, history)).difference).toMatchObject({ seq: 0, kind: 'definition' });
});

test('no prompt is given that does not match its hash', async () => {
  const run = paid();
  forge(run, 'tool_result', { result: 'other' });
  const request = (step: number) => new Replayer(historyOf(run)).request(run.state.summary.runId, step);

  expect(await request(1)).toMatchObject({
    model: 'test-model',
    messages: [{ role: 'system' }, { content: 'Do it.' }],
  });
  await expect(request(2)).rejects.toThrow('Step 2 cannot be rebuilt.');
});
