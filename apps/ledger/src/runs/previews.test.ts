// A reply, its verdicts and its first claim share one append. Nothing may rest on those events until they are stored.
import { runIdOf } from '@belay/contracts';
import { runStream } from '@belay/core';
import { ANN, pin, propose, Scenario } from '@belay/core/testing';
import { temporaryStore } from '@belay/store/testing';
import { expect, test, vi } from 'vitest';
import { ledgerOn } from '../testing/ledger-on.ts';

const runId = runIdOf('shop', 'one');

async function started() {
  const { store, folder, reopen } = await temporaryStore();
  const first = await ledgerOn(store, folder, 'first');
  const bundle = { definitions: [pin().definition], budgets: [], alerts: [] };
  await first.ledger.definitions.publish({ bundle, actor: ANN });
  await first.ledger.runs.submit({ intent: { definition: 'shop', intent: 'Pay.', id: 'one' }, actor: ANN });
  return {
    ...first,
    store,
    second: await ledgerOn(await reopen(), folder, 'second'),
    stored: async () => (await store.read(runStream(runId), 3, 100)).map((json) => JSON.parse(json).type),
    answer: (amount) => ({
      ...propose({ tool: 'pay', args: { amount } })(new Scenario(pin())),
      answerId: `${amount}`,
    }),
  };
}

function allow({ calls: [{ callId, round }] }, { basis }) {
  const verdict = { callId, round, result: 'allowed', reason: 'Small.', judgedAt: Date.now(), spend: [] };
  return { runId, verdicts: [verdict], basis };
}

const REPLY = ['model_selected', 'prompt_assembled', 'reasoning'];

test('a reply, its verdict and its claim take one append, and nobody is answered before it', async () => {
  const { ledger, reader, work, store, stored, answer } = await started();
  const append = vi.spyOn(store, 'append');
  const answered = vi.fn();
  const answering = ledger.workers.record(runId, answer(1)).then(answered);
  const check = await work('check_requested');
  const judging = ledger.workers.recordVerdicts(allow(await reader.awaiting(check), check)).then(answered);
  const { callId } = await work('execution_requested');
  expect(await stored()).toEqual([]);
  expect(await ledger.runs.events({ runId, from: 3 })).toMatchObject({ events: [] });
  expect(answered).not.toHaveBeenCalled();

  const claim = await ledger.workers.claimCall({ runId, callId, attempt: 1, claimant: 'executor' });
  expect(await stored()).toEqual([...REPLY, 'permission_check', 'tool_called']);
  expect(claim.args).toEqual({ amount: 1 });
  expect(append).toHaveBeenCalledOnce();
  await Promise.all([answering, judging]);
});

test('a claim for another tool than the granted one is refused', async () => {
  const { ledger, reader, work, stored, answer } = await started();
  const answering = ledger.workers.record(runId, answer(1));
  const check = await work('check_requested');
  const judging = ledger.workers.recordVerdicts(allow(await reader.awaiting(check), check));
  const { callId } = await work('execution_requested');
  const claiming = ledger.workers.claimCall({
    runId,
    callId,
    attempt: 1,
    claimant: 'executor',
    tool: 'look',
  });
  await expect(claiming).rejects.toThrow('no live grant');
  await Promise.all([answering, judging]);
  expect(await stored()).toEqual([...REPLY, 'permission_check']);
});

test('a reply is stored alone if no guard answers in time', async () => {
  const { ledger, work, passTime, stored, answer } = await started();
  const answering = ledger.workers.record(runId, answer(1));
  await work('check_requested');
  passTime();
  await answering;
  expect(await stored()).toEqual(REPLY);
});

test('a verdict on a reply that lost to another is refused, and the guard forgets that reply', async () => {
  const { ledger, reader, work, passTime, second, stored, answer } = await started();
  const losing = ledger.workers.record(runId, answer(1));
  const check = await work('check_requested');
  const seen = await reader.awaiting(check);
  expect(seen.calls).toMatchObject([{ args: { amount: 1 } }]);

  const winning = second.ledger.workers.record(runId, answer(1000));
  await second.work('check_requested');
  second.passTime();
  await winning;

  const judging = ledger.workers.recordVerdicts(allow(seen, check));
  await work('execution_requested');
  passTime();
  await expect(judging).rejects.toMatchObject({ refusal: { code: 'conflict' } });
  await losing;
  expect(await stored()).toEqual([...REPLY, 'cost']);
  expect((await reader.awaiting(check)).calls).toMatchObject([{ args: { amount: 1000 } }]);
});
