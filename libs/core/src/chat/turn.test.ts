import { type Turn } from '@belay/contracts';
import { expect, test } from 'vitest';
import {
  allow,
  cancel,
  check,
  checked,
  chooseStage,
  claim,
  command,
  ok,
  performs,
  person,
  propose,
  reply,
  report,
  review,
  runOf,
  stage,
  start,
  type Scenario,
} from '../testing/index.ts';
import { checksAnswers } from './held-text.ts';
import { chatIntentIdOf, runNamedBy } from './message-ids.ts';
import { turnOrderView } from './turn-order.ts';
import { liveStepOf, turnOf, turnView } from './turn.ts';

const begin = [
  start({ id: chatIntentIdOf('t', 'm1'), thread: 't', intent: 'Refund me.', input: { userId: 'u-77' } }),
  command({ type: 'start_turn', after: null }),
];
const stateOf = (run: Scenario) =>
  run.events.reduce(
    (state, event) => turnView.evolve(state, { ...event, pinned: run.state.pinned }),
    undefined,
  );
const seen = (run: Scenario): Promise<Turn> =>
  turnOf(stateOf(run), () => Promise.reject(new Error('No child.')));
const texts = async (run: Scenario) => (await seen(run)).reply.map(({ text }) => text);
const beside = (text: string) => reply({ text, calls: [{ tool: 'pay', args: {} }] });
const made = [allow(), claim(), report(ok())];

test("a turn holds the customer's message and the model's words, and nothing else of the run", async () => {
  const run = runOf().given(begin, propose('pay'), review(), person('reject', { note: 'A known fraud.' }));
  run.given(performs('pay', { card: '4242' }), reply({ text: ' Paid. ', thinking: 'Hmm.' }));
  expect(await seen(run)).toEqual({
    runId: run.state.summary.runId,
    status: 'completed',
    startedAt: expect.any(String),
    endedAt: expect.any(String),
    message: { id: 'm1', text: 'Refund me.', attachments: [] },
    reply: [{ type: 'text', step: 3, text: 'Paid.' }],
  });
});

test('without checks, text is live and what stands beside a call is shown at once', async () => {
  const run = runOf().given(begin, beside('One moment.'), review());
  expect(await seen(run)).toMatchObject({ status: 'waiting', reply: [{ text: 'One moment.' }] });
  expect(liveStepOf(stateOf(run))).toBe(2);
  expect(await seen(run.given(cancel))).toMatchObject({
    status: 'cancelled',
    reply: [{ text: 'One moment.' }],
  });
});

test('an answer that a check stops is never shown, nor what was said beside its calls', async () => {
  const run = runOf({ verify: [check('paid', { onFail: 'stop' })] });
  run.given(begin, beside('It is refunded.'), made, reply({ text: 'Your refund has been issued.' }));
  expect([await texts(run), liveStepOf(stateOf(run))]).toEqual([[], null]);
  expect(await seen(run.given(checked(false)))).toMatchObject({ status: 'stopped', reply: [] });
});

test('after a correction, only what the model said since is shown, once the checks pass', async () => {
  const run = runOf({ verify: [check('paid')] }).given(begin, reply({ text: 'Issued.' }), checked(false));
  run.given(beside('Trying again.'), made, reply({ text: 'Now it is.' }));
  expect(await texts(run)).toEqual([]);
  expect(await texts(run.given(checked(true)))).toEqual(['Trying again.', 'Now it is.']);
});

test.each([[[]], [[check('paid')]]])(
  'words beside a last call that stand as the answer are shown once',
  async (verify) => {
    const run = runOf({ verify }).given(
      begin,
      beside('Paid.'),
      made,
      reply({ text: '' }),
      reply({ text: '' }),
    );
    if (verify.length > 0) run.given(checked(true));
    expect(await texts(run)).toEqual(['Paid.']);
  },
);

test('a hand-off shows its own words, and no earlier claim that no check has seen', async () => {
  const run = runOf({ verify: [check('paid')], tools: { pay: {}, pass: { grant: { ends: 'handoff' } } } });
  run.given(begin, beside('It is refunded.'), made);
  run.given(reply({ text: 'A colleague takes over.', calls: [{ tool: 'pass', args: {} }] }), made);
  expect(await texts(run)).toEqual(['A colleague takes over.']);
});

test.each([
  { expect: '!output.contains("4242")' },
  { when: 'output != ""' },
  { read: { tool: 'look', args: { text: '{{ output }}' } } },
])('with the check %j, no words are shown but the answer that it read', async (fields) => {
  const sketch = {
    verify: [check('clean', fields)],
    tools: { pay: {}, pass: { grant: { ends: 'handoff' } } },
  };
  const paid = () => runOf(sketch).given(begin, beside('Paying card 4242.'), made);
  expect(await texts(paid().given(reply({ text: 'Paid.' }), checked(true)))).toEqual(['Paid.']);
  const passing = reply({ text: 'Card 4242 failed.', calls: [{ tool: 'pass', args: {} }] });
  expect(await seen(paid().given(passing, made))).toMatchObject({ status: 'handed_off', reply: [] });
});

test("only a workflow's last stage answers the customer", async () => {
  const run = runOf({ workflow: [stage('triage'), stage('answer', { when: 'true' })] });
  run.given(
    begin,
    reply({ text: 'Likely a fraud.' }),
    chooseStage('answer', true),
    reply({ text: 'Hello.' }),
  );
  expect(await texts(run)).toEqual(['Hello.']);
});

test.each([
  [{}, false],
  [{ workflow: [stage('one')] }, false],
  [{ verify: [check('paid')] }, true],
  [{ workflow: [stage('one', { verify: [check('paid')] })] }, true],
  [{ output: { type: 'object' } }, true],
])('%j may refuse an answer: %s', (sketch, refuses) => {
  expect(checksAnswers(runOf(sketch).state.pinned.definition)).toBe(refuses);
});

test('a message that came by another way keeps one id, which leads back to its run', async () => {
  const run = runOf().given(start({ thread: 't' }));
  const { message, runId, status } = await seen(run);
  expect([runNamedBy(message.id), status]).toEqual([runId, 'queued']);
  expect(runNamedBy('m1')).toBeUndefined();
  expect(chatIntentIdOf('t', 'm1')).not.toBe(chatIntentIdOf('u', 'm1'));
});

test('a run that is put back in line keeps its place in the order', () => {
  const joins = ['a', 'b', 'a', 'c'].map((entry) => ({ type: 'queue_joined', entry }));
  expect(joins.reduce(turnOrderView.evolve, [])).toEqual(['a', 'b', 'c']);
});
