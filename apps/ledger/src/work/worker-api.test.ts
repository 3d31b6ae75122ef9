import { join } from 'node:path';
import { createLocalBus } from '@belay/bus';
import { ANN, pin } from '@belay/core/testing';
import { systemClock } from '@belay/service';
import { temporaryStore } from '@belay/store/testing';
import { expect, onTestFinished, test, vi } from 'vitest';
import { Ledger } from '../ledger.ts';

test('a run that queues for a place holds none of the model budget that the run ahead of it needs', async () => {
  const { store, folder } = await temporaryStore();
  const bus = createLocalBus({ logger: console });
  const platform = { bus, clock: systemClock, logger: console, uniqueId: () => 'store' };
  const ledger = await Ledger.open(platform, {
    store,
    projectionsFile: join(folder, 'p.db'),
    wakeupsFile: join(folder, 'w.db'),
    mostActiveRuns: 9,
  });
  onTestFinished(() => ledger.close());
  const budgets = [{ name: 'model', limit: '1', per: 'total', timezone: 'UTC' }];
  const { definition } = pin({ concurrency: 1, budgets, model: { use: 'default', budget: 'model' } });
  const bundle = { definitions: [definition], budgets, alerts: [] };
  await ledger.definitions.publish({ bundle, actor: ANN });
  const submit = (id) =>
    ledger.runs.submit({ intent: { definition: 'shop', intent: 'Go.', id }, actor: ANN });
  const claim = ({ runId }) =>
    ledger.workers.claimModel({ runId, step: 1, attempt: 1, answerId: runId, estimateUsd: '1' });

  // Resumed after a halt, a run is past its loading and yet without a place.
  const behind = await submit('behind');
  const hasPlace = ({ runId }) =>
    vi.waitUntil(async () => (await ledger.runs.folded(runId)).slot.held, 10_000);
  await hasPlace(behind);
  const { haltId } = await ledger.control.placeHalt({ halt: { definition: 'other' }, actor: ANN });
  await ledger.workers.record(behind.runId, { type: 'park', haltId, reason: 'Halted.' });
  const ahead = await submit('ahead');
  await hasPlace(ahead);
  await ledger.workers.record(behind.runId, { type: 'unpark', haltId });

  await expect(claim(behind)).rejects.toMatchObject({ refusal: { code: 'conflict' } });
  expect(await claim(ahead)).toEqual({ status: 'running' });
});
