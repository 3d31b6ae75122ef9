// Work carries the events that its worker lacks, and the worker asks the ledger whenever they may not be enough.
import { runIdOf, TOPICS } from '@belay/contracts';
import { ANN, pin, propose, Scenario } from '@belay/core/testing';
import { WorkerKit } from '@belay/service';
import { temporaryStore } from '@belay/store/testing';
import { expect, test, vi } from 'vitest';
import { ledgerOn } from '../testing/ledger-on.ts';

const runId = runIdOf('shop', 'one');

async function started() {
  const { store, folder } = await temporaryStore();
  const { ledger, platform, work } = await ledgerOn(store, folder, 'first');
  const time = { now: Date.now() };
  platform.clock.now = () => time.now;
  const reads = vi.spyOn(ledger.runs, 'events');
  const bundle = { definitions: [pin().definition], budgets: [], alerts: [] };
  await ledger.definitions.publish({ bundle, actor: ANN });
  await ledger.runs.submit({ intent: { definition: 'shop', intent: 'Pay.', id: 'one' }, actor: ANN });

  /** The state that the worker is given for the latest work of this kind, if it is to do that work. */
  async function take(kit, kind) {
    const perform = vi.fn();
    await kit.take(await work(kind), perform);
    return perform.mock.calls[0]?.[0];
  }
  async function judge(guard, step) {
    const answer = propose({ tool: 'pay', args: { amount: step } })(new Scenario(pin()));
    await ledger.workers.record(runId, { ...answer, step, answerId: `${step}` });
    const run = await take(guard, 'check_requested');
    expect(run).toEqual(await ledger.runs.folded(runId));
    const { callId, round } = run.calls[0];
    const verdict = { callId, round, result: 'allowed', reason: 'Small.', judgedAt: time.now, spend: [] };
    await ledger.workers.recordVerdicts({ runId, verdicts: [verdict] });
    return { runId, callId, attempt: 1, claimant: 'executor' };
  }
  async function finishStep(guard, step) {
    const claim = await judge(guard, step);
    await ledger.workers.claimCall(claim);
    await ledger.workers.recordOutcome({ ...claim, outcome: { status: 'ok', result: 'Paid.' } });
  }
  const cancel = () => ledger.runs.cancel({ runId, actor: ANN });
  const worker = () => new WorkerKit(platform);
  return { ledger, platform, work, time, reads, take, judge, finishStep, cancel, worker };
}

test('a planner and a guard that stay with a run never ask for its events', async () => {
  const { ledger, reads, take, finishStep, worker } = await started();
  const [planner, guard] = [worker(), worker()];
  for (let step = 1; step <= 6; step++) {
    expect(await take(planner, 'plan_requested')).toEqual(await ledger.runs.folded(runId));
    await finishStep(guard, step);
  }
  expect(reads).not.toHaveBeenCalled();
});

test('a worker that joins a run later asks for what it lacks', async () => {
  const { ledger, reads, take, finishStep, worker } = await started();
  await finishStep(worker(), 1);
  expect(await take(worker(), 'plan_requested')).toEqual(await ledger.runs.folded(runId));
  expect(reads).toHaveBeenCalledOnce();
});

test('a worker whose work came without events asks for them', async () => {
  const { ledger, work, worker } = await started();
  const perform = vi.fn();
  await worker().take({ ...(await work('plan_requested')), tail: undefined }, perform);
  expect(perform.mock.calls[0][0]).toEqual(await ledger.runs.folded(runId));
});

test('fresh work is dropped if its run was cancelled meanwhile', async () => {
  const { platform, take, cancel, worker } = await started();
  const planner = worker();
  const heard = new Promise((resolve) => platform.bus.listen(TOPICS.abort, resolve));
  await cancel();
  await heard;
  expect(await take(planner, 'plan_requested')).toBeUndefined();
});

test('work that has waited is dropped by a worker that never heard of the cancellation', async () => {
  const { platform, time, take, cancel, worker } = await started();
  vi.spyOn(platform.bus, 'broadcast').mockReturnValue();
  await cancel();
  time.now += 501;
  expect(await take(worker(), 'plan_requested')).toBeUndefined();
});

test('a claim for another tool than the work named is refused', async () => {
  const { ledger, judge, worker } = await started();
  const claim = await judge(worker(), 1);
  await expect(ledger.workers.claimCall({ ...claim, tool: 'look' })).rejects.toThrow('no live grant');
});
