import { join } from 'node:path';
import { approvalQuery } from '@belay/contracts';
import { eventIdOf, runStream } from '@belay/core';
import * as it from '@belay/core/testing';
import { temporaryStore } from '@belay/store/testing';
import { expect, onTestFinished, test } from 'vitest';
import { Views } from './views.ts';

const { allow, claim, deny, park, person, report, review } = it;
const approve = person('approve');
const edit = person('approve', { args: { amount: 480 } });
const sent = [approve, allow(), claim()];
const lost = [...sent, report(it.LOST)];
const next = expect.stringMatching(/-2$/);

/** The approvals of a run that asks to pay 48, and then takes these steps. */
async function approvalsAfter(steps) {
  const { folder, store } = await temporaryStore();
  const asks = [it.start(), it.propose({ tool: 'pay', args: { amount: 48 } }), review()];
  const { events, state } = new it.Scenario(it.pin()).given(...asks, ...steps);
  const records = events.map((event) => ({
    id: eventIdOf(event.hash),
    type: event.type,
    json: JSON.stringify(event),
  }));
  await store.append(runStream(state.summary.runId), -1, records);
  const views = await Views.open(join(folder, 'views.db'), { store, readContent: async () => '' });
  onTestFinished(() => views.close());
  return (await views.approvals(approvalQuery.parse({ status: 'all' }))).approvals;
}

test('an edited approval lists the arguments that were approved, and those that were proposed', async () => {
  expect(await approvalsAfter([edit])).toMatchObject([
    { args: { amount: 480 }, proposedArgs: { amount: 48 } },
  ]);
});

test.each([
  ['rejected', [person('reject')], undefined],
  ['not judged yet', [approve], { status: 'pending' }],
  ['halted', [approve, park], { status: 'held', reason: 'bob halted everything.' }],
  ['halted before the decision', [park, approve], { status: 'held', reason: 'bob halted everything.' }],
  ['resumed', [approve, park, it.unpark], { status: 'pending' }],
  ['in flight at a halt', [...sent, park], { status: 'sent' }],
  ['answered', [...sent, report(it.ok())], { status: 'made' }],
  ['denied', [approve, deny()], { status: 'refused', reason: 'no consent' }],
  ['cancelled', [approve, it.cancel], { status: 'refused', reason: expect.stringContaining('Cancelled') }],
  ['failed', [...sent, report(it.REFUSED)], { status: 'failed', reason: 'It refused.' }],
  [
    'denied as edited',
    [edit, deny(), review()],
    { status: 'refused', reason: 'no consent', approvalId: next },
  ],
  ['sent to review again', [edit, review()], { status: 'asked_again', reason: 'too much', approvalId: next }],
  ['lost', lost, { status: 'unknown', reason: expect.any(String), approvalId: next }],
  ['lost and found', [...lost, person('happened')], { status: 'made' }],
])('an approval says what became of a call that was %s', async (_what, steps, call) => {
  expect((await approvalsAfter(steps))[0].call).toEqual(call);
});

test('a denied edit stays refused when the earlier arguments are then approved and paid', async () => {
  const approvals = await approvalsAfter([edit, deny(), review(), ...sent, report(it.ok())]);
  expect(approvals.map(({ args, call }) => [args.amount, call.status])).toEqual([
    [480, 'refused'],
    [48, 'made'],
  ]);
});

test.each([
  ['waits', [person('retry')], 'held'],
  ['is denied', [person('retry', { force: true }), deny()], 'refused'],
  ['comes after the run has ended', [it.cancel, person('retry', { force: true })], undefined],
])('a retry that %s is not said to be sent', async (_what, steps, status) => {
  expect((await approvalsAfter([...lost, ...steps]))[1].call?.status).toBe(status);
});
