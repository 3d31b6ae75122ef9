import { createLocalBus } from '@belay/bus';
import { refuse } from '@belay/contracts';
import { pin } from '@belay/core/testing';
import { systemClock, WorkerKit } from '@belay/service';
import { expect, it, onTestFinished, vi } from 'vitest';
import { Executor } from './executor.ts';

it('says that it started nothing when a claim, whose answer was lost, has lapsed by the resend', async () => {
  const logger = { debug() {}, info() {}, warn() {}, error() {} };
  const bus = createLocalBus({ logger });
  onTestFinished(() => bus.close());
  const claim = vi
    .fn()
    .mockResolvedValueOnce({ ok: false, refusal: refuse('unavailable', 'No answer.') })
    .mockResolvedValue({ ok: false, refusal: refuse('conflict', 'No live grant.') });
  const record = vi.fn(async () => ({ ok: true, value: { status: 'running' } }));
  await bus.serve('read_definition', async () => ({ ok: true, value: pin() }));
  await bus.serve('claim_call', claim);
  await bus.serve('record_outcome', record);
  const closing = new AbortController().signal;
  const kit = new WorkerKit({ bus, logger, closing, clock: systemClock, uniqueId: () => 'me' });
  const perform = vi.fn();
  const call = { runId: 'run', callId: 'call', attempt: 1 };

  const executing = new Executor(kit, { perform }).execute({
    ...call,
    definition: 'shop',
    definitionVersion: 1,
  });

  await expect(executing).rejects.toThrow('No live grant.');
  const outcome = expect.objectContaining({ status: 'failed', transient: true });
  expect(record).toHaveBeenCalledExactlyOnceWith({ ...call, claimant: 'me', outcome });
  expect(perform).not.toHaveBeenCalled();
});
