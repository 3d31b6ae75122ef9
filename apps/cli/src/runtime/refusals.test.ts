// The real ledger and workers on one bus, with a model and a tool that give what no ledger can record.
import { randomUUID } from 'node:crypto';
import { join } from 'node:path';
import { createLocalBus } from '@belay/bus';
import { hasEnded, refuse, RefusedError } from '@belay/contracts';
import { ANN, CHARGE, pin, source } from '@belay/core/testing';
import { Guard, GuardModule } from '@belay/guard';
import { Ledger } from '@belay/ledger';
import { Planner, PlannerModule } from '@belay/planner';
import { systemClock, WorkerKit } from '@belay/service';
import { StoreUnavailableError } from '@belay/store';
import { temporaryStore } from '@belay/store/testing';
import { Executor, Lister, Reader, ToolExecutorModule } from '@belay/tool-executor';
import { expect, onTestFinished, test, vi } from 'vitest';
import { serve } from '../../../../test/support/controllers.ts';

const answer = (calls = [], charge = CHARGE) => ({
  ok: true,
  model: 'test-model',
  reply: { text: 'Done.', calls, finish: 'complete' },
  charge,
});
const PAY = answer([{ tool: 'pay', args: {} }]);
const FAILED = { status: 'failed', fault: 'runtime' };

async function services(sketch = {}) {
  const { store, folder } = await temporaryStore();
  const logger = { debug() {}, info() {}, warn: vi.fn(), error: vi.fn() };
  const bus = createLocalBus({ logger });
  const closing = new AbortController();
  const platform = { bus, logger, clock: systemClock, closing: closing.signal, uniqueId: randomUUID };
  const options = {
    store,
    projectionsFile: join(folder, 'p.db'),
    wakeupsFile: join(folder, 'w.db'),
    mostActiveRuns: 9,
  };
  const ledger = await Ledger.open(platform, options);
  onTestFinished(async () => {
    closing.abort();
    await bus.close();
    await ledger.close();
  });
  const complete = vi.fn(async () => answer());
  const perform = vi.fn(async () => ({ status: 'ok', result: 'paid' }));
  const kit = new WorkerKit(platform);
  const tools = { perform };
  const workers = [Executor, Reader, Lister].map((Worker) => new Worker(kit, tools));
  await serve(
    platform,
    [ledger.module, PlannerModule, GuardModule, ToolExecutorModule],
    [new Planner(kit, { complete }), new Guard(kit), ...workers],
  );
  const bundle = { definitions: [pin(sketch).definition], budgets: [], alerts: [] };
  await kit.ledger.ask('publish', { bundle, actor: ANN });

  async function run() {
    const intent = { definition: 'shop', intent: 'Pay.', id: 'one' };
    const { runId } = await kit.ledger.ask('submit', { intent, actor: ANN });
    await vi.waitUntil(async () => hasEnded((await ledger.runs.summary({ runId })).status), 20_000);
    const { summary, events } = await ledger.runs.events({ runId, from: 0 });
    return { ...summary, events };
  }
  return { ledger, logger, complete, perform, run };
}

test('an answer that the ledger rejects is paid for once, and ends its run with the cause', async () => {
  const { complete, logger, run } = await services();
  complete.mockResolvedValue(answer([], { ...CHARGE, usd: -1 }));
  expect(await run()).toMatchObject({ ...FAILED, outcome: expect.stringContaining('answer.charge.usd') });
  expect(complete).toHaveBeenCalledOnce();
  expect(logger.error).toHaveBeenCalledWith(expect.anything(), expect.stringContaining('answer.charge.usd'));
});

test('a read that the ledger rejects ends its run', async () => {
  const { perform, run } = await services({ context: [source('order')] });
  perform.mockResolvedValue({ status: 'ok', result: undefined });
  expect(await run()).toMatchObject({ ...FAILED, outcome: expect.stringContaining('outcome.result') });
  expect(perform).toHaveBeenCalledOnce();
});

test.each([
  ['rejected', undefined],
  ['beyond the ledger', { unwritable: 1n }],
])('a write whose result is %s is still logged as a success', async (_, result) => {
  const { complete, perform, run } = await services();
  complete.mockResolvedValue(PAY);
  perform.mockResolvedValue({ status: 'ok', result });
  const { events, ...summary } = await run();
  expect(summary).toMatchObject(FAILED);
  expect(events.filter(({ type }) => /^tool_(result|attempt_failed)$/.test(type))).toMatchObject([
    { type: 'tool_result', tool: 'pay', ok: true },
  ]);
  expect(perform).toHaveBeenCalledOnce();
});

test('a write whose doubtful outcome is rejected stays unknown', async () => {
  const { complete, perform, run } = await services();
  complete.mockResolvedValue(PAY);
  perform.mockResolvedValue({ status: 'unknown', error: 'Lost.', retryAfterMs: -1 });
  const { events, outcome } = await run();
  expect(outcome).toContain('retryAfterMs');
  expect(events.find(({ type }) => type === 'run_ended').unknown).toMatchObject([{ tool: 'pay' }]);
});

test('a bug in a worker is not blamed on a crash', async () => {
  const { complete, run } = await services();
  complete.mockRejectedValue(new TypeError('x is not a function'));
  expect(await run()).toMatchObject({ ...FAILED, outcome: expect.stringContaining('x is not a function') });
  expect(complete).toHaveBeenCalledTimes(3);
});

test('an outage is waited out, and so is an error that does not come again', async () => {
  const { ledger, complete, run } = await services();
  const record = vi.spyOn(ledger.workers, 'record').mockRejectedValueOnce(new TypeError('Once.'));
  for (let left = 4; left > 0; left--) record.mockRejectedValueOnce(new StoreUnavailableError('Down.'));
  expect(await run()).toMatchObject({ status: 'completed' });
  expect(complete).toHaveBeenCalledOnce();
});

test('stale work is dropped in silence', async () => {
  const { ledger, logger, run } = await services();
  const record = ledger.workers.record.bind(ledger.workers);
  vi.spyOn(ledger.workers, 'record').mockImplementationOnce(async (...request) => {
    await record(...request);
    throw new RefusedError(refuse('conflict', 'It has moved on.'));
  });
  expect(await run()).toMatchObject({ status: 'completed' });
  expect([...logger.warn.mock.calls, ...logger.error.mock.calls]).toEqual([]);
});
