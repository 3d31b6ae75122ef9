// The real ledger and workers on one bus: which events share an append, and what happens when a guard fails.
import { randomUUID } from 'node:crypto';
import { join } from 'node:path';
import { createLocalBus } from '@belay/bus';
import { ANN, CHARGE, pin } from '@belay/core/testing';
import { Guard, GuardModule } from '@belay/guard';
import { Ledger } from '@belay/ledger';
import { Planner, PlannerModule } from '@belay/planner';
import { systemClock, WorkerKit } from '@belay/service';
import { temporaryStore } from '@belay/store/testing';
import { Executor, Lister, Reader, ToolExecutorModule } from '@belay/tool-executor';
import { expect, onTestFinished, test, vi } from 'vitest';
import { serve } from '../../../../test/support/controllers.ts';

const answer = (...calls) => ({
  ok: true,
  model: 'test-model',
  reply: { text: 'Done.', calls, finish: 'complete' },
  charge: CHARGE,
});
const pay = (amount) => answer({ tool: 'pay', args: { amount } });
const withGrant = (grant) => ({ tools: { pay: { grant } } });
const REPLY = 'model_selected prompt_assembled reasoning';

async function services(sketch = {}) {
  const { store, folder } = await temporaryStore();
  const append = vi.spyOn(store, 'append');
  const logger = { debug() {}, info() {}, warn() {}, error() {} };
  const bus = createLocalBus({ logger });
  const closing = new AbortController();
  const platform = { bus, logger, clock: systemClock, closing: closing.signal, uniqueId: randomUUID };
  const files = { projectionsFile: join(folder, 'p.db'), wakeupsFile: join(folder, 'w.db') };
  const ledger = await Ledger.open(platform, { store, ...files, mostActiveRuns: 9 });
  onTestFinished(async () => {
    closing.abort();
    await bus.close();
    await ledger.close();
  });
  const complete = vi.fn(async () => (complete.mock.calls.length === 1 ? pay(5) : answer()));
  const perform = vi.fn(async () => ({ status: 'ok', result: 'paid' }));
  const kit = new WorkerKit(platform);
  const guard = new Guard(kit);
  const workers = [Executor, Reader, Lister].map((Worker) => new Worker(kit, { perform }));
  const modules = [ledger.module, PlannerModule, GuardModule, ToolExecutorModule];
  await serve(platform, modules, [new Planner(kit, { complete }), guard, ...workers]);
  const publish = (it) => {
    const { definition } = pin(it);
    const bundle = { definitions: [definition], budgets: definition.budgets, alerts: [] };
    return kit.ledger.ask('publish', { bundle, actor: ANN });
  };
  await publish(sketch);

  /** The types of the events in each append, once the run has ended or waits. */
  async function run() {
    const intent = { definition: 'shop', intent: 'Pay.', id: 'one' };
    const { runId } = await kit.ledger.ask('submit', { intent, actor: ANN });
    await vi.waitUntil(async () => (await ledger.runs.summary({ runId })).status !== 'running', 20_000);
    const appends = append.mock.calls.filter(([stream]) => stream === `run-${runId}`);
    return appends.map(([, , records]) => records.map(({ type }) => type).join(' '));
  }
  return { ledger, guard, complete, perform, publish, run };
}

test('a reply and its verdicts share an append, and the claim has its own', async () => {
  const { run } = await services();
  expect(await run()).toEqual([
    'run_started user_intent context_loaded',
    `${REPLY} permission_check`,
    'tool_called',
    'tool_result cost',
    `${REPLY} cost run_ended`,
  ]);
});

test('so does a request for approval', async () => {
  const { run } = await services(withGrant({ authority: 'review' }));
  expect((await run())[1]).toBe(`${REPLY} permission_check approval_requested cost run_waiting`);
});

test.each([
  ['fails', () => Promise.reject(new Error('Broken.'))],
  ['never answers', () => new Promise(() => {})],
])('a reply is stored, and paid for once, if the guard %s', async (_, fault) => {
  const { guard, complete, perform, run } = await services();
  vi.spyOn(guard, 'checkAnswer').mockImplementationOnce(fault);
  expect((await run()).slice(1, 4)).toEqual([REPLY, 'permission_check', 'tool_called']);
  expect(complete).toHaveBeenCalledTimes(2);
  expect(perform).toHaveBeenCalledOnce();
});

test("verdicts are not applied to another planner's reply that was stored first", async () => {
  const rules = [{ when: 'args.amount > 100', outcome: 'forbidden', reason: 'too much' }];
  const { ledger, perform, run } = await services(withGrant({ rules }));
  const record = ledger.workers.recordCheckedAnswer.bind(ledger.workers);
  vi.spyOn(ledger.workers, 'recordCheckedAnswer').mockImplementationOnce(async (request) => {
    const rival = { ...request.report, answerId: 'rival', answer: pay(500) };
    void ledger.workers.record(request.runId, { type: 'record_answer', ...rival });
    // With no usage to bill, the late reply adds no event, so the verdict's place in the log is as the guard expected.
    const unbilled = { ...request.report.answer, charge: { usage: null, usd: null } };
    return record({ ...request, report: { ...request.report, answer: unbilled } });
  });
  expect(await run()).toContain('permission_check tool_result cost');
  expect(perform).not.toHaveBeenCalled();
});

test('a call that spends is granted only once its budget is reserved', async () => {
  const budgets = [{ name: 'money', limit: '1', per: 'total', timezone: 'UTC' }];
  const spend = [{ budget: 'money', amount: 'args.amount' }];
  const { perform, run } = await services({ budgets, ...withGrant({ spend }) });
  expect((await run()).slice(1, 3)).toEqual([REPLY, 'permission_check tool_result cost']);
  expect(perform).not.toHaveBeenCalled();
});

test('nobody is asked to approve a call that a version published during the reply forbids', async () => {
  const { complete, publish, run } = await services(withGrant({ authority: 'review' }));
  complete.mockImplementationOnce(() => publish(withGrant({ authority: 'forbidden' })).then(() => pay(5)));
  expect((await run()).slice(1, 3)).toEqual([REPLY, 'permission_check tool_result cost']);
});

test('a halt that was placed during the reply parks the run before any verdict', async () => {
  const { ledger, complete, run } = await services();
  complete.mockImplementationOnce(() =>
    ledger.control.placeHalt({ halt: {}, actor: ANN }).then(() => pay(5)),
  );
  expect((await run()).slice(1)).toEqual([REPLY, 'run_parked cost run_waiting']);
});
