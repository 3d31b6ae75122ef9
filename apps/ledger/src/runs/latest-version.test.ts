// One ledger retires a definition. The other has not read that when the guard's verdict reaches it.
import { runIdOf } from '@belay/contracts';
import { ANN, pin, propose, Scenario } from '@belay/core/testing';
import { temporaryStore } from '@belay/store/testing';
import { expect, test, vi } from 'vitest';
import { ledgerOn } from '../testing/ledger-on.ts';

const runId = runIdOf('shop', 'one');

async function judgedAfterRetirement(result) {
  const { store, folder, reopen } = await temporaryStore();
  const { ledger } = await ledgerOn(store, folder, 'first');
  const other = await ledgerOn(await reopen(), folder, 'second');
  const bundle = { definitions: [pin().definition], budgets: [], alerts: [] };
  await ledger.definitions.publish({ bundle, actor: ANN });
  await ledger.runs.submit({ intent: { definition: 'shop', intent: 'Pay.', id: 'one' }, actor: ANN });
  await ledger.workers.record(runId, propose({ tool: 'pay', args: { amount: 1 } })(new Scenario(pin())));
  await other.ledger.definitions.retire({ name: 'shop', actor: ANN });

  const read = vi.spyOn(store, 'read');
  const call = async () => (await ledger.runs.folded(runId)).calls[0];
  async function judge() {
    const { callId, round } = await call();
    const verdict = { callId, round, result, reason: 'Small.', judgedAt: Date.now(), spend: [] };
    await ledger.workers.recordVerdicts({ runId, verdicts: [verdict] });
  }
  await judge();
  const verdicts = async () =>
    (await ledger.runs.events({ runId, from: 0 })).events
      .filter(({ type }) => type === 'permission_check')
      .map((event) => event.result);
  return { ledger, read, call, judge, verdicts };
}

test('a plain grant reads no version, and its claim takes it back', async () => {
  const { ledger, read, call, judge, verdicts } = await judgedAfterRetirement('allowed');
  expect(read.mock.calls.filter(([stream]) => stream.startsWith('definition-'))).toEqual([]);

  const claim = { runId, callId: (await call()).callId, attempt: 1, claimant: 'executor' };
  await expect(ledger.workers.claimCall(claim)).rejects.toMatchObject({ refusal: { code: 'conflict' } });
  await judge();
  expect(await verdicts()).toEqual(['allowed', 'denied']);
});

test('nobody is asked to review a call that the latest version denies', async () => {
  const { verdicts } = await judgedAfterRetirement('review');
  expect(await verdicts()).toEqual(['denied']);
});
